import { BatonflowError } from '../../core/errors.ts';
import { describeWorkflow } from '../define-workflow.ts';
import type { Execution } from '../execution/execution.ts';
import type {
  ActionExhausted,
  ActionScheduled,
  HistoryChunk,
  OutcomeEvent,
  RunEvent,
  WaitStarted,
} from '../history.ts';

type StepEvent = ActionScheduled | WaitStarted;

const outcomeTypes: Record<OutcomeEvent['type'], true> = {
  run_started: true,
  action_committed: true,
  action_completed: true,
  action_failed: true,
  signal_received: true,
  event_received: true,
  event_taken: true,
  timer_fired: true,
};

/** A run outlasts its function for the sake of the actions that it did not await. */
const mayFollowEnd = new Set<OutcomeEvent['type']>([
  'action_committed',
  'action_completed',
  'action_failed',
  'event_received',
]);

/**
 * Brings the function forward through recorded transitions, checking that it takes the steps that they hold.
 * They must hold no retracted failure.
 * `compare` receives each step as the code takes it, with the same step as it was recorded.
 */
export async function replay(
  execution: Execution,
  history: readonly HistoryChunk[],
  compare?: (taken: StepEvent, recorded: StepEvent) => void,
): Promise<void> {
  const diverged = (recorded: string, taken: string): BatonflowError =>
    new BatonflowError(
      'history_diverged',
      `${describeWorkflow(execution.program.workflow)} no longer matches this run: its history has ${recorded} ` +
        `where the code ${taken}. Put this version's steps back, and make the change in a new version.`,
    );
  /** Steps that the code has taken and history has yet to confirm, the last first. */
  let unconfirmed: StepEvent[] = [];
  const requireAllConfirmed = (): void => {
    const extra = unconfirmed.pop();
    if (extra) throw diverged('no step', `makes ${describeStep(extra)}`);
  };

  for (const { at, events } of history) {
    for (const [index, event] of events.entries()) {
      if (isOutcome(event)) {
        requireAllConfirmed();
        if (execution.conclusion && !mayFollowEnd.has(event.type)) throw diverged('the run going on', 'ends');
        const patches = patchesIn(reactionTo(events, index));
        const reaction = (await execution.apply(event, at, patches)).events;
        // Code from before a patch would take the old side of a run that has chosen the new.
        const asked = patchesIn(reaction);
        const unasked = patches.find((name) => !asked.includes(name));
        if (unasked !== undefined) throw diverged(`the patch "${unasked}"`, 'does not ask for it');
        unconfirmed = reaction.filter(isStep).reverse();
      } else if (isStep(event)) {
        const taken = unconfirmed.pop();
        const recorded = `${describeStep(event)} as step ${event.step}`;
        if (!taken) throw diverged(recorded, execution.conclusion ? 'ends' : 'makes none');
        if (describeStep(taken) !== describeStep(event))
          throw diverged(recorded, `makes ${describeStep(taken)}`);
        compare?.(taken, event);
        // What was recorded wins, even if the code now produces another payload or deadline.
        Object.assign(taken, { dueAt: undefined, compensate: undefined }, event);
      } else if (event.type === 'undo_scheduled') execution.skipStep(event.step);
      else if (event.type === 'signal_replied') execution.noteReply(event.step);
    }
  }
  requireAllConfirmed();
}

function reopensCall(event: RunEvent): event is ActionExhausted {
  return event.type === 'action_exhausted' && !!event.reopens;
}

/** The failures that a history retracts later on. The function is to see neither them, nor what it did about them. */
export class Retractions {
  readonly #failuresByStep = new Map<number, number>();
  /** Each is a step, and which of its failures. */
  readonly #retracted = new Set<string>();

  get isEmpty(): boolean {
    return this.#retracted.size === 0;
  }

  /** Call it with every event, in order. */
  note(event: RunEvent): void {
    if (event.type === 'action_failed') countFailure(this.#failuresByStep, event.step);
    else if (reopensCall(event)) this.#retracted.add(`${event.step} ${this.#failuresByStep.get(event.step)}`);
  }

  /** Returns a function that leaves them out of the same history, given in order and in any number of pieces. */
  filter(): <Chunk extends HistoryChunk>(chunks: readonly Chunk[]) => readonly Chunk[] {
    const failuresByStep = new Map<number, number>();
    let isSkipping = false;
    const isKept = (event: RunEvent): boolean => {
      if (isOutcome(event))
        isSkipping =
          event.type === 'action_failed' &&
          this.#retracted.has(`${event.step} ${countFailure(failuresByStep, event.step)}`);
      return !reopensCall(event) && !(isSkipping && (isOutcome(event) || event.type === 'patch_applied'));
    };
    return (chunks) =>
      this.isEmpty ? chunks : chunks.map((chunk) => ({ ...chunk, events: chunk.events.filter(isKept) }));
  }
}

function countFailure(byStep: Map<number, number>, step: number): number {
  const count = (byStep.get(step) ?? 0) + 1;
  byStep.set(step, count);
  return count;
}

/** A whole history as the function is to see it. */
export function withoutReopened<Chunk extends HistoryChunk>(history: readonly Chunk[]): readonly Chunk[] {
  const retractions = new Retractions();
  for (const { events } of history) for (const event of events) retractions.note(event);
  return retractions.filter()(history);
}

/** The events that follow the outcome at `index`, up to the next outcome: what the function did in response. */
export function reactionTo(events: readonly RunEvent[], index: number): RunEvent[] {
  let end = index + 1;
  while (end < events.length && !isOutcome(events[end] as RunEvent)) end++;
  return events.slice(index + 1, end);
}

function patchesIn(events: readonly RunEvent[]): string[] {
  return events.filter((event) => event.type === 'patch_applied').map(({ name }) => name);
}

function isOutcome(event: RunEvent): event is OutcomeEvent {
  return event.type in outcomeTypes;
}

export function isStep(event: RunEvent): event is StepEvent {
  return event.type === 'action_scheduled' ? !event.carry?.isUnreached : event.type === 'wait_started';
}

export function describeStep(event: StepEvent): string {
  const place = event.branch ? ` in the branch "${event.branch.id}" of "${event.branch.fork}"` : '';
  if (event.type === 'action_scheduled')
    return (event.label ?? `a ${event.mode} of "${event.action}"`) + place;
  return (
    (event.names.length > 0 ? `a wait for "${event.names.toSorted().join('" or "')}"` : 'a sleep') + place
  );
}
