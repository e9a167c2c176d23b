import type { BegunApproval } from '../approvals/request-approval.ts';
import { groupBy, minBy } from '../core/collections.ts';
import type { ErrorRecord } from '../core/error-record.ts';
import { decode, encodeOwn } from '../database/codec.ts';
import { type CarriedStep, isKept, type RestartCause } from '../runs/storage/carried-steps.ts';
import type { SharedEnding } from '../tasks/shared/messages.ts';
import type { Vote } from '../tasks/task.ts';
import type { ChildEnding } from '../workflow/children.ts';
import type { ActionScheduled } from '../workflow/history.ts';
import { closingOf, type PastStep, payloadOf, resultOf } from './past-steps.ts';
import type { RestartStep } from './restart.ts';

// Decides which steps of an ended run are kept. These functions read nothing.

export interface Ending {
  /** Why the run failed, if it did. */
  error?: ErrorRecord;
  /** The steps whose dispatches are still in the outbox. */
  undelivered: ReadonlySet<number>;
}

/** Sets each step's cause, for a restart from where the run stopped. */
export function decideCauses(steps: readonly PastStep[], { error, undelivered }: Ending): void {
  const own = steps.filter(({ isLeftOver }) => !isLeftOver);
  for (const step of own) step.cause = causeOf(step, undelivered);
  const retriable = own.filter(({ inherited }) => !inherited || inherited.isGivenUp);
  const blamed = blamedFor(retriable, error);
  const actions = own.filter(({ taken }) => taken.type === 'action_scheduled');
  const lasting = actions.filter(isLasting);
  const isFollowed = (step: PastStep, order: number, by: readonly PastStep[]): boolean =>
    by.some((later) => later.takenAt > order && areInOneFlow(step, later));

  for (const step of own) {
    const setback = setbackOf(step);
    if (setback === undefined) continue;
    // If it went well this time, what the run did in its place would stand beside it.
    const instead = step.taken.type === 'wait_started' && step !== blamed ? actions : lasting;
    // A failure that was itself kept has had something done in its place, which this run may not have reached.
    if (step.inherited || isFollowed(step, setback.order, instead)) step.cause = 'handled';
  }
  const fatal = blamed ?? lastBeforeOwnError(steps, error);
  if (fatal?.cause === 'handled') markGivenUp(steps, fatal);
  else if (fatal) markAftermath(actions, fatal);
  const unfinished = own.filter(({ kind, cause }) => kind !== 'sleep' && cause === 'unfinished');
  for (const step of own) {
    const [fired] = step.outcomes;
    if (step.kind !== 'sleep' || !fired) continue;
    // A timer that ended the run by winning a race would only do so again.
    const hasCutShort = unfinished.some((other) => other.takenAt < fired.order && !isSubjectWait(other));
    if (hasCutShort && !isFollowed(step, fired.order, actions)) step.cause = 'unfinished';
  }
  const undone = own.filter(({ cause }) => cause === 'undone');
  for (const step of steps) {
    const [{ order = 0, event = undefined } = {}] = step.outcomes;
    if (
      event?.type === 'signal_received' &&
      undone.some((each) => each.takenAt < order && areInOneFlow(each, step))
    )
      step.cause = 'outdated';
  }
  for (const approval of approvalsIn(own)) decideApproval(approval);
  markFinalRejection(own);
  // An answer to an earlier form of the request must not outlive a later no.
  if (own.some(isRejection))
    for (const step of steps)
      if (step.isLeftOver && step.kind === 'task' && !isRejection(step)) step.cause = 'unfinished';
}

/** A no that was followed by a yes, as after a correction, is not the run's last word. */
function markFinalRejection(steps: readonly PastStep[]): void {
  const decided = steps.filter((step) => outcomeOf(step) === 'approved' || isRejection(step));
  const last = minBy(decided, (step) => -(closingOf(step)?.order ?? Number.POSITIVE_INFINITY));
  if (!last || !isRejection(last)) return;
  const approval = approvalsIn(steps).find(({ tasks }) => tasks.includes(last));
  (approval?.begun ?? last).isFinal = true;
}

