import { Stack, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { RequestDetails } from '../../../client/resources/requests.ts';
import type { Round } from '../../../client/resources/runs.ts';
import { Loaded } from '../../common/feedback/states.tsx';
import { Disclosure, Panel } from '../../common/layout/panel.tsx';
import { Values } from '../../common/values/values.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import classes from '../requests.module.css';
import { Stages } from './stages.tsx';

/** Each amendment, the newest first, with what it changed and how far the version before it had come. */
export function Rounds({ request }: { request: RequestDetails }): ReactNode {
  const { t } = useI18n();
  const { runs } = useSession().client;
  const { runId, round, amendments } = request;
  // A round never changes, and all of them together can be large.
  const query = useQuery({
    queryKey: ['rounds', runId, round],
    queryFn: () => runs.rounds(runId),
    enabled: amendments.length > 0,
    staleTime: ({ state }) => (state.data ? 'static' : 0),
  });
  if (amendments.length === 0) return null;
  return (
    <Panel title={t('Amendments')}>
      <Loaded query={query}>
        {(rounds) =>
          rounds
            .slice(1)
            .map((each, index) => (
              <Amendment key={each.round} request={request} before={rounds[index] as Round} after={each} />
            ))
            .reverse()
        }
      </Loaded>
    </Panel>
  );
}

function enteredIn({ input, entered }: Round): Pick<Parameters<typeof Values>[0], 'value' | 'labels'> {
  return entered ? { value: entered.data, labels: entered.labels } : { value: input };
}

function Amendment({
  request,
  before,
  after,
}: {
  request: RequestDetails;
  before: Round;
  after: Round;
}): ReactNode {
  const { t, format } = useI18n();
  const stages = request.stages.filter(({ round }) => round === before.round);
  return (
    <Stack gap={6} mb="xs">
      <div>
        <Text span size="sm" fw={600}>
          {t('Version {number}', { number: after.round })}
        </Text>{' '}
        <span className={classes.note}>{format.instant(after.at)}</span>
        {after.reason && (
          <Text size="sm" className={classes.written}>
            {t('Reason: {reason}', { reason: after.reason })}
          </Text>
        )}
      </div>
      <Values {...enteredIn(after)} before={enteredIn(before)} form={request.input?.form} />
      {stages.length > 0 && (
        <Disclosure summary={t('How far version {number} had come', { number: before.round })}>
          <Stages stages={stages} />
        </Disclosure>
      )}
    </Stack>
  );
}
