import { Anchor, Group, Text } from '@mantine/core';
import { CircleArrowRight } from 'lucide-react';
import type { ReactNode } from 'react';
import type { RunStatus } from '../../client/resources/runs.ts';
import type { Task, TaskProgress } from '../../client/resources/tasks.ts';
import { Loaded, lastKnown } from '../common/feedback/states.tsx';
import { type StatusLabel, StatusTag } from '../common/feedback/tag.tsx';
import { Muted, Panel } from '../common/layout/panel.tsx';
import { humanize } from '../i18n/formats.ts';
import { type Translator, useI18n } from '../i18n/i18n.tsx';
import { TaskLink, useLinks } from '../navigation/links.tsx';
import { runStatusLabels } from '../runs/labels.ts';
import { type Localizer, useLocalizer, useSession } from '../session/session.ts';
import { AnswerDisclosure, Votes } from './answers.tsx';
import { hasBuiltInForm } from './built-in-form.ts';
import { formatHolders, formatVoter, isOpen, taskStatusLabel } from './labels.ts';
import { useProgress, useTask } from './queries.ts';
import { stepIcons } from './request/stages.tsx';
import classes from './task.module.css';

type ProgressStep = TaskProgress['tasks'][number];

/** The workflow that the task is a step of, with those of its tasks that the reader may see. */
export function Progress({ task }: { task: Task }): ReactNode {
  const { t } = useI18n();
  const { may, me } = useSession();
  const { hrefOfRun, openRequest } = useLinks();
  const query = useProgress(task.taskId);
  const href =
    task.runId &&
    may('runs:operate', 'runs:start') &&
    hrefOfRun?.(task.runId, may('runs:operate') ? 'operator' : 'requester');
  const { runId, createdBy } = task;
  const label = t('See the whole request');
  const link = href ? (
    <Anchor href={href} size="sm" py={2}>
      {label}
    </Anchor>
  ) : (
    runId &&
    createdBy === me.userId &&
    may('runs:start') && (
      <Anchor component="button" type="button" size="sm" py={2} onClick={() => openRequest({ runId })}>
        {label}
      </Anchor>
    )
  );
  return (
    <Panel title={t('Progress')} aside={link}>
      <Loaded query={lastKnown(query)}>
        {({ title, status, state, tasks, stages }) => (
          <>
            <Group gap="2px 8px">
              <Text size="sm" fw={550}>
                {title ?? humanize(task.workflow)}
              </Text>
              {status && <StatusTag status={progressLabels(t)[status]} />}
              {state && <Muted>{humanize(state)}</Muted>}
            </Group>
            {/* The stages have all that there is to say of tasks with the built-in form. */}
            {tasks.length > 1 && !(stages.length > 0 && tasks.every(hasBuiltInForm)) && (
              <ol className={classes.steps}>
                {tasks.map((step) => (
                  <Step key={step.taskId} step={step} isCurrent={step.taskId === task.taskId} />
                ))}
              </ol>
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}

function Step({ step, isCurrent }: { step: ProgressStep; isCurrent: boolean }): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const { label, tone } = taskStatusLabel(t, step);
  const Icon = step.decision && tone === 'neutral' ? CircleArrowRight : stepIcons[tone];
  const who =
    step.completedBy && step.approvals + step.rejections > 1 ? (
      <Voters step={step} />
    ) : (
      whoHas(localizer, step)
    );
  return (
    <li aria-current={isCurrent ? 'step' : undefined} data-tone={tone}>
      <Icon size={16} />
      <div>
        {isCurrent ? (
          <Text size="sm" fw={600} lh="24px">
            {step.title}
          </Text>
        ) : (
          <TaskLink taskId={step.taskId} size="sm" lh="24px" display="inline-block">
            {step.title}
          </TaskLink>
        )}
        <div className={classes.note}>
          {label}
          {who && ' · '}
          {who}
        </div>
        {!isCurrent && (step.completedBy || step.approvals + step.rejections > 0) && (
          <AnswerDisclosure>
            <EarlierAnswers taskId={step.taskId} />
          </AnswerDisclosure>
        )}
      </div>
    </li>
  );
}

function whoHas(localizer: Localizer, step: ProgressStep): string | undefined {
  if (step.completedBy) return formatVoter(localizer, step.completedBy, step.completedFor);
  if (!isOpen(step)) return undefined;
  if (step.claimedBy) return formatVoter(localizer, step.claimedBy, step.claimedFor);
  return formatHolders(localizer, step.assignment, step.awaitsManager);
}

/** A summary names only the last voter. */
function Voters({ step }: { step: ProgressStep }): ReactNode {
  const localizer = useLocalizer();
  const votes = useTask(step.taskId).data?.votes.filter(({ outcome }) => outcome === step.outcome) ?? [];
  return localizer.format.list(
    votes.map(({ actor }) => formatVoter(localizer, actor.userId, actor.onBehalfOf)),
  );
}

function EarlierAnswers({ taskId }: { taskId: string }): ReactNode {
  return <Loaded query={useTask(taskId)}>{(task) => <Votes task={task} />}</Loaded>;
}

function progressLabels(t: Translator): Record<RunStatus, StatusLabel> {
  return {
    ...runStatusLabels(t),
    stalled: { label: t('Held up'), tone: 'warning' },
    completed: { label: t('Finished'), tone: 'neutral' },
    terminated: { label: t('Stopped'), tone: 'neutral' },
  };
}
