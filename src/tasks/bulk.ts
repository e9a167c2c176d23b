import { z } from 'zod';
import { BatonflowError, type ErrorCode, type FieldIssue } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Logger } from '../core/logger.ts';
import { check } from '../core/validation.ts';

export type BulkResult<Result = undefined> = { taskId: string } & (
  | { ok: true; result: Result }
  | { ok: false; error: { code: ErrorCode; message: string; issues: FieldIssue[] } }
);

export function readBulk<Item>(item: z.ZodType<Item>, given: unknown): Item[] {
  return check(z.array(item).max(limits.maxPageSize), given, 'invalid_argument', 'The list of tasks');
}

/** One task's refusal stops no other. The results are in the order given. */
export async function forEachTask<Item extends { taskId: string }, Result>(
  logger: Logger,
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<BulkResult<Result>[]> {
  const results: BulkResult<Result>[] = [];
  for (const item of items) {
    const { taskId } = item;
    try {
      results.push({ taskId, ok: true, result: await work(item) });
    } catch (err) {
      if (!(err instanceof BatonflowError)) logger.error({ err, taskId }, 'A bulk action failed for a task');
      const error =
        err instanceof BatonflowError
          ? err
          : new BatonflowError('internal_error', "It failed. The server's log says why.");
      results.push({
        taskId,
        ok: false,
        error: { code: error.code, message: error.message, issues: error.issues },
      });
    }
  }
  return results;
}
