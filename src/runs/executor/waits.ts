import type { Queryable } from '../../database/sql.ts';
import type { Execution } from '../../workflow/execution/execution.ts';
import type { ListeningWaits } from '../../workflow/execution/listening.ts';
import { subjectOf } from '../../workflow/execution/mailbox.ts';
import type { OpenWait } from '../../workflow/execution/open-step.ts';
import { maxWaitsListed } from '../run.ts';
import { describeSubject, describeWait, WaitRows } from '../storage/wait-rows.ts';
import type { Transition } from './transition.ts';

// Stores what a run waits for. Signals and answers are checked against that, without the function.

const indexes = new WeakMap<ListeningWaits, WaitRows>();

/** A run leaves its index later than it gets one, so that one near the limit does not keep building it. */
function needsIndex(waits: ListeningWaits): boolean {
  return waits.forEvents.size + waits.givenUp.size > (waits.changes ? maxWaitsListed / 2 : maxWaitsListed);
}

/** Call it before a transition moves the function. What a replay has done to the waits is stored already. */
export function skipReplayedWaits({ run }: Transition, { waits }: Execution): void {
  if (!waits || !(waits.changes || needsIndex(waits))) return;
  const index = indexes.get(waits) ?? new WaitRows(run, waits);
  indexes.set(waits, index);
  if (index.position !== run.position) index.catchUp(run.position);
}

/** Only a run with an index of waits has anything to await. */
export function recordWaits(
  db: Queryable,
  transition: Transition,
  execution: Execution,
): Promise<void> | undefined {
  const { run, progress } = transition;
  const { waits, promises, conclusion } = execution;
  const earliest = waits?.earliest();
  const timerAt = Math.min(earliest?.event.dueAt ?? Infinity, run.deadlineAt ?? Infinity);
  if (timerAt < Infinity) progress.timerAt = timerAt;

  // There is no telling which async helper a wait is in, so any wait for a subject may be in one that races or has lost.
  const helpersRace = promises.races.size > 0;
  const hasLosers = execution.isStrict && promises.hasLosers;
  const isIndexed = !!waits && needsIndex(waits);
  const waitingFor = (waits ? waitsToList(waits, isIndexed) : []).map((wait) => {
    const described = describeWait(wait);
    if (!(helpersRace || hasLosers) || waits?.subjectsOf(wait).length === 0) return described;
    if (helpersRace) described.racing = true;
    if (hasLosers) described.lost = 'perhaps';
    return described;
  });
  for (const { action, branch } of execution.neededCalls()) {
    if (waitingFor.length >= maxWaitsListed) break;
    waitingFor.push({ kind: 'action', names: [action], branch });
  }
  progress.waitingFor = waitingFor;

  if (!isIndexed) {
    dropWaitIndex(transition, execution);
    const lost = waits?.givenUp.size
      ? [...waits.givenUp.keys()].flatMap((each) => lostEvents(execution, each))
      : [];
    if (conclusion || lost.length > 0) waitingFor.push({ kind: 'event', names: lost, lost: 'yes' });
    return undefined;
  }
  const index = indexes.get(waits) ?? new WaitRows(run, waits);
  indexes.set(waits, index);
  return index.takeChanges(db, run.position).then((rows) => {
    progress.waitRows = rows;
    index.position = progress.position;
    const facts = {
      digest: index.digest,
      helpersRace,
      hasLosers,
      timeoutsAreLost: timeoutsAreLost(execution),
    };
    waitingFor.push({ kind: 'event', names: waits.signalNames(), index: facts });
  });
}

export function dropWaitIndex({ progress }: Transition, { steps: { waits } }: Execution): void {
  if (!waits?.changes) return;
  progress.waitRows = indexes.get(waits)?.clear();
  indexes.delete(waits);
}

/** The first of them, and the first timer, which the check for a late answer needs. */
function waitsToList(waits: ListeningWaits, isIndexed: boolean): OpenWait[] {
  if (!isIndexed && waits.size <= maxWaitsListed) return [...waits.all()];
  const listed = new Set<OpenWait>();
  // The index shows the waits for signals.
  for (const wait of isIndexed ? waits.withoutSignals : waits.all())
    if (listed.add(wait).size === maxWaitsListed) break;
  const earliest = waits.earliest();
  if (earliest) listed.add(earliest);
  if (!isIndexed) for (const wait of waits.forEvents) listed.add(wait);
  return [...listed];
}

/** Whether nothing would read this event of a subject. */
export function isEventLost(execution: Execution, name: string): boolean {
  return !!execution.conclusion || lostEvents(execution, subjectOf(name)).includes(name);
}

/** The subject's events whose wait has lost a race or timed out, and that nothing waits for now. */
function lostEvents(execution: Execution, subject: string): string[] {
  if (!execution.waits) return [];
  const { lost, timedOut } = describeSubject(execution.waits, subject);
  return timeoutsAreLost(execution) ? [...lost, ...timedOut] : lost;
}

/** After a timeout, a call or a sleep is most likely a reminder, with another wait to follow. */
function timeoutsAreLost(execution: Execution): boolean {
  const { waits } = execution;
  return waits?.size === waits?.forEvents.size && !!execution.neededCalls().next().done;
}
