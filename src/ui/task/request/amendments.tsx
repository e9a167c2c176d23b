import { Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Task, TaskProgress } from '../../../client/resources/tasks.ts';
import { Disclosure, Muted, Panel } from '../../common/layout/panel.tsx';
import { useTaskBackend } from '../../common/values/form-backend.ts';
import { Values } from '../../common/values/values.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useLocalizer } from '../../session/session.ts';
import classes from '../task.module.css';

type Amendment = TaskProgress['amendments'][number];

/** The last amendment of the task's request, with the earlier ones folded away. */
export function Amendments({ task, amendments }: { task: Task; amendments: Amendment[] }): ReactNode {
  const { t } = useI18n();
  const [last, ...earlier] = amendments.toReversed();
  if (!last) return null;
  return (
    <Panel title={t('What has changed')}>
      <Changes task={task} amendment={last} />
      {earlier.length > 0 && (
        <Disclosure summary={t.count(earlier.length, '{count} earlier change', '{count} earlier changes')}>
          <Stack gap="md">
            {earlier.map((amendment) => (
              <Changes key={amendment.round} task={task} amendment={amendment} />
            ))}
          </Stack>
        </Disclosure>
      )}
    </Panel>
  );
}

function Changes({ task, amendment }: { task: Task; amendment: Amendment }): ReactNode {
  const { t, format, nameOf } = useLocalizer();
  const backend = useTaskBackend(task);
  const { reason, at, changes, context, hasHiddenChanges } = amendment;
  const name = task.createdBy ? nameOf(task.createdBy) : t('The requester');
  return (
    <Stack gap={8}>
      <Text size="sm">{t('{name} changed the request on {date}.', { name, date: format.instant(at) })}</Text>
      {reason && (
        <Text size="sm" className={classes.written}>
          {t('Reason: {reason}', { reason })}
        </Text>
      )}
      {context && (changes.length > 0 || !hasHiddenChanges) && (
        <Values {...context.after} before={context.before} form={task.contextForm} backend={backend} />
      )}
      {hasHiddenChanges && <Muted>{t('Something that is not shown to you was changed.')}</Muted>}
    </Stack>
  );
}
