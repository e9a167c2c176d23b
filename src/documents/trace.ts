import { Execution, type TurnPace } from '../workflow/execution/execution.ts';
import { type BranchScope, currentScope } from '../workflow/execution/scope.ts';
import type { HistoryPages } from '../workflow/history.ts';
import type { Program } from '../workflow/program.ts';
import { Retractions, replay } from '../workflow/replay/replay.ts';
import { withTracer } from './compile.ts';
import type { Tracer } from './document-run.ts';

/** Where a run of a document stands. History holds no step that only steers, so this comes from running the steps. */
export interface DocumentProgress {
  /** The ids of the steps that it has entered, in order, with repeats. */
  visited: string[];
  /** The steps that it waits at. A fork is among them while its branches are. */
  current: string[];
  /** The step whose error the document ended with. */
  failed?: string;
}

/** Follows one execution of a document. */
export class Trace implements Tracer {
  readonly #visited: string[] = [];
  /** By id, with the branch that each is in. */
  readonly #open = new Map<string, BranchScope | undefined>();
  /** Where each error arose. */
  readonly #origins = new Map<unknown, string>();

  entered(stepId: string): void {
    const scope = currentScope();
    // A branch that has lost goes on until it next waits, and nothing that it does counts.
    if (scope?.closed) return;
    this.#visited.push(stepId);
    this.#open.set(stepId, scope);
  }

  left(stepId: string): void {
    this.#open.delete(stepId);
  }

  failed(stepId: string, error: unknown): void {
    this.left(stepId);
    if (!this.#origins.has(error)) this.#origins.set(error, stepId);
  }

  progressOf({ conclusion, thrown }: Execution): DocumentProgress {
    const open = conclusion ? [] : [...this.#open];
    const failed = conclusion?.status === 'failed' ? this.#origins.get(thrown) : undefined;
    return {
      visited: [...this.#visited],
      current: open.flatMap(([stepId, scope]) => (scope?.closed ? [] : stepId)),
      ...(failed !== undefined && { failed }),
    };
  }
}

/** Replays a document's run in memory. `history` begins with its round's `run_started`. It throws what would stall the run. */
export async function traceHistory(
  program: Program,
  run: { tenant: string; runId: string },
  history: HistoryPages,
  pace?: TurnPace,
): Promise<DocumentProgress> {
  const trace = new Trace();
  const execution = new Execution(
    { ...program, workflow: withTracer(program.workflow, trace) },
    run,
    () => {},
  );
  execution.pace = pace;
  const retractions = new Retractions();
  for await (const page of history())
    for (const { events } of page) for (const event of events) retractions.note(event);
  const kept = retractions.filter();
  for await (const page of history()) await replay(execution, kept(page));
  return trace.progressOf(execution);
}
