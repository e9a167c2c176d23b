import { fieldError } from '../../core/errors.ts';
import { encodeOwn } from '../../database/codec.ts';
import { type ChosenOption, chosenOptionOf, decisionOf, outcomeOf } from '../../forms/decision.ts';
import type { Form } from '../../forms/form.ts';
import { reasonFieldOf } from '../../forms/reason.ts';
import type { HistoryDetails, Outcome, Vote } from '../task.ts';
import { endDelegations, releaseClaim } from './assignment.ts';
import type { TaskChange } from './change.ts';
import { canReachQuorum } from './seats.ts';
import { isPastExpiry, type TaskState } from './state.ts';

// Voting, canceling and expiring. These functions write nothing, and assume that access has been checked.

interface Ballot extends Pick<HistoryDetails, 'seen' | 'cover' | 'contributions'> {
  data: unknown;
  outcome: Outcome;
  decision: ChosenOption | null;
  /** The field of the form that decides, if it has one. */
  decisionField: string | undefined;
  reasonField: string | undefined;
  idempotencyKey: string | undefined;
}

/** What a valid answer decides. */
export function decidedBy(
  form: Form,
  data: unknown,
): Pick<Ballot, 'outcome' | 'decision' | 'decisionField' | 'reasonField'> {
  return {
    outcome: outcomeOf(form, data),
    decision: chosenOptionOf(form, data),
    decisionField: decisionOf(form)?.field,
    reasonField: reasonFieldOf(form),
  };
}

/** Counts the actor's answer, and completes the task if that decides it. Only then does it read the votes so far. */
export async function vote(
  change: TaskChange,
  ballot: Ballot,
  readEarlier: () => Promise<Vote[]>,
): Promise<Vote> {
  const { task } = change;
  const actor = change.actor as Vote['actor'];
  const { data, outcome, decision, reasonField, seen, cover, contributions, idempotencyKey } = ballot;
  if (task.quorum > 1 && outcome === 'completed') {
    const issue = { path: ballot.decisionField ?? '', message: 'is required' };
    throw fieldError('invalid_form_data', 'The form data is not valid', [issue]);
  }
  const newVoters = actor.onBehalfOf === undefined ? [actor.userId] : [actor.userId, actor.onBehalfOf];
  const counted = {
    voters: [...task.voters, ...newVoters],
    approvals: task.approvals + Number(outcome === 'approved'),
    rejections: task.rejections + Number(outcome === 'rejected'),
  };
  const cast: Vote = { actor, outcome, data, at: new Date(Math.max(task.now, task.updatedAt)) };
  const details = {
    formData: data,
    outcome,
    seen,
    ...(decision && { decision }),
    ...(reasonField !== undefined && { reasonField }),
    ...(cover && { cover }),
    ...(contributions && { contributions }),
  };

  if (!isDecided({ ...task, ...counted }, outcome)) {
    releaseClaim(change, 'Its holder has voted.');
    const delegations = task.delegations.filter(({ from }) => !newVoters.includes(from));
    change.record('voted', { ...counted, delegations }, details).idempotencyKey = idempotencyKey;
    const unusable = delegations.filter(({ to }) => newVoters.includes(to));
    endDelegations(change, unusable);
    return cast;
  }
  const completed: Partial<TaskState> = {
    status: 'completed',
    outcome,
    decision,
    completedAt: cast.at.getTime(),
    completedBy: actor.userId,
    completedFor: actor.onBehalfOf ?? null,
    ...counted,
  };
  change.record('completed', completed, details).idempotencyKey = idempotencyKey;
  change.response = encodeOwn(data);
  change.emit('Complete', data, {
    details: encodeOwn({ outcome, votes: [...(await readEarlier()), cast] }),
    closes: { code: 'task_closed', message: `Task ${task.taskId} was completed, and has no more events.` },
  });
  return cast;
}

/** A task always ends with the outcome of the vote that decides it. */
function isDecided(task: TaskState, latest: Outcome): boolean {
  if (latest !== 'rejected') return latest === 'completed' || task.approvals >= task.quorum;
  const joining = task.alarms.flatMap((alarm) =>
    alarm.kind === 'escalation' && !isPastExpiry(task, alarm.at) ? alarm.to : [],
  );
  return task.veto || task.rejections >= task.quorum || !canReachQuorum(task, joining);
}

export function cancel(change: TaskChange, reason: string | undefined): void {
  change.record('canceled', { status: 'canceled', canceledBy: change.actor.userId ?? null }, { reason });
  const message = `Task ${change.task.taskId} was canceled.`;
  change.emit('Canceled', { reason }, { closes: { code: 'task_canceled', message, abruptly: true } });
}

export function expire(change: TaskChange): void {
  change.record('expired', { status: 'expired' });
  const message = `Task ${change.task.taskId} expired before it was decided.`;
  change.emit('Expired', {}, { closes: { code: 'task_expired', message, abruptly: true } });
}
