import { type ReactNode, useState } from 'react';
import type { Task, TaskHistoryEntry } from '../../client/resources/tasks.ts';
import { Notice } from '../common/feedback/notice.tsx';
import type { Tone } from '../common/feedback/tag.tsx';
import { TaskLink } from '../navigation/links.tsx';
import { type Localizer, useLocalizer, useSession } from '../session/session.ts';
import { describeDecision, describeEntry } from './history/describe-entry.ts';
import {
  attentionText,
  barText,
  formatAssignees,
  formatPerson,
  formatVoter,
  isOpen,
  taskStatusLabel,
} from './labels.ts';
import { type LostAccess, useProgress } from './queries.ts';
import classes from './task.module.css';

interface Props {
  task: Task;
  /** The newest first. */
  history: TaskHistoryEntry[] | undefined;
  lostAccess: LostAccess | undefined;
  /** The user has started to answer. */
  hasBegun: boolean;
}

type Message = { tone: Tone; text: string };

/** Explains the task's status, unless it is simply waiting for the user. */
export function StatusNotice({ task, history, lostAccess, hasBegun }: Props): ReactNode {
  const localizer = useLocalizer();
  const { t, nameOf } = localizer;
  const { userId } = useSession().me;
  const [seenId, setSeenId] = useState<number>();
  if (history && seenId === undefined) setSeenId(history[0]?.historyId ?? 0);
  const reassigned = history?.find(
    ({ action, historyId }) => action === 'reassigned' && historyId > (seenId ?? historyId),
  );

  const canceled = history?.find(({ action }) => action === 'canceled');

  const hasVoted = task.votes.some(({ actor }) => actor.userId === userId);
  const isInterrupted = hasBegun && !hasVoted && !task.actions.includes('complete');

  function findMessages(): (Message | undefined)[] {
    if (lostAccess) return [{ tone: 'warning', text: lostAccessMessage(localizer, lostAccess) }];
    if (!isOpen(task)) {
      const text = canceled ? describeEntry(localizer, canceled) : endingOf(localizer, task);
      return [{ tone: taskStatusLabel(t, task).tone, text }];
    }
    return [
      reassigned && { tone: 'accent', text: describeEntry(localizer, reassigned) },
      task.barred ? { tone: 'warning', text: whyBarred(localizer, task, userId) } : undefined,
      task.attention
        ? {
            tone: 'warning',
            text: `${t('This task needs an administrator.')} ${attentionText(t, task.attention.cause)}`,
          }
        : whileOpen(),
      task.sentBack
        ? { tone: 'accent', text: describePause(localizer, task, task.sentBack.until) }
        : undefined,
    ];
  }

  function whileOpen(): Message | undefined {
    if (task.actions.includes('complete')) {
      if (!task.actingFor) return undefined;
      return { tone: 'accent', text: t('You are answering for {name}.', { name: nameOf(task.actingFor) }) };
    }
    if (hasVoted) return { tone: 'success', text: t('Your vote is in. The task is waiting for others.') };
    // The task may name the very person who cannot answer it, and one that is sent back waits for its requester.
    if ((task.barred?.code === 'not_eligible' || task.sentBack) && !task.claimedBy) return undefined;
    return { tone: 'neutral', text: whoAnswers(localizer, task, userId) };
  }

  const messages = findMessages().filter((message) => message !== undefined);
  const reason = canceled?.details.reason;
  return (
    // The live region must exist before its text, or a screen reader might miss it.
    <div className={classes.status} data-pinned={isInterrupted || undefined} aria-live="polite">
      {messages[0] && (
        <Notice tone={isInterrupted ? 'warning' : messages[0].tone}>
          <span>{messages.map(({ text }) => text).join(' ')}</span>
          {reason && <div className={classes.written}>{t('Reason: {reason}', { reason })}</div>}
          {canceled?.details.closure === 'amended' && !lostAccess && <NextRound task={task} />}
          {isInterrupted && (
            <div>{t('Your answer was not sent. Anything that you typed is still below.')}</div>
          )}
        </Notice>
      )}
    </div>
  );
}

/** Leads from a task that an amendment closed to the reader's task for the changed request, once there is one. */
function NextRound({ task }: { task: Task }): ReactNode {
  const { t } = useLocalizer();
  const later = useProgress(task.taskId).data?.tasks.filter(({ round }) => round > task.round);
  const next = later?.findLast(isOpen) ?? later?.at(-1);
  return (
    next && (
      <div>
        <TaskLink taskId={next.taskId} size="sm" underline="always" c="inherit">
          {t('Open the changed request')}
        </TaskLink>
      </div>
    )
  );
}

function whyBarred({ t }: Localizer, { barred, createdBy, actions }: Task, userId: string): string {
  if (barred?.code === 'separation_of_duties')
    return barText(t, createdBy === userId ? 'own_request' : 'other_part');
  const why = barText(t, 'not_eligible');
  return actions.includes('delegate') ? `${why} ${t('You can delegate it to someone who does.')}` : why;
}

function describePause({ t, format, nameOf }: Localizer, task: Task, until: string): string {
  const name = task.createdBy ? nameOf(task.createdBy) : t('The requester');
  const paused = t(
    'Waiting for a reply from {name}. Deadlines are paused until then, or until {date} at the latest.',
    {
      name,
      date: format.instant(until),
    },
  );
  return task.actions.includes('complete') ? `${paused} ${t('You can still decide.')}` : paused;
}

export function lostAccessMessage(
  { t, nameOf }: Localizer,
  { reassignedBy, excludedFor }: LostAccess,
): string {
  if (excludedFor) return barText(t, excludedFor);
  return reassignedBy
    ? t('{name} has reassigned this task, and you can no longer work on it.', { name: nameOf(reassignedBy) })
    : t('This task has passed to someone else, and you can no longer work on it.');
}

function whoAnswers(localizer: Localizer, task: Task, userId: string): string {
  const { t, nameOf } = localizer;
  const { claimedBy, claimedFor, delegations, assignment } = task;
  const voter = task.votes.find(({ actor }) => actor.onBehalfOf === userId)?.actor.userId;
  if (voter) return t('{name} has voted for you.', { name: nameOf(voter) });
  const substitute = claimedFor === userId ? claimedBy : delegations.find(({ from }) => from === userId)?.to;
  if (substitute) return t('{name} is answering for you.', { name: nameOf(substitute) });
  if (claimedBy)
    return t('{name} is working on this task.', { name: formatPerson(localizer, claimedBy, claimedFor) });
  if (task.awaitsManager) return t('The requester’s manager is being looked up.');
  return t('Waiting for an answer from {assignees}.', { assignees: formatAssignees(localizer, assignment) });
}

function endingOf(localizer: Localizer, task: Task): string {
  const { t, format } = localizer;
  const approvers = task.votes.filter(({ outcome }) => outcome === 'approved');
  if (task.outcome === 'approved' && approvers.length > 1) {
    const names = approvers.map(({ actor }) => formatVoter(localizer, actor.userId, actor.onBehalfOf));
    return t('Approved by {names}.', { names: format.list(names) });
  }
  if (task.completedBy)
    return describeDecision(t, formatPerson(localizer, task.completedBy, task.completedFor), task);
  if (task.status === 'expired') return t('The task expired before it was decided.');
  // Its history says who and why, once that has loaded.
  return t('The task was canceled.');
}
