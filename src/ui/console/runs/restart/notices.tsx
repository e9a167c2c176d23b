import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { HistoryEvent, Run } from '../../../../client/resources/runs.ts';
import { Notice } from '../../../common/feedback/notice.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { RunLink, useActorNames } from '../../common/values.tsx';
import type { TimelineStep } from '../timeline/steps.ts';

/** Leads to the run that took this one up, and to the one that it took up itself. */
export function RestartNotices({ run, steps }: { run: Run; steps: TimelineStep[] }): ReactNode {
  const { t, format } = useI18n();
  const nameOf = useActorNames();
  function notice(title: string, type: HistoryEvent['type'], link: ReactNode): ReactNode {
    const event = steps.find(({ opening }) => opening.type === type)?.opening;
    return (
      <Notice tone="accent">
        <Text inherit fw={600}>
          {title}
        </Text>
        {event?.actor && (
          <div>
            {t('By {name}, {time}: {reason}', {
              name: nameOf(event.actor),
              time: format.instant(event.at),
              reason: event.reason ?? '',
            })}
          </div>
        )}
        {link}
      </Notice>
    );
  }
  const { restartedAs, restartOf } = run;
  return (
    <>
      {restartedAs &&
        notice(
          t('This run was restarted'),
          'run_restarted',
          <RunLink runId={restartedAs}>{t('Open the new run')}</RunLink>,
        )}
      {restartOf &&
        notice(
          t('This is a restart of an earlier run'),
          'restart_began',
          <RunLink runId={restartOf}>{t('Open the earlier run')}</RunLink>,
        )}
    </>
  );
}
