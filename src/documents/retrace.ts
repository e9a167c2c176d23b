import { type BegunApproval, beginAction } from '../approvals/request-approval.ts';
import { BatonflowError } from '../core/errors.ts';
import { decode } from '../database/codec.ts';
import { getOwn } from '../forms/json.ts';
import type { RunKey } from '../runs/run.ts';
import type { Reaction, TurnPace } from '../workflow/execution/execution.ts';
import { currentScope } from '../workflow/execution/scope.ts';
import type { HistoryChunk, OutcomeEvent, RunEvent } from '../workflow/history.ts';
import type { Program } from '../workflow/program.ts';
import { isStep, replay, withoutReopened } from '../workflow/replay/replay.ts';
import type { Tracer } from './document-run.ts';
import { TracedExecution } from './trace.ts';

// Finds the steps that a run of a document took, by replaying its history in memory.

/** One step of a document, as the run last took it. */
export interface PathStep {
  id: string;
  /** `stopped` is a step that was cut short, by another branch or by the end of the run or round. */
  state: 'current' | 'done' | 'failed' | 'stopped';
  enteredAt: Date;
  leftAt: Date | null;
  /** Every way by which the run has left it: a jump such as `onRejection` or `cases.0.next`, or else `next`. */
  exits: string[];
  /** Of an approval step. */
  approvalId?: string;
}

export interface Walk {
  /** The ids of the steps that the run has entered, in order, with repeats. */
  visited: string[];
  /** Each of those once. */
  steps: PathStep[];
  /** Whether the run has reached the end of its steps. */
  completed: boolean;
  /** False if this is only the first part of the path: the history is too long, or this process cannot replay it. */
  isWhole: boolean;
}

export interface RoundHistory {
  /** From the round's `run_started`, up to its ending. */
  chunks: HistoryChunk[];
  /** It belongs to the last chunk. */
  ending?: RunEvent;
  /** Set if the history goes on. */
  isCut?: boolean;
}

const maxVisits = 10_000;

/** `load` returns the document's program. It throws if this process lacks an operation that the document uses. */
export async function retrace(
  load: () => Program,
  run: RunKey,
  { chunks, ending, isCut }: RoundHistory,
  pace: TurnPace,
): Promise<Walk> {
  const history = withoutReopened(overtakes(ending) ? chunks.slice(0, -1) : chunks);
  let replayed: Retracing | undefined;
  let isWhole = !isCut;
  const succeeds = async (part: readonly HistoryChunk[]): Promise<boolean> => {
    try {
      replayed = Object.assign(new Retracing(load(), run), { pace });
      await replay(replayed, part);
      return true;
    } catch (error) {
      if (!(error instanceof BatonflowError)) throw error;
      return false;
    }
  };
  if (!(await succeeds(history))) {
    // As a run ends, its unread outcomes go into history without the function. What it would have done never happened.
    const [before, after] = splitAt(history, replayed?.lastOutcome);
    isWhole &&= !!replayed && !!ending && !after.some(isStep);
    if (!replayed || !(await succeeds(before)))
      return { visited: [], steps: [], completed: false, isWhole: false };
  }
  const { progress, log } = replayed as Retracing;
  const endedAt = ending && new Date((chunks.at(-1) as HistoryChunk).at);
  for (const step of log.steps.values()) {
    if (step.state !== 'current' || !isWhole || !endedAt) continue;
    step.state = 'stopped';
    step.leftAt = endedAt;
  }
  return {
    visited: progress.visited.slice(0, maxVisits),
    steps: [...log.steps.values()],
    completed: ending?.type === 'run_completed',
    isWhole: isWhole && progress.visited.length <= maxVisits,
  };
}

/** Whether the function had no part in the transition that holds this ending. */
function overtakes(ending: RunEvent | undefined): boolean {
  const exit = ending?.type === 'compensation_started' ? ending.ending : ending;
  return ending?.type === 'run_amended' || ending?.type === 'run_terminated' || !!getOwn(exit, 'cause');
}

function splitAt(
  history: readonly HistoryChunk[],
  first: RunEvent | undefined,
): [HistoryChunk[], RunEvent[]] {
  const index = history.findIndex(({ events }) => events.includes(first as RunEvent));
  const { at = 0, events = [] } = history[index] ?? {};
  const place = events.indexOf(first as RunEvent);
  return [
    [...history.slice(0, Math.max(0, index)), { at, events: events.slice(0, place) }],
    [...events.slice(place), ...history.slice(index + 1).flatMap((chunk) => chunk.events)],
  ];
}

class Retracing extends TracedExecution {
  readonly log: StepLog;
  lastOutcome: OutcomeEvent | undefined;
  /** The steps of history that begin an approval. */
  readonly #beginnings = new Set<number>();

  constructor(program: Program, run: RunKey) {
    const log = new StepLog();
    super(program, run, log);
    this.log = log;
  }

  override async apply(outcome: OutcomeEvent, at: number, patches?: readonly string[]): Promise<Reaction> {
    this.lastOutcome = outcome;
    this.log.now = new Date(at);
    if (outcome.type === 'action_committed' && this.#beginnings.delete(outcome.step)) {
      const step = this.log.steps.get(this.stepIdOf(outcome.step) ?? '');
      if (step) step.approvalId = decode<BegunApproval>(outcome.result).approvalId;
    }
    const reaction = await super.apply(outcome, at, patches);
    for (const event of reaction.events)
      if (event.type === 'action_scheduled' && event.action === beginAction) this.#beginnings.add(event.step);
    return reaction;
  }
}

/** Notes when each step began and ended, and how. */
class StepLog implements Tracer {
  readonly steps = new Map<string, PathStep>();
  /** The time of the turn that is being replayed. */
  now = new Date(0);

  entered(id: string): void {
    const scope = currentScope();
    if (scope?.closed) return;
    const exits = this.steps.get(id)?.exits ?? [];
    const step: PathStep = { id, state: 'current', enteredAt: this.now, leftAt: null, exits };
    this.steps.set(id, step);
    scope?.onClose(() => this.#end(step, 'stopped'));
  }

  left(id: string, exit?: string): void {
    const step = this.steps.get(id);
    if (this.#end(step, 'done') && exit && !step?.exits.includes(exit)) step?.exits.push(exit);
  }

  failed(id: string): void {
    this.#end(this.steps.get(id), 'failed');
  }

  /** False if the step had already ended. */
  #end(step: PathStep | undefined, state: PathStep['state']): boolean {
    if (step?.state !== 'current') return false;
    step.state = state;
    step.leftAt = this.now;
    return true;
  }
}
