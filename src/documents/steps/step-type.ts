import type { z } from 'zod';
import type { Pace } from '../../core/async.ts';
import type { Form } from '../../forms/form.ts';
import type { Assignment } from '../../tasks/task.ts';
import type { Action } from '../../workflow/actions.ts';
import type { WorkflowPlan } from '../../workflow/program.ts';
import type { DataPath, Problem } from '../../yaml/problems.ts';
import type { DocumentRun } from '../document-run.ts';

/** What every step has, once its document has been checked. */
export interface Step {
  type: string;
  id: string;
  label?: string;
  state?: string;
  next?: string;
}

/** An object as it was written. The checks read these, so that one malformed step hides no other problem. */
export type Fields = Record<string, unknown>;

export interface RawStep {
  path: DataPath;
  id: string | undefined;
  fields: Fields;
}

export interface StepResult {
  /** Becomes `steps.<id>` in expressions. */
  output?: unknown;
  /** The id of the step to go to, in place of `next` or the following step. */
  jump?: string;
  /** The field that `jump` comes from, for a run's diagram. */
  via?: string;
}

/** What the steps of a document are checked against, in the scope that publishes it. */
export interface StepCheckDependencies {
  canEncrypt: boolean;
  /** The look-ups that an inline form may name. */
  lookups?: readonly string[];
  pace: Pace;
  /** Those of the types that have a definition. */
  knownTaskTypes(wanted: string[]): Promise<string[]>;
  /** A sentence that lists the valid types. */
  describeTaskTypes(): Promise<string>;
  /** Why the scope may not use a type that has a definition. */
  whyClosed?(taskType: string): string | undefined;
  /** The form that a new task of the type would get, if there is one. */
  formOfType(taskType: string): Promise<Form | undefined>;
  hasPolicy(name: string): Promise<boolean>;
  /** Why work given to this role or user would reach no one. */
  whyUnknown(list: keyof Assignment, name: string): Promise<string | undefined>;
}

/** All that Batonflow knows about one type of step. `step-types.ts` says how to add one. */
export interface StepType<Schema extends z.ZodObject = z.ZodObject> {
  /** A strict object with a literal `type`. It must change no value, since a document is stored as it was written. */
  schema: Schema;
  /** The fields, besides `state`, in which `${...}` is an expression. Publishing parses these. */
  templateFields?: readonly string[];
  /** The rules that the schema cannot express. Paths start at the step, and `signals` are the document's. */
  check?(fields: Fields, signals: Fields): Iterable<Problem>;
  /** Each checks all the steps of this type against what is stored. Paths start at the document. */
  referenceChecks?: ((steps: readonly RawStep[], deps: StepCheckDependencies) => Promise<Problem[]>)[];
  /** Adds the operations and task types that a worker must have for the step. */
  addToPlan?(plan: WorkflowPlan, stepId: string, fields: Fields): void;
  /**
   * True if a run can get past the step without waiting. Publishing refuses a loop that has only such steps.
   * For a fork, `branches` says the same of each branch.
   */
  isInstant(fields: Fields, branches: boolean[]): boolean;
  /** For a step that uses a service: the action that the workflow declares under the step's id. */
  toAction?(step: z.output<Schema>): Action;
  /**
   * Runs as workflow code, so it must be deterministic. Adding or removing an `await` changes the order in which
   * parallel branches take their steps, and then recorded runs no longer replay.
   */
  run(step: z.output<Schema>, run: DocumentRun): StepResult | Promise<StepResult>;
}

/** Types the `step` that the functions get from the schema. */
export function defineStepType<Schema extends z.ZodObject>(type: StepType<Schema>): StepType<Schema> {
  return type;
}
