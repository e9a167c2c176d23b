import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Execution } from '../execution/execution.ts';
import type {
  ActionExhausted,
  ActionFailed,
  ActionScheduled,
  HistoryChunk,
  HistoryPages,
  RunEvent,
} from '../history.ts';
import type { Program } from '../program.ts';
import { isStep, Retractions, reactionTo, replay, withoutReopened } from './replay.ts';

// A call's failure must reach the function, which may catch it. If it turns out to end the run instead, the failure
// is retracted: the function is replayed without it, and so waits for the call again.

export interface Reopened {
  /** Takes the place of the function that saw the failures. */
  execution: Execution;
  events: ActionExhausted[];
}

/** Whether the run is to stall, rather than fail, over this failure. */
export function mayStall({ workflow }: Program, call: ActionScheduled, { exhausted }: ActionFailed): boolean {
  const action = workflow.actions[call.action];
  return !!exhausted && (typeof action === 'function' || action?.onExhausted !== 'fail');
}

export function reopening(
  { action }: ActionScheduled,
  { step, error, sentFor }: ActionFailed,
): ActionExhausted {
  return { type: 'action_exhausted', step, action, error, reopens: true, sentFor };
}

/**
 * Retracts the failures of the `blamed` steps, which the function has thrown or has left unhandled. Undefined if one
 * has already led to something that cannot be undone. `current` is the transition in progress, which follows `stored`.
 */
export async function reopen(
  live: Execution,
  stored: HistoryPages,
  current: HistoryChunk,
  blamed: ReadonlySet<number>,
): Promise<Reopened | undefined> {
  const outline: RunEvent[] = [];
  for await (const page of stored())
    for (const { events } of page) for (const each of events) outline.push(outlineOf(each));
  const all = [...outline, ...current.events];
  const { events } = withoutReopened([{ at: 0, events: all }])[0] as HistoryChunk;
  const calls = new Map(
    events.flatMap((each) => (each.type === 'action_scheduled' ? [[each.step, each]] : [])),
  );
  const failures = events.flatMap((event, index) => {
    if (event.type !== 'action_failed' || reactionTo(events, index).some(isIrrevocable)) return [];
    const call = calls.get(event.step);
    return call ? { index, stalls: mayStall(live.program, call, event), event: reopening(call, event) } : [];
  });
  const wasThrown = live.conclusion?.status === 'failed';
  const own = failures.filter(({ event, stalls }) => blamed.has(event.step) && (stalls || !wasThrown));
  if (!own[0]) return undefined;

  // A fork throws only its first failure. The others of the same outage go with it, so that one retry is enough.
  const lastStepAt = events.slice(0, own[0].index).findLastIndex(isIrrevocable);
  const others = failures.filter(
    ({ event, stalls, index }) => stalls && index > lastStepAt && !blamed.has(event.step),
  );
  const laterSteps = new Set(
    events.slice(lastStepAt + 1).flatMap((event) => (isStep(event) ? event.step : [])),
  );
  for (const chosen of wasThrown && others.length > 0 ? [[...own, ...others], own] : [own]) {
    const reopenings = chosen.map(({ event }) => event);
    const retractions = new Retractions();
    for (const event of [...all, ...reopenings]) retractions.note(event);
    const execution = await replayWithout(live, stored, current, retractions, laterSteps);
    if (execution && [...execution.neededCalls()].some(({ step }) => blamed.has(step)))
      return { execution, events: reopenings };
  }
  return undefined;
}

/** A caller who has been told of a failure must not see a retry make it untrue. */
function isIrrevocable(event: RunEvent): boolean {
  return isStep(event) || event.type === 'signal_replied';
}

/** Drops what may be large. Choosing the failures to retract needs only the order of the steps and outcomes. */
function outlineOf(event: RunEvent): RunEvent {
  if (event.type === 'action_failed') return event;
  const { type, step, action, reopens } = event as ActionExhausted;
  return { type, step, action, reopens } as RunEvent;
}

/** Undefined unless the function takes the same steps without those failures, and has closed the same tasks and calls. */
async function replayWithout(
  live: Execution,
  stored: HistoryPages,
  current: HistoryChunk,
  retractions: Retractions,
  laterSteps: ReadonlySet<number>,
): Promise<Execution | undefined> {
  const withoutRetracted = retractions.filter();
  const execution = live.fresh();
  let isSame = true;
  const compare = (taken: RunEvent, recorded: RunEvent): void => {
    if (isStep(recorded) && laterSteps.has(recorded.step) && 'payload' in taken && 'payload' in recorded)
      isSame &&= taken.payload === recorded.payload;
  };
  try {
    for await (const page of stored()) await replay(execution, withoutRetracted(page), compare);
    execution.takeAbandoned();
    await replay(execution, withoutRetracted([current]), compare);
  } catch (error) {
    if (error instanceof BatonflowError && !hasCode(error, 'database_unavailable')) return undefined;
    throw error;
  }
  return isSame && execution.abandonedCount === live.abandonedCount ? execution : undefined;
}
