import { BatonflowError } from '../core/errors.ts';
import type { ActionScheduled, HistoryChunk, Outcome, RunEvent, WaitStarted } from './events.ts';
import type { Execution } from './execution.ts';
import { describeWorkflow } from './program.ts';

type StepEvent = ActionScheduled | WaitStarted;

const outcomeTypes: Record<Outcome['type'], true> = {
  run_started: true,
  action_committed: true,
  action_completed: true,
  action_failed: true,
  signal_received: true,
  event_received: true,
  event_taken: true,
  timer_fired: true,
};

/** Brings the function forward through recorded transitions, checking that it takes the steps that they hold. */
export async function replay(execution: Execution, history: readonly HistoryChunk[]): Promise<void> {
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
    for (const event of events) {
      if (isOutcome(event)) {
        requireAllConfirmed();
        if (execution.conclusion) throw diverged('the run going on', 'ends');
        unconfirmed = (await execution.apply(event, at)).events.filter(isStep).reverse();
      } else if (isStep(event)) {
        const taken = unconfirmed.pop();
        const recorded = `${describeStep(event)} as step ${event.step}`;
        if (!taken) throw diverged(recorded, execution.conclusion ? 'ends' : 'makes none');
        if (describeStep(taken) !== describeStep(event))
          throw diverged(recorded, `makes ${describeStep(taken)}`);
        // What was recorded stands, even if the code now gives another payload or deadline.
        Object.assign(taken, { dueAt: undefined, compensate: undefined }, event);
      }
    }
  }
  requireAllConfirmed();
}

function isOutcome(event: RunEvent): event is Outcome {
  return event.type in outcomeTypes;
}

function isStep(event: RunEvent): event is StepEvent {
  return event.type === 'action_scheduled' || event.type === 'wait_started';
}

function describeStep(event: StepEvent): string {
  const place = event.branch ? ` in the branch "${event.branch.id}" of "${event.branch.fork}"` : '';
  if (event.type === 'action_scheduled') return `a ${event.mode} of "${event.action}"${place}`;
  return (
    (event.names.length > 0 ? `a wait for "${event.names.toSorted().join('" or "')}"` : 'a sleep') + place
  );
}