/** Such as a notice of the failure, whose action the new run may use for better news. */
function markAftermath(actions: readonly PastStep[], blamed: PastStep): void {
  const order = setbackOf(blamed)?.order as number;
  const actionOf = ({ taken }: PastStep): string => (taken as ActionScheduled).action;
  for (const step of actions)
    if (step.takenAt > order && areInOneFlow(step, blamed) && actionOf(step) !== actionOf(blamed))
      step.isAftermath = true;
}

function causeOf(step: PastStep, undelivered: ReadonlySet<number>): RestartCause {
  const { kind, undo } = step;
  const last = step.outcomes.at(-1)?.event;
  if (undo?.standing === 'done') return 'undone';
  if (undo && (undo.standing === 'open' || undo.isUncertain)) {
    step.doubt = 'its undo did not report success, so it may or may not have been undone';
    return 'uncertain';
  }
  if (last?.type === 'action_failed') return step.isUncertain ? 'uncertain' : 'failed';
  switch (kind) {
    case 'call':
      return last ? 'done' : 'uncertain';
    case 'dispatch': {
      if (step.inherited || step.delivery === 'confirmed') return 'done';
      if (step.delivery === 'discarded' || (step.taken as ActionScheduled).compensate) return 'uncertain';
      return undelivered.has(step.step) ? 'undelivered' : 'done';
    }
    case 'task':
      return decisionOf(step) ? 'answered' : 'unfinished';
    case 'child':
      if (step.child?.isOpen || endingOfChild(step)?.status === 'completed') return 'done';
      return step.child ? 'resumed' : 'failed';
    case 'record':
      // What it opened was closed with the run.
      return last && (last.type !== 'action_committed' || !last.events?.length) ? 'done' : 'unfinished';
    case 'signal':
      return last?.type === 'signal_received' ? 'done' : 'unfinished';
    default:
      return last ? 'done' : 'unfinished';
  }
}

/** A failure, a timeout or an expiry that the function was told of, with what the error for it says. */
function setbackOf(step: PastStep): { order: number; marks: string[] } | undefined {
  const { order = 0, event } = closingOf(step) ?? step.outcomes.at(-1) ?? {};
  if (step.doubt) return undefined;
  if (step.kind === 'call' && event?.type === 'action_failed') {
    const { code, message } = decode<ErrorRecord>(event.error);
    return step.isReopened || code === 'withdrawn' ? undefined : { order, marks: [message] };
  }
  if (step.kind === 'signal' && event?.type === 'timer_fired') return { order, marks: ['wait_timeout'] };
  const childError = step.kind === 'child' && endingOfChild(step)?.error;
  if (childError) return { order, marks: [decode<ErrorRecord>(childError).message] };
  if (step.kind !== 'task' || event?.type !== 'event_received' || !event.closes || decisionOf(step))
    return undefined;
  // The engine cancels a task when its branch loses, which the new run decides for itself.
  if (event.name.endsWith(':Canceled') && event.actor.kind === 'system') return undefined;
  return { order, marks: ['task_expired', 'task_canceled', 'expired', 'canceled'] };
}

/** The last step whose setback is the run's error, or one of its causes. */
function blamedFor(steps: readonly PastStep[], error: ErrorRecord | undefined): PastStep | undefined {
  const marks = new Set<unknown>();
  for (let each = error; each; each = each.cause) marks.add(each.message).add(each.code);
  return steps.findLast((step) => setbackOf(step)?.marks.some((mark) => marks.has(mark)));
}

function isLasting(step: PastStep): boolean {
  return isKept(step) || ['uncertain', 'resumed'].includes(step.cause);
}

/** The call or child whose failure the function answered only with dispatches and an error of its own. */
function lastBeforeOwnError(steps: readonly PastStep[], error?: ErrorRecord): PastStep | undefined {
  const last = steps.findLast((step) => !step.isLeftOver && step.kind !== 'dispatch' && !isSubjectWait(step));
  if (!error || error.name === 'BatonflowError' || last?.cause !== 'handled') return undefined;
  const isRetriable = !last.inherited || last.inherited.isGivenUp;
  return isRetriable && ['call', 'child'].includes(last.kind) ? last : undefined;
}

