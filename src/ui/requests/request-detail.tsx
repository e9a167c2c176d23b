import { Group, Stack, Text, Title } from '@mantine/core';
import { type ReactNode, use } from 'react';
import type { Run, RunStatus, RunSummary } from '../../client/resources/runs.ts';
import type { TaskSummary } from '../../client/resources/tasks.ts';
import { ErrorNotice, Notice } from '../common/feedback/notice.tsx';
import { Loaded } from '../common/feedback/states.tsx';
import { type StatusLabel, StatusTag } from '../common/feedback/tag.tsx';
import { ShowMore } from '../common/layout/paged-list.tsx';
import { Panel } from '../common/layout/panel.tsx';
import { RelativeTime } from '../common/values/time.tsx';
import { isBlank, Values } from '../common/values/values.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { TaskLink } from '../navigation/links.tsx';
import { currentState, runStatusLabels, useAssigneeText, workflowTitleOf } from '../runs/labels.ts';
import { useRun, useRunTasks, useWorkflows } from '../runs/queries.ts';
import { useLocalizer } from '../session/session.ts';
import { DemoContext } from '../shell/demo-sign-in.tsx';
import { isOpen, taskStatusLabel } from '../task/labels.ts';
import { DemoHint } from './demo-hint.tsx';

export function RequestDetail({ runId }: { runId: string }): ReactNode {
  return <Loaded query={useRun(runId)}>{(run) => <Request run={run} />}</Loaded>;
}

function Request({ run }: { run: Run }): ReactNode {
  const { t, format } = useI18n();
  const kind = workflowTitleOf(run);
  const schema = useWorkflows().data?.find(({ id }) => id === run.workflow)?.inputSchema;
  const demo = use(DemoContext);
  const problems: Partial<Record<RunStatus, string>> = {
    stalled: t('This is held up by a fault. Nothing is lost, and an operator can get it going again.'),
    failed: t('This could not be finished. An operator can see why.'),
    compensating: t('This will not go ahead. What was already done is being undone.'),
  };
  const problem = problems[run.served ? run.status : 'stalled'];
  return (
    <Stack gap="lg">
      <Stack gap="xs">
        <Title order={2} size="h3">
          {run.title ?? kind}
        </Title>
        <Group gap="4px 16px" fz="sm" c="dimmed">
          <RequestStatus run={run} />
          {run.title && <span>{kind}</span>}
          <span>{t('Sent {time}', { time: format.instant(run.createdAt) })}</span>
        </Group>
        <Text size="lg" fw={500} aria-live="polite">
          {currentState(run)}
        </Text>
        {problem && <Notice tone={run.status === 'failed' ? 'danger' : 'warning'}>{problem}</Notice>}
      </Stack>
      {!isBlank(run.result) && (
        <Panel title={t('Result')}>
          <Values value={run.result} />
        </Panel>
      )}
      <RequestTasks runId={run.runId} />
      {demo && run.status === 'running' && <DemoHint demo={demo} run={run} />}
      {!isBlank(run.input) && (
        <Panel title={t('What you asked for')}>
          <Values value={run.input} form={{ jsonSchema: schema }} />
        </Panel>
      )}
    </Stack>
  );
}

/** A run's status without the operators' terms. */
export function RequestStatus({ run: { status, served } }: { run: RunSummary }): ReactNode {
  const { t } = useI18n();
  const labels = runStatusLabels(t);
  const plain: Record<RunStatus, StatusLabel> = {
    ...labels,
    stalled: { label: t('Held up'), tone: 'warning' },
    terminated: labels.canceled,
  };
  return <StatusTag status={plain[served ? status : 'stalled']} />;
}

/** The request's tasks, newest first. */
function RequestTasks({ runId }: { runId: string }): ReactNode {
  const { t } = useI18n();
  const query = useRunTasks(runId);
  const tasks = query.data ?? [];
  if (tasks.length === 0) return <ErrorNotice error={query.error} />;
  return (
    <Panel title={t('Progress')}>
      <Stack component="ul" gap="sm" m={0} p={0}>
        {tasks.map((task) => (
          <TaskStep key={task.taskId} task={task} />
        ))}
      </Stack>
      <ShowMore query={query} />
    </Panel>
  );
}

function TaskStep({ task }: { task: TaskSummary }): ReactNode {
  const { t, format, nameOf } = useLocalizer();
  const { assignment, delegations, claimedBy, dueDate, quorum, approvals } = task;
  const users = [...assignment.users, ...delegations.map(({ to }) => to)];
  const holders = useAssigneeText()({ claimedBy, roles: assignment.roles, users });
  const closedBy = task.completedBy ?? task.canceledBy;
  return (
    <Group component="li" justify="space-between" align="start" wrap="nowrap" gap="xs">
      <div>
        <TaskLink taskId={task.taskId} size="sm" fw={600}>
          {task.title}
        </TaskLink>
        <Group gap="0 12px" fz="sm" c="dimmed">
          {isOpen(task) ? (
            <>
              <span>{holders}</span>
              {quorum > 1 && <span>{t('{approvals} of {quorum} approvals', { approvals, quorum })}</span>}
              {dueDate && (
                <Text span inherit c={task.overdue ? 'var(--bf-danger)' : undefined}>
                  {t('Due {time}', { time: format.instant(dueDate) })}
                </Text>
              )}
            </>
          ) : (
            <>
              {closedBy && <span>{t('By {name}', { name: nameOf(closedBy) })}</span>}
              <RelativeTime at={task.completedAt ?? task.updatedAt} />
            </>
          )}
        </Group>
      </div>
      <StatusTag status={taskStatusLabel(t, task)} />
    </Group>
  );
}
