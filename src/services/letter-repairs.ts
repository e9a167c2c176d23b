import { z } from 'zod';
import { type ItemError, toItemError } from '../core/bulk.ts';
import { limits } from '../core/limits.ts';
import type { Logger } from '../core/logger.ts';
import { type PageOptions, readPageOptions, toCursor } from '../core/paging.ts';
import { check, idSchema } from '../core/validation.ts';
import {
  type DeadLetterConditions,
  findDeadLetters,
  type LetterScope,
  letterConditionsSchema,
} from '../runs/views/dead-letters.ts';

// Retries or discards many dead letters, each in a transaction of its own.

export const letterRepairs = ['retry', 'discard'] as const;
export type LetterRepair = (typeof letterRepairs)[number];

export type LetterResult = { entryId: string } & ({ ok: true } | { ok: false; error: ItemError });

export interface LetterSelection extends DeadLetterConditions {
  /** Required, so that a repeat touches neither a letter that has failed again nor one that a discard released. */
  deadBefore: Date | string;
}

export interface LetterRepairPage {
  results: LetterResult[];
  /** Null once every letter has been looked at. */
  nextCursor: string | null;
}

type RepairOne = (entryId: string) => Promise<void>;

export const entryIdsSchema = z.array(idSchema).max(limits.maxPageSize);

// An undefined value would drop its condition, and silently widen the set.
export const letterSelectionSchema = letterConditionsSchema
  .required({ deadBefore: true })
  .refine(
    (given) => !Object.values<unknown>(given).includes(undefined),
    'must not have a condition that is undefined',
  );

/** Returns a result for each letter, in order. One letter's failure does not stop the others. */
export async function repairEach(logger: Logger, given: unknown, repair: RepairOne): Promise<LetterResult[]> {
  const results: LetterResult[] = [];
  for (const entryId of new Set(
    check(entryIdsSchema, given, 'invalid_argument', 'The list of dead letters'),
  )) {
    try {
      await repair(entryId);
      results.push({ entryId, ok: true });
    } catch (thrown) {
      const error = toItemError(thrown, (err) =>
        logger.error({ err, entryId }, 'A bulk action failed for a dead letter'),
      );
      results.push({ entryId, ok: false, error });
    }
  }
  return results;
}

export async function repairMatching(
  { logger, ...scope }: LetterScope & { logger: Logger },
  given: LetterSelection,
  page: PageOptions,
  repair: RepairOne,
): Promise<LetterRepairPage> {
  const conditions = check(letterSelectionSchema, given, 'invalid_argument', 'The filter');
  const { found, stoppedAt } = await findDeadLetters(scope, conditions, readPageOptions(page));
  const entryIds = found.map(({ entryId }) => entryId);
  return {
    results: await repairEach(logger, entryIds, repair),
    nextCursor: stoppedAt === undefined ? null : toCursor(stoppedAt),
  };
}