/** The step stays `handled`, since nothing here can tell a notice from a payment by another way. */
function markGivenUp(steps: readonly PastStep[], fatal: PastStep): void {
  fatal.isGivenUp = true;
  fatal.sentInstead = steps.filter(
    (step) =>
      step.taken.type === 'action_scheduled' &&
      step.takenAt > fatal.takenAt &&
      isLasting(step) &&
      areInOneFlow(step, fatal),
  );
}

/** Has a step that was given up on taken again. The steps that followed it stand. */
export function retryGivenUp(step: PastStep): void {
  if (step.kind === 'child') step.cause = step.child ? 'resumed' : 'failed';
  else if (step.kind === 'call') step.cause = mayStand(step) ? 'uncertain' : 'failed';
  else step.cause = 'unfinished';
  markAftermath(step.sentInstead?.filter(({ isLeftOver }) => !isLeftOver) ?? [], step);
  if (step.child && step.sentInChild) step.child = { ...step.child, retriesAll: true };
  step.isGivenUp = step.sentInChild = undefined;
}

/** False for steps in two branches of a fork, which know nothing of each other. */
function areInOneFlow({ taken: { branch: a } }: PastStep, { taken: { branch: b } }: PastStep): boolean {
  return !a || !b || a.addresses.includes(b.token) || b.addresses.includes(a.token) || a.fork !== b.fork;
}

/** A wait for a task or a child, which is shown as a part of that. */
export function isSubjectWait({ taken }: CarriedStep): boolean {
  return taken.type === 'wait_started' && taken.names.some((name) => /^(Task|SharedTask|Run):/.test(name));
}

export function endingOfChild(step: CarriedStep): ChildEnding | undefined {
  const closing = closingOf(step);
  return closing && decode<ChildEnding>(closing.event.payload);
}

export function decisionOf(step: CarriedStep): RestartStep['decision'] {
  const event = step.kind === 'task' ? closingOf(step)?.event : undefined;
  const told = event && (event.name.startsWith('SharedTask:') ? event.payload : event.details);
  const { outcome, votes = [] } = Object(told && decode(told)) as Partial<Pick<SharedEnding, 'votes'>> & {
    outcome?: Vote['outcome'] | 'expired' | 'canceled';
  };
  if (!outcome || outcome === 'expired' || outcome === 'canceled') return null;
  return { outcome, by: votes.map(({ actor }) => actor.userId) };
}

function outcomeOf(step: PastStep): string | null | undefined {
  return (decisionOf(step) ?? step.child)?.outcome ?? (step.child?.holdsRejection ? 'rejected' : undefined);
}

function isRejection(step: PastStep): boolean {
  return outcomeOf(step) === 'rejected';
}

export interface PastApproval {
  begun: PastStep;
  /** The tasks of each group of stages. One that was never reached has none. */
  groups: (PastStep | undefined)[][];
  tasks: PastStep[];
}

export function stageOf(step: CarriedStep): { approvalId: string; name: string } | undefined {
  return step.kind === 'task'
    ? payloadOf<{ stage: { approvalId: string; name: string } }>(step).stage
    : undefined;
}

export function approvalsIn(steps: readonly PastStep[]): PastApproval[] {
  const byApproval = groupBy(steps, (step) => stageOf(step)?.approvalId ?? '');
  return steps.flatMap((begun) => {
    const approval = begun.kind === 'approval' ? resultOf<BegunApproval>(begun) : undefined;
    if (!approval) return [];
    const tasks = byApproval.get(approval.approvalId) ?? [];
    const taskOf = ({ name }: { name: string }): PastStep | undefined =>
      tasks.find((task) => stageOf(task)?.name === name);
    return { begun, tasks, groups: approval.groups.map((group) => group.map(taskOf)) };
  });
}

