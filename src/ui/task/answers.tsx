import { Group, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Task } from '../../client/resources/tasks.ts';
import { getOwn, isObject, mapEntries } from '../../forms/json.ts';
import type { Labels } from '../../lookups/lookup.ts';
import { StatusTag } from '../common/feedback/tag.tsx';
import { Disclosure, Muted, Panel } from '../common/layout/panel.tsx';
import { Avatar } from '../common/values/avatar.tsx';
import { RelativeTime } from '../common/values/time.tsx';
import { FormValues, isBlank } from '../common/values/values.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useLocalizer } from '../session/session.ts';
import { formatVoter, taskStatusLabel } from './labels.ts';
import classes from './task.module.css';

/** The votes so far against the quorum, or the one answer. */
export function Answers({ task }: { task: Task }): ReactNode {
  const { t } = useI18n();
  const { quorum, approvals, votes } = task;
  if (quorum === 1 && votes.length === 0) return null;
  const tally = (
    <Group gap={8} wrap="nowrap">
      <span className={classes.tally} aria-hidden>
        <span style={{ width: `${(100 * approvals) / quorum}%` }} />
      </span>
      <Muted size="xs">{t('{approvals} of {quorum} approvals', { approvals, quorum })}</Muted>
    </Group>
  );
  return (
    <Panel title={quorum > 1 || votes.length > 1 ? t('Votes') : t('Answer')} aside={quorum > 1 && tally}>
      {votes.length > 0 ? <Votes task={task} /> : <Muted>{t('No one has voted.')}</Muted>}
    </Panel>
  );
}

export function Votes({ task }: { task: Task }): ReactNode {
  const localizer = useLocalizer();
  return (
    <ul className={classes.votes}>
      {task.votes.map(({ actor, outcome, decision, data, labels, at }) => (
        <li key={actor.userId}>
          <Avatar name={localizer.nameOf(actor.userId)} />
          <Stack gap={6}>
            <Group gap="2px 8px" mih={24}>
              <Text size="sm" fw={600}>
                {formatVoter(localizer, actor.userId, actor.onBehalfOf)}
              </Text>
              <StatusTag status={taskStatusLabel(localizer.t, { status: 'completed', outcome, decision })} />
              <span className={classes.note}>
                <RelativeTime at={at} />
              </span>
            </Group>
            <AnswerValues task={task} data={data} labels={labels} />
          </Stack>
        </li>
      ))}
    </ul>
  );
}

export function AnswerValues({
  task,
  data,
  labels,
}: {
  task: Task;
  data: unknown;
  labels?: unknown;
}): ReactNode {
  const value = withoutDecisionField(task, data);
  return !isBlank(value) && <FormValues value={value} labels={labels as Labels | undefined} task={task} />;
}

/** Removes the decision field, which is shown separately. */
export function withoutDecisionField({ form }: Task, data: unknown): unknown {
  if (!isObject(data)) return data;
  const named = getOwn(form.uiSchema, 'ui:decision');
  const field = getOwn(named, 'field') ?? named ?? 'approved';
  const isDecision = !!named || typeof data[String(field)] === 'boolean';
  return mapEntries(data, (value, name) => (isDecision && name === field ? undefined : value));
}

export function AnswerDisclosure({ children }: { children: ReactNode }): ReactNode {
  const { t } = useI18n();
  return <Disclosure summary={t('Answer')}>{children}</Disclosure>;
}
