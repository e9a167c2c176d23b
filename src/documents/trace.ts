import { Execution, type Reaction } from '../workflow/execution/execution.ts';
import { type BranchScope, currentScope } from '../workflow/execution/scope.ts';
import type { Branch, OutcomeEvent } from '../workflow/history.ts';
import type { Program } from '../workflow/program.ts';
import { isStep } from '../workflow/replay/replay.ts';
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
  /** The other steps whose last visit did not reach its end, as when another branch won. */
  stopped: string[];
  /** By step, the fields of the jumps that it has taken, such as `onRejection`. */
  exits: Record<string, string[]>;
}

type RunIds = { tenant: string; runId: string };

class Trace implements Tracer {
  readonly #visited: string[] = [];
  /** By id, with the branch that each is in. */
  readonly #open = new Map<string, BranchScope | undefined>();
  /** Where each error arose. */
  readonly #origins = new Map<unknown, string>();
  readonly #unfinished = new Set<string>();
  readonly #exits = new Map<string, string[]>();
  readonly #watcher: Tracer | undefined;

  constructor(watcher?: Tracer) {
    this.#watcher = watcher;
  }

  entered(stepId: string): void {
    const scope = currentScope();
    // A branch that has lost goes on until it next waits, and nothing that it does counts.
    if (scope?.closed) return;
    this.#visited.push(stepId);
    this.#open.set(stepId, scope);
    this.#unfinished.add(stepId);
    this.#watcher?.entered(stepId);
  }

  left(stepId: string, exit?: string): void {
    this.#open.delete(stepId);
    this.#unfinished.delete(stepId);
    const exits = this.#exits.get(stepId) ?? [];
    if (exit !== undefined && !exits.includes(exit)) this.#exits.set(stepId, [...exits, exit]);
    this.#watcher?.left(stepId, exit);
  }

  failed(stepId: string, error: unknown): void {
    this.#open.delete(stepId);
    this.#watcher?.failed(stepId, error);
    if (!this.#origins.has(error)) this.#origins.set(error, stepId);
  }

  /** The step that a branch, or else the run's own flow, is at. A task's timeout is a fork that is named after it. */
  stepIn(branch: Branch | undefined): string | undefined {
    for (const [stepId, scope] of this.#open) if (scope?.branch?.token === branch?.token) return stepId;
    return branch?.fork;
  }

  progressOf({ conclusion, thrown }: Execution): DocumentProgress {
    const open = conclusion ? [] : [...this.#open];
    const failed = conclusion?.status === 'failed' ? this.#origins.get(thrown) : undefined;
    const current = open.flatMap(([stepId, scope]) => (scope?.closed ? [] : stepId));
    return {
      visited: [...this.#visited],
      current,
      stopped: [...this.#unfinished].filter((stepId) => stepId !== failed && !current.includes(stepId)),
      exits: Object.fromEntries(this.#exits),
      ...(failed !== undefined && { failed }),
    };
  }
}

/** An execution of a document that knows which of its steps it has taken. */
export class TracedExecution extends Execution {
  readonly #trace: Trace;
  readonly #untraced: Program;
  readonly #run: RunIds;
  readonly #stepIds = new Map<number, string | undefined>();

  /** `watcher` is told of the same steps. */
  constructor(program: Program, run: RunIds, watcher?: Tracer) {
    const trace = new Trace(watcher);
    super({ ...program, workflow: withTracer(program.workflow, trace) }, run, () => {});
    this.#trace = trace;
    this.#untraced = program;
    this.#run = run;
  }

  get progress(): DocumentProgress {
    return this.#trace.progressOf(this);
  }

  /** The document's step that made the history's step of this number. */
  stepIdOf(step: number): string | undefined {
    return this.#stepIds.get(step);
  }

  override fresh(): TracedExecution {
    return Object.assign(new TracedExecution(this.#untraced, this.#run), { pace: this.pace });
  }

  override async apply(outcome: OutcomeEvent, at: number, patches?: readonly string[]): Promise<Reaction> {
    const reaction = await super.apply(outcome, at, patches);
    for (const { step, branch } of reaction.events.filter(isStep))
      this.#stepIds.set(step, this.#trace.stepIn(branch));
    return reaction;
  }
}