/** Stages that run beside each other are kept together or not at all, since each excludes the others' voters. */
function decideApproval({ begun, groups, tasks }: PastApproval): void {
  for (const group of groups) {
    const asked = group.filter((task) => task !== undefined);
    const approves = (task?: PastStep): boolean => !!task && decisionOf(task)?.outcome === 'approved';
    const hasEnded = group.every(approves) || asked.some((task) => isKept(task) && !approves(task));
    for (const task of asked)
      if (!hasEnded || !closingOf(task)) task.cause = 'unfinished';
      else if (!isKept(task)) task.cause = 'handled';
  }
  // No one decided it, so today's policy must.
  if (groups.length === 0) begun.cause = 'outdated';
  else if (begun.inherited) begun.cause = 'done';
  else begun.cause = tasks.some(isKept) ? 'answered' : 'unfinished';
}

/** An operator cannot have people asked again until they say yes. */
export function rejectionsIn(steps: readonly PastStep[]): Set<PastStep> {
  const approvals = approvalsIn(steps).filter(({ tasks }) => tasks.some(isRejection));
  return new Set([
    ...steps.filter((step) => isRejection(step) || step.child?.holdsRejection),
    ...approvals.flatMap(({ begun, tasks }) => [begun, ...tasks]),
  ]);
}

/** Has the steps from `fromStep` on taken again. One that may have had its effect keeps its key all the same. */
export function chooseFrom(steps: readonly PastStep[], fromStep: number): void {
  const givenUp = steps.find((each) => each.step === fromStep && (each.isGivenUp || each.sentInChild));
  if (givenUp) {
    retryGivenUp(givenUp);
    return;
  }
  const rejections = rejectionsIn(steps);
  for (const step of steps) {
    if (step.step < fromStep || rejections.has(step)) continue;
    const { kind, cause, doubt } = step;
    if (!doubt && !isKept(step) && cause !== 'resumed') continue;
    step.isGivenUp = step.sentInChild = undefined;
    if (cause === 'handled' && kind === 'call') step.cause = mayStand(step) ? 'uncertain' : 'failed';
    else {
      step.doubles = ['call', 'dispatch', 'record', 'child'].includes(kind);
      step.cause = 'chosen';
      step.doubt = undefined;
    }
  }
}

/** An old key may no longer prevent a second effect, so its step is sent again only by choice. */
export function doubtOldKeys(steps: readonly PastStep[], sweptBefore: number, fromStep?: number): void {
  for (const step of steps) {
    // A run that has been restarted keeps its receipts.
    if (step.cause !== 'uncertain' || step.isLeftOver || step.at >= sweptBefore) continue;
    if (fromStep !== undefined && step.step >= fromStep) step.doubles = true;
    else
      step.doubt ??= 'it may have had its effect, so long ago that its receiver may not recognise a repeat';
  }
}

/** Of a call that failed. */
function mayStand({ isUncertain, undo, isLeftOver, key }: PastStep): boolean {
  return isLeftOver ? key !== undefined : !!isUncertain && undo?.standing !== 'done';
}

/** What the new run is given of a step. */
export function toCarried(step: PastStep): CarriedStep {
  const { kind, taken, at, cause, doubles, isAftermath, isGivenUp, isFinal, isUndoable, child } = step;
  const hasKey = cause === 'handled' ? mayStand(step) : ['done', 'undelivered', 'uncertain'].includes(cause);
  const carried = {
    kind,
    taken,
    at,
    cause,
    doubles,
    isAftermath,
    isGivenUp,
    isFinal,
    isUndoable,
    ...(hasKey && { key: step.key, sent: step.sent }),
  };
  if (!isKept(step)) return { ...carried, outcomes: [], child: cause === 'resumed' ? child : undefined };
  if (kind === 'dispatch') {
    const event = { type: 'action_committed', step: taken.step, result: encodeOwn(undefined) } as const;
    return { ...carried, outcomes: [{ order: step.outcomes[0]?.order ?? step.takenAt, event }] };
  }
  const outcomes = step.outcomes.map(({ order, event }) => {
    if (event.type !== 'action_failed') return { order, event };
    // Without `exhausted`, so that no retry sends it again.
    return { order, event: { type: event.type, step: event.step, error: event.error, uncertain: hasKey } };
  });
  return { ...carried, outcomes, child };
}
