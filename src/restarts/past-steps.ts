import { beginAction } from '../approvals/request-approval.ts';
import { decode } from '../database/codec.ts';
import { entryIdOf } from '../outbox/entry.ts';
import type { Carried, CarriedOutcome, CarriedStep, RestartStepKind } from '../runs/storage/carried-steps.ts';
import { joinAction } from '../tasks/shared/messages.ts';
import { startChildAction } from '../workflow/children.ts';
import { subjectOf } from '../workflow/execution/mailbox.ts';
import type { ActionScheduled, HistoryChunk, RunEvent, WaitStarted } from '../workflow/history.ts';

// What became of each step of an ended run, from its history alone.

export interface PastStep extends CarriedStep {
  /** The number that callers know it by. */
  step: number;
  /** Its place among the outcomes' `order`. */
  takenAt: number;
  /** An attempt may have had its effect, whatever the last one said. */
  isUncertain?: boolean;
  /** The function never saw its failure. */
  isReopened?: boolean;
  /** A dispatch whose receiver has confirmed it, or whose dead letter was dropped. */
  delivery?: 'confirmed' | 'discarded';
  undo?: { standing: 'open' | 'refused' | 'done'; isUncertain: boolean };
  /** What the run had itself kept from an earlier one. */
  inherited?: CarriedStep;
  /** An earlier run took it, and this one did not get that far. Its cause is settled. */
  isLeftOver?: boolean;
  /** Of a step that was given up on: the dispatches that followed, any of which may have replaced it. */
  sentInstead?: PastStep[];
  /** Of a child that gave up on a step, or has a descendant that did: the names of what followed there. */
  sentInChild?: string[];
  /** The run cannot be restarted unless this step is chosen to repeat. It says why. */
  doubt?: string;
}

const kindsByAction: Record<string, RestartStepKind | 'read'> = {
  [beginAction]: 'approval',
  [startChildAction]: 'child',
  [joinAction]: 'task',
  createHumanTask: 'task',
  create_task_with_inline_form: 'task',
  // They concern the run's own tasks, and do nothing to one that has ended.
  getHumanTask: 'read',
  queryHumanTasks: 'read',
  updateHumanTask: 'read',
  cancelHumanTask: 'read',
};

function kindOf(event: ActionScheduled | WaitStarted): RestartStepKind | 'read' {
  if (event.type === 'wait_started') return event.names.length > 0 ? 'signal' : 'sleep';
  if (event.undoesEarlier || event.keepsEarlier) return 'read';
  return event.mode === 'record' ? (kindsByAction[event.action] ?? 'record') : event.mode;
}

/** `carried` is what the run was itself restarted with. The causes of the run's own steps are still to be decided. */
export function pastStepsOf(runId: string, history: readonly HistoryChunk[], carried?: Carried): PastStep[] {
  const reader = new StepReader(
    runId,
    carried,
    history.reduce((sum, { events }) => sum + events.length, 0),
  );
  for (const { at, events } of history) for (const event of events) reader.note(event, at);
  return reader.finish();
}

class StepReader {
  readonly #runId: string;
  readonly #carried: readonly CarriedStep[];
  /** Carried outcomes that the run never took come after all that it did. */
  readonly #length: number;
  readonly #steps = new Map<number, PastStep>();
  readonly #bySubject = new Map<string, PastStep>();
  readonly #byUndo = new Map<number, PastStep>();
  readonly #matched = new Set<number>();
  readonly #delivered = new Set<number>();
  #order = 0;
  #lastStep = 0;
  /** The steps up to this one are never undone. */
  #finalUpTo = 0;

  constructor(runId: string, carried: Carried | undefined, length: number) {
    this.#runId = runId;
    this.#carried = carried?.steps ?? [];
    this.#length = length;
  }

