import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { BatonflowError, listNames } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { truncateText } from '../core/text.ts';
import { type Duration, durationSchema, lacksUnit } from '../core/time.ts';
import { validate } from '../core/user-code.ts';
import {
  check,
  functionSchema,
  idSchema,
  isPlainObject,
  isStandardSchema,
  nameSchema,
  standardSchema,
} from '../core/validation.ts';
import { decode, type Encoded, encode } from '../database/codec.ts';
import { accessFields, type WorkflowAccess } from './access.ts';
import type { ActionDeclarations, SignalDeclarations, WorkflowContext } from './context.ts';

/** A `uiSchema` for the workflow's `input`, or a whole form, which is told apart by its `jsonSchema`. */
type InputForm = Readonly<Record<string, unknown>> | { readonly jsonSchema: object } | StandardSchemaV1;

/** A value that is null or undefined is left out. */
type GivenAttributes = Record<string, string | number | null | undefined>;

/** What the workflow will pass to `requestApproval`, as far as that decides who is asked. */
export interface ExpectedApproval {
  policy?: string;
  stages?: readonly unknown[];
  distinctApprovers?: boolean;
  contextData?: object;
}

export interface WorkflowOptions<Id, Given, Input, Signals, Actions, Result> extends WorkflowAccess {
  id: Id;
  /** Raise it when an edit changes the steps that open runs have taken. A run stays on its version. */
  version: number;
  /** What people see in place of the id. */
  title?: string;
  /** Names one run in lists, from its input. */
  runTitle?(input: Input): string;
  input?: StandardSchemaV1<Given, Input>;
  /** What a requester fills in. Every start is checked against it, and then against `input`. */
  inputForm?: InputForm;
  /** Up to 10 texts and numbers to find a run by. Like titles, they are not encrypted. */
  attributes?(input: Input): GivenAttributes;
  /** Shows a requester who will be asked: a policy's name, if its `contextData` is the input, or else a function. */
  approvalPolicy?: string | ((input: Input) => ExpectedApproval | undefined);
  /** How long a run may take in all. After that it fails with `run_deadline_passed`. */
  deadline?: Duration;
  /** Each signal's schema, or `true` for any payload. */
  signals?: Signals;
  actions?: Actions;
  run(context: WorkflowContext<Input, Signals, Actions>): Promise<Result>;
}

export interface Workflow<
  Id extends string = string,
  Given = never,
  Result = unknown,
  Signals extends SignalDeclarations = SignalDeclarations,
> extends Readonly<WorkflowAccess> {
  readonly id: Id;
  readonly version: number;
  readonly title?: string;
  readonly runTitle?: (input: unknown) => string;
  readonly input?: StandardSchemaV1;
  readonly inputForm?: InputForm;
  readonly attributes?: (input: unknown) => GivenAttributes;
  readonly approvalPolicy?: string | ((input: unknown) => ExpectedApproval | undefined);
  /** In milliseconds. */
  readonly deadline?: number;
  readonly signals: Signals;
  /** For each branch, the signals that are awaited in it. Known ahead for documents only. */
  readonly branchSignals?: Record<string, string[]>;
  readonly actions: ActionDeclarations;
  readonly run: (context: WorkflowContext) => unknown;
  /** Never set: it carries the types. */
  readonly signature?: (input: Given) => Result;
}

// biome-ignore lint/suspicious/noExplicitAny: only this lets an engine with typed workflows pass as a plain Engine
export type AnyWorkflow = any;

export const workflowSchema: z.ZodType<Workflow> = z.strictObject({
  id: nameSchema,
  version: z.int32().min(1),
  title: idSchema.optional(),
  ...accessFields,
  runTitle: functionSchema<(input: unknown) => string>().optional(),
  input: standardSchema.optional(),
  inputForm: z
    .custom<InputForm>(
      (given) => isPlainObject(given) || standardSchema.safeParse(given).success,
      'must be a uiSchema, or a form with a jsonSchema',
    )
    .optional(),
  attributes: functionSchema<(input: unknown) => GivenAttributes>().optional(),
  approvalPolicy: z
    .union(
      [idSchema, functionSchema<(input: unknown) => ExpectedApproval | undefined>()],
      "must be a policy's name, or a function",
    )
    .optional(),
  deadline: z
    .unknown()
    .refine((given) => !lacksUnit(given), 'is ambiguous without a unit. Write it as in "30 days"')
    .pipe(durationSchema)
    .optional(),
  signals: z
    .record(
      idSchema,
      z.custom<StandardSchemaV1 | true>(
        (signal) => signal === true || isStandardSchema(signal),
        'must be a Standard Schema, or true for any payload',
      ),
    )
    .default({}),
  actions: z
    .record(
      nameSchema,
      z.custom<ActionDeclarations[string]>(
        (action) => typeof action === 'function' || ['call', 'dispatch'].includes(Object(action).mode),
        'must be call(...), dispatch(...) or a function',
      ),
    )
    .default({}),
  run: functionSchema<Workflow['run']>(),
});

export function defineWorkflow<
  const Id extends string,
  Input = unknown,
  Given = Input,
  Signals extends SignalDeclarations = Record<never, never>,
  Actions extends ActionDeclarations = Record<never, never>,
  Result = unknown,
>(
  options: WorkflowOptions<Id, Given, Input, Signals, Actions, Result>,
): Workflow<Id, Given, Result, Signals> {
  const workflow = check(workflowSchema, options, 'invalid_configuration', `Workflow "${options?.id}"`);
  return workflow as Workflow<Id, Given, Result, Signals>;
}

// What a workflow accepts from outside. A process that lacks the workflow's code passes undefined for it.

/** Checks the input against the workflow's schema, if this process has it. */
export async function encodeInput(
  workflow: Workflow | undefined,
  id: string,
  input: unknown,
): Promise<Encoded> {
  const subject = `The input of workflow "${id}"`;
  return encode(await validate(workflow?.input, input, 'invalid_input', subject), subject);
}

/** A title is no reason to refuse a start, so one whose function throws is left out. */
export function titleOf(workflow: Workflow | undefined, input: Encoded): string | undefined {
  try {
    return workflow?.runTitle && truncateText(String(workflow.runTitle(decode(input))), limits.maxIdLength);
  } catch {
    return undefined;
  }
}

/** Checks the payload against the signal's schema, if this process has it. */
export async function encodeSignal(
  workflow: Workflow | undefined,
  name: string,
  payload: unknown,
): Promise<Encoded> {
  const schema = workflow?.signals[name];
  const subject = `The payload of signal "${name}"`;
  return encode(
    await validate(schema === true ? undefined : schema, payload, 'invalid_payload', subject),
    subject,
  );
}

export function undeclaredSignal(
  workflow: { id: string; version: number },
  name: string,
  declared: readonly string[],
  branch?: string,
): BatonflowError {
  const place = branch === undefined ? '' : ` in a branch "${branch}"`;
  return new BatonflowError(
    'signal_not_declared',
    `${describeWorkflow(workflow)} has no signal "${name}"${place}. It declares: ${listNames(declared)}.`,
  );
}

export function describeWorkflow({ id, version }: { id: string; version: number }): string {
  return `Workflow "${id}" v${version}`;
}
