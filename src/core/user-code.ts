import type { StandardSchemaV1 } from '@standard-schema/spec';
import { withTimeout } from './async.ts';
import { BatonflowError, type ErrorCode } from './errors.ts';
import { timeBudgets } from './limits.ts';
import { schemaError } from './validation.ts';

// Waiting for code that users wrote, which may never answer.

/** Rejects with `too_slow` if `work` has not settled after `ms`. `who` starts the error's sentence. */
export function withinBudget<Result>(ms: number, work: Promise<Result>, who: string): Promise<Result> {
  return withTimeout(ms, work, () =>
    Promise.reject(new BatonflowError('too_slow', `${who} gave no answer within ${ms} ms.`)),
  );
}

/** Checks a value against a user's schema, if there is one, and returns the schema's output. */
export async function validate(
  schema: StandardSchemaV1 | undefined,
  value: unknown,
  code: ErrorCode,
  subject: string,
): Promise<unknown> {
  if (!schema) return value;
  const outcome = schema['~standard'].validate(value);
  const parsed =
    'then' in outcome ? await withinBudget(timeBudgets.schemaMs, outcome, `${subject}: its schema`) : outcome;
  if (parsed.issues) throw schemaError(code, subject, parsed.issues);
  return parsed.value;
}