  note(event: RunEvent, at: number): void {
    this.#order++;
    const number = 'step' in event ? (event.step ?? 0) : 0;
    this.#lastStep = Math.max(this.#lastStep, number);
    const step = this.#steps.get(number);
    switch (event.type) {
      case 'action_scheduled':
      case 'wait_started':
        if ('keepsEarlier' in event && event.keepsEarlier) this.#finalUpTo = event.step;
        this.#begin(event, at);
        return;
      case 'run_completed':
        this.#finalUpTo = Number.POSITIVE_INFINITY;
        return;
      case 'undo_scheduled':
        this.#beginUndo(event.step, this.#steps.get(event.undoes));
        return;
      case 'event_received':
        this.#add(this.#bySubject.get(subjectOf(event.name)), event);
        return;
      case 'action_committed':
      case 'signal_received':
      case 'timer_fired':
        this.#add(step, event);
        return;
      case 'action_completed':
      case 'action_failed':
        this.#settle(step, event);
        return;
      case 'action_exhausted':
        if (step) step.isReopened = true;
        return;
      case 'dead_letter_discarded':
        if (step) step.delivery = 'discarded';
        return;
      case 'run_retried':
        for (const resent of event.resent ?? [])
          Object.assign(this.#steps.get(resent) ?? {}, { outcomes: [], isReopened: false });
    }
  }

  finish(): PastStep[] {
    const own = [...this.#steps.values()];
    const leftOver = this.#carried.filter(({ outcomes: [first] }, index) =>
      first?.event.type === 'signal_received' ? !this.#delivered.has(first.order) : !this.#matched.has(index),
    );
    const steps: PastStep[] = [
      ...own,
      ...leftOver.map((step, index) => ({
        ...step,
        step: this.#lastStep + index + 1,
        takenAt: this.#length + 1,
        outcomes: this.#later(step.outcomes),
        isLeftOver: true,
      })),
    ];
    for (const step of steps) if (step.step <= this.#finalUpTo) step.isUndoable = undefined;
    return steps;
  }

  #later(outcomes: readonly CarriedOutcome[]): CarriedOutcome[] {
    return outcomes.map(({ order, event }) => ({ order: this.#length + order, event }));
  }

  #begin({ carry, ...taken }: ActionScheduled | WaitStarted, at: number): void {
    const kind = kindOf(taken);
    if (kind === 'read') return;
    const step: PastStep = {
      kind,
      taken,
      at,
      step: taken.step,
      takenAt: this.#order,
      cause: 'unfinished',
      outcomes: [],
    };
    this.#steps.set(taken.step, step);
    if (taken.type === 'action_scheduled' && taken.compensate) step.isUndoable = true;
    if (kind === 'call' || kind === 'dispatch') step.key = carry?.key ?? entryIdOf(this.#runId, taken.step);
    if (!carry) return;
    this.#matched.add(carry.index);
    const earlier = this.#carried[carry.index] as CarriedStep;
    step.isUncertain = carry.key !== undefined;
    if (carry.child) step.child = { runId: carry.child };
    if (!carry.isKept) return;
    step.inherited = earlier;
    step.outcomes = this.#later(earlier.outcomes.filter(({ event }) => event.type !== 'signal_received'));
    if (earlier.taken.type === 'action_scheduled' && carry.key)
      step.sent = earlier.sent ?? earlier.taken.payload;
  }

  #beginUndo(undoStep: number, step: PastStep | undefined): void {
    if (!step) return;
    this.#byUndo.set(undoStep, step);
    step.undo = { standing: 'open', isUncertain: !!step.undo?.isUncertain };
  }

  #settle(
    step: PastStep | undefined,
    event: Extract<RunEvent, { type: 'action_completed' | 'action_failed' }>,
  ): void {
    const isUncertain = event.type === 'action_failed' && event.uncertain;
    const undo = this.#byUndo.get(event.step)?.undo;
    if (undo) {
      undo.standing = event.type === 'action_completed' ? 'done' : 'refused';
      undo.isUncertain ||= isUncertain;
    }
    if (!step) return;
    step.isUncertain ||= isUncertain;
    if (step.kind === 'dispatch' && event.type === 'action_completed') step.delivery = 'confirmed';
    else this.#add(step, event);
  }

  #add(step: PastStep | undefined, event: CarriedOutcome['event']): void {
    if (event.kept !== undefined) this.#delivered.add(event.kept);
    if (!step) return;
    const created = event.type === 'action_committed' ? (event.events ?? []) : [];
    for (const { name } of created) this.#bySubject.set(subjectOf(name), step);
    const inherited = step.outcomes.find(({ order }) => order === this.#length + (event.kept ?? Number.NaN));
    const outcome = { order: this.#order, event };
    if (inherited) inherited.order = this.#order;
    else if (event.type === 'event_received' || step.kind === 'dispatch') step.outcomes.push(outcome);
    else step.outcomes = [outcome];
  }
}

export function payloadOf<Payload>({ taken }: CarriedStep): Partial<Payload> {
  return taken.type === 'action_scheduled' ? Object(decode(taken.payload)) : {};
}

/** What a record returned. */
export function resultOf<Result>({ outcomes: [first] }: CarriedStep): Result | undefined {
  return first?.event.type === 'action_committed' ? decode<Result>(first.event.result) : undefined;
}

/** The last event of the task or the child that the step created. */
export function closingOf({
  outcomes,
}: CarriedStep): { order: number; event: Extract<RunEvent, { type: 'event_received' }> } | undefined {
  for (const { order, event } of outcomes)
    if (event.type === 'event_received' && event.closes) return { order, event };
  return undefined;
}
