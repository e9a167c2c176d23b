import { Text } from '@mantine/core';
import { Circle, CircleCheck, CircleDot, CircleSlash, CircleX, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Task, TaskProgress } from '../../../client/resources/tasks.ts';
import type { StatusLabel, Tone } from '../../common/feedback/tag.tsx';
import { Disclosure, Panel } from '../../common/layout/panel.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { type Translator, useI18n } from '../../i18n/i18n.tsx';
import { useLocalizer } from '../../session/session.ts';
import { formatHolders, formatVoter, taskStatusLabel } from '../labels.ts';
import classes from '../task.module.css';

type Stage = TaskProgress['stages'][number];

export const stepIcons: Record<Tone, LucideIcon> = {
  accent: CircleDot,
  success: CircleCheck,
  danger: CircleX,
  warning: CircleSlash,
  neutral: CircleSlash,
};

/** Who has decided on the request so far, and who is still to. */
export function Stages({ task, stages }: { task: Task; stages: Stage[] }): ReactNode {
  const { t } = useI18n();
  // Of the versions before an amendment, only the votes are worth showing.
  const applying = stages.filter(
    ({ status, round, votes }) => status !== 'skipped' && (round >= task.round || votes.length > 0),
  );
  // Progress already lists the tasks outside an approval that the reader may open.
  if (!applying.some(({ taskId, approvalId, canOpen }) => taskId !== task.taskId && (approvalId || !canOpen)))
    return null;
  const earlier = applying.filter(({ round }) => round < task.round);
  const listOf = (some: Stage[]): ReactNode => (
    <ol className={classes.steps}>
      {some.map((stage) => (
        <StageItem
          key={stage.taskId ?? `${stage.approvalId} ${stage.name}`}
          stage={stage}
          isCurrent={stage.taskId === task.taskId}
        />
      ))}
    </ol>
  );
  return (
    <Panel title={t('Stages')}>
      {listOf(applying.filter(({ round }) => round === task.round))}
      {earlier.length > 0 && (
        <Disclosure summary={t('Votes from before the change, which no longer count')}>
          {listOf(earlier)}
        </Disclosure>
      )}
    </Panel>
  );
}

function StageItem({ stage, isCurrent }: { stage: Stage; isCurrent: boolean }): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const { name, status, quorum, votes, with: holders } = stage;
  const { label, tone } = stageLabel(t, stage);
  const Icon = status === 'upcoming' ? Circle : stepIcons[tone];
  const approvals = votes.filter(({ outcome }) => outcome === 'approved').length;
  // The task's own votes have a panel.
  const shownVotes = isCurrent ? [] : votes;
  const people = holders && formatHolders(localizer, holders, holders.requesterManager);
  const notes = [
    !(quorum === 1 && shownVotes.at(-1)?.outcome === status) && label,
    // A stage is often named after the role that has it.
    people?.toLowerCase() !== name.toLowerCase() && people,
    quorum > 1 && t('{approvals} of {quorum} approvals', { approvals, quorum }),
  ];
  return (
    <li aria-current={isCurrent ? 'step' : undefined} data-tone={tone}>
      <Icon size={16} />
      <div>
        <Text size="sm" fw={isCurrent ? 600 : undefined} lh="24px">
          {name}
        </Text>
        <div className={classes.note}>{notes.filter(Boolean).join(' · ')}</div>
        {shownVotes.map(({ userId, onBehalfOf, outcome, reason, at }) => {
          const voter = { name: formatVoter(localizer, userId, onBehalfOf) };
          const texts = {
            approved: t('Approved by {name}', voter),
            rejected: t('Rejected by {name}', voter),
            completed: t('Answered by {name}', voter),
          };
          return (
            <div key={userId}>
              <div className={classes.note}>
                {texts[outcome]} · <RelativeTime at={at} />
              </div>
              {reason && (
                <Text size="sm" my={4} className={classes.quote}>
                  {reason}
                </Text>
              )}
            </div>
          );
        })}
      </div>
    </li>
  );
}

function stageLabel(t: Translator, { status, needsReply, needsAttention }: Stage): StatusLabel {
  if (needsAttention) return { label: t('Needs an administrator'), tone: 'warning' };
  if (status === 'open')
    return { label: needsReply ? t('Waiting for the requester') : t('Open'), tone: 'accent' };
  if (status === 'upcoming') return { label: t('Still to come'), tone: 'neutral' };
  if (status === 'skipped' || status === 'not_reached') return { label: t('Not reached'), tone: 'neutral' };
  const isVerdict = status === 'approved' || status === 'rejected';
  return taskStatusLabel(t, isVerdict ? { status: 'completed', outcome: status } : { status });
}
