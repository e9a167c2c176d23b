import { checkDeadline } from '../calendars/calendars.ts';
import { BatonflowError } from '../core/errors.ts';
import { personBehind } from '../core/identity.ts';
import { type Deadline, requireUnit, resolveDeadline, withStoredUnits } from '../core/time.ts';
import { encode } from '../database/codec.ts';
import {
  type Environment,
  EvaluationBudget,
  evaluationError,
  neutralLocale,
} from '../expressions/environment.ts';
import { isTemplate, type Template } from '../expressions/template.ts';
import { kindOf } from '../expressions/values.ts';
import { mapEntries } from '../forms/json.ts';
import type { WorkflowContext } from '../workflow/context.ts';

export const expressionRoots: readonly string[] = ['input', 'steps', 'run'];

/** The cost of taking a step, in the units of an `EvaluationBudget`. */
const stepWork = 8192;
const maxWorkPerRun = 256 * 1024 * 1024;

/** What the runs of one document share. */
export interface CompiledDocument {
  /** See `StoredDocument`. */
  format: number;
  /** Parses each text once. */
  template(source: string): Template;
  /** Whether nothing would notice that this task was rejected. */
  ignoresRejection(stepId: string): boolean;
}

/** Is told of a run's steps, within the run's turns. It must not throw. */
export interface Tracer {
  entered(stepId: string): void;
  /** `exit` is `next`, or the field of the jump that the step takes. A `complete` has none. */
  left(stepId: string, exit?: string): void;
  /** A fork fails too when its branch's error reaches it. */
  failed(stepId: string, error: unknown): void;
}

/** One run of a document: what its expressions see, and how much work it may still do before it has to wait. */
export class DocumentRun {
  readonly context: WorkflowContext;
  readonly document: CompiledDocument;
  readonly tracer: Tracer | undefined;
  /** By the id of a wait, how to reply to the signal that it took. A wait that has timed out has none. */
  readonly replies = new Map<string, (value: unknown) => void>();
  readonly #outputs: Record<string, unknown> = Object.create(null);
  readonly #budget = new EvaluationBudget();
  #spent = 0;

  constructor(context: WorkflowContext, document: CompiledDocument, tracer?: Tracer) {
    this.context = context;
    this.document = document;
    this.tracer = tracer;
  }

  /** Charges for the step, and sets the run's state if the step has one. */
  begin(step: { id: string; state?: string }): void {
    this.tracer?.entered(step.id);
    atField(step, 'without a wait before it', () => {
      // A replay repeats all of a run's work at once, so the total is limited too.
      if (this.#spent > maxWorkPerRun)
        throw evaluationError('This run has done more work than a document may do in all');
      this.#budget.spend(stepWork);
    });
    const state = atField(step, 'state', () => step.state !== undefined && this.text(step.state));
    if (state) this.context.setState(state);
  }

  /** A step calls this after it has really waited. Other runs have had their turn, so the budget starts again. */
  markWaited(): void {
    this.#spent += this.#budget.reset();
  }

  record(stepId: string, output: unknown, exit?: string): void {
    this.#outputs[stepId] = output;
    this.tracer?.left(stepId, exit);
  }

  text(source: string | Template): string {
    return (typeof source === 'string' ? this.document.template(source) : source).text(this.#environment());
  }

  condition(source: string): boolean {
    return this.document.template(source).condition(this.#environment());
  }

  /** Fills in each template in `written`. The result is within the limits of a payload. */
  evaluate(written: unknown): unknown {
    const value = this.#fill(written);
    this.#budget.spend(encode(value, 'The value').length);
    return value;
  }

  deadline(written: unknown): Date {
    return new Date(resolveDeadline(this.#fillDeadline(written), this.context.now().getTime(), 'The value'));
  }

  timeoutOf(step: { id: string; timeout?: unknown }): Date | undefined {
    if (step.timeout === undefined) return undefined;
    return atField(step, 'timeout', () => this.deadline(step.timeout));
  }

  /** The result of a step whose timeout has passed. `waited` is false if it had passed when the step began. */
  timedOut(
    step: { id: string; onTimeout?: string },
    waited: boolean,
  ): { output: unknown; jump: string; via: string } {
    if (waited) this.markWaited();
    if (step.onTimeout !== undefined)
      return { output: { timedOut: true }, jump: step.onTimeout, via: 'onTimeout' };
    throw new BatonflowError('wait_timeout', `Step "${step.id}" timed out.`);
  }

  /** Only validates the deadline, since the tenant's calendar resolves it later. */
  calendarDeadline(written: unknown): Deadline {
    const deadline = this.#fillDeadline(written);
    checkDeadline(deadline, 'The value');
    return deadline;
  }

  /** A missing value is refused: it must not be taken for "no deadline". */
  #fillDeadline(written: unknown): Deadline {
    const value = this.#fill(written);
    if (!['text', 'a number', 'a date'].includes(kindOf(value)))
      throw new BatonflowError('invalid_duration', `It gave ${kindOf(value)}, not a duration or an instant.`);
    if (this.document.format === 1) return withStoredUnits(value as Deadline);
    requireUnit(value, 'The value');
    return value as Deadline;
  }

  #fill(written: unknown): unknown {
    if (isTemplate(written)) return this.document.template(written).value(this.#environment());
    if (typeof written !== 'object' || written === null) return written;
    if (Array.isArray(written)) return written.map((item) => this.#fill(item));
    return mapEntries(written, (field) => this.#fill(field));
  }

  #environment(): Environment {
    const { input, runId, tenant, startedBy } = this.context;
    const run = { id: runId, tenant, requester: personBehind(startedBy) };
    const values = { input, steps: this.#outputs, run };
    return { values, now: this.context.now(), budget: this.#budget, ...neutralLocale };
  }
}

/** A document cannot be fixed under an open run, so a value that does not fit fails the run. This adds where it was. */
export function atField<Value>(step: { id: string }, field: string, compute: () => Value): Value {
  try {
    return compute();
  } catch (error) {
    if (!(error instanceof BatonflowError)) throw error;
    const { code, message, issues } = error;
    throw new BatonflowError(code, `Step "${step.id}", ${field}: ${message}`, { issues });
  }
}
