import { z } from 'zod';
import { mapValues } from '../../core/collections.ts';
import { type HeaderMap, readHeaders } from '../../core/delivery.ts';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import { type AttemptOptions, attemptOptionsSchema } from '../../core/retry-policy.ts';
import { withStoredUnits } from '../../core/time.ts';
import { idSchema } from '../../core/validation.ts';
import { hasExpression } from '../../expressions/template.ts';
import { textOf } from '../../expressions/values.ts';
import { objectOf } from '../../forms/json.ts';
import { asDuration, checkTime, durationField } from '../../tasks/workflow/written.ts';
import { call, dispatch } from '../../workflow/actions.ts';
import type { WorkflowPlan } from '../../workflow/program.ts';
import type { DataPath, Problem } from '../../yaml/problems.ts';
import { atField, type DocumentRun } from '../document-run.ts';
import { checkNoExpression, fieldsWithNext, jumpField } from './fields.ts';
import { defineStepType, type Fields, type Step, type StepResult } from './step-type.ts';

const serviceFields = {
  ...fieldsWithNext,
  target: idSchema.describe('An operation, as service.operation.'),
  payload: z.unknown().optional(),
  headers: z.record(idSchema, z.string()).optional(),
  compensate: idSchema
    .optional()
    .describe('The operation that undoes the step if the run fails or is canceled.'),
  retry: z
    .strictObject({
      maxAttempts: z.int32().min(1).optional(),
      initialDelay: durationField.optional(),
      maxDelay: durationField.optional(),
    })
    .optional(),
  timeout: durationField.optional().describe('The limit on one attempt.'),
};

type ServiceStep = z.output<z.ZodObject<typeof serviceFields>> & { onError?: string };
type Send = (payload: unknown, options: { headers?: HeaderMap }) => Promise<unknown>;

const shared = {
  templateFields: ['payload', 'headers'],
  check: checkService,
  addToPlan(plan: WorkflowPlan, step: string, { type, target, compensate }: Fields): void {
    if (typeof target === 'string') plan.uses.push({ step, kind: type as 'call' | 'dispatch', target });
    if (typeof compensate === 'string') plan.uses.push({ step, kind: 'compensation', target: compensate });
  },
  run: runService,
};

/** Calls an operation, and waits for its result. */
export const callStep = defineStepType({
  schema: z.strictObject({
    type: z.literal('call'),
    ...serviceFields,
    onError: jumpField('when the last attempt has failed'),
    onExhausted: z
      .enum(['fail', 'stall'])
      .optional()
      .describe('What running out of attempts does. Unless set, onError takes it, or else the run stalls.'),
  }),
  ...shared,
  isInstant: () => false,
  toAction: (step) => call(step.target, { ...actionOptionsOf(step), onExhausted: step.onExhausted }),
});

/** Sends a message to an operation, and goes on at once. */
export const dispatchStep = defineStepType({
  schema: z.strictObject({ type: z.literal('dispatch'), ...serviceFields }),
  ...shared,
  isInstant: () => true,
  toAction: (step) => dispatch(step.target, actionOptionsOf(step)),
});

function* checkService(fields: Fields): Generator<Problem> {
  yield* checkNoExpression(fields, 'target', 'compensate');
  yield* checkHeaders(objectOf(fields.headers));
  const { initialDelay, maxDelay } = objectOf(fields.retry);
  const withoutUnit = [
    ...checkTime(initialDelay, ['retry', 'initialDelay']),
    ...checkTime(maxDelay, ['retry', 'maxDelay']),
    ...checkTime(fields.timeout, ['timeout']),
  ];
  if (withoutUnit.length > 0) return yield* withoutUnit;
  const { error } = attemptOptionsSchema.safeParse({
    retry: { initialDelay: asDuration(initialDelay), maxDelay: asDuration(maxDelay) },
    timeout: asDuration(fields.timeout),
  });
  for (const { path, message } of error?.issues ?? []) yield { path: path as DataPath, message };
}

/** The value of an expression is checked when it runs. */
function* checkHeaders(headers: Fields): Generator<Problem> {
  const literal = (value: unknown): string =>
    typeof value === 'string' && !hasExpression(value) ? value : '';
  try {
    readHeaders(mapValues(headers, literal));
  } catch (error) {
    if (!(error instanceof BatonflowError)) throw error;
    yield* error.issues.map(({ path, message }) => ({ path: ['headers', path], message }));
  }
}

function actionOptionsOf(step: ServiceStep): AttemptOptions & { compensate?: string } {
  const { compensate, retry, timeout } = step;
  return {
    retry: retry && {
      ...retry,
      initialDelay: withStoredUnits(retry.initialDelay),
      maxDelay: withStoredUnits(retry.maxDelay),
    },
    timeout: withStoredUnits(timeout),
    ...(compensate !== undefined && { compensate }),
  };
}

async function runService(step: ServiceStep & Step, run: DocumentRun): Promise<StepResult> {
  const payload = atField(step, 'payload', () => run.evaluate(step.payload));
  const headers = atField(step, 'headers', () => step.headers && fillHeaders(step.headers, run));
  const send = Reflect.get(run.context.actions, step.id) as Send;
  try {
    return { output: await send(payload, { headers }) };
  } catch (error) {
    if (step.onError === undefined || !hasCode(error, 'action_failed')) throw error;
    const { name, message, code } = Object(error.cause) as Fields;
    return { output: { error: { name, message, code } }, jump: step.onError, via: 'onError' };
  } finally {
    if (step.type === 'call') run.markWaited();
  }
}

/** A number becomes text, and a missing value is refused. */
function fillHeaders(headers: Fields, run: DocumentRun): HeaderMap | undefined {
  const fill = (written: unknown): unknown => {
    const value = run.evaluate(written);
    return value === undefined || value === null ? value : textOf(value);
  };
  return readHeaders(mapValues(headers, fill));
}
