import { z } from 'zod';
import { BatonflowError } from './errors.ts';
import { limits } from './limits.ts';
import { check } from './validation.ts';

export interface PageOptions {
  /** 200 at most. By default 50 for a list and 200 for a history. */
  limit?: number;
  /** The `nextCursor` of the page before. */
  cursor?: string | null;
}

export interface Page<Item> {
  items: Item[];
  /** Null on the last page. Any other may have fewer items than `limit`, or none. */
  nextCursor: string | null;
}

export const pageFields = {
  limit: z.int().min(1).max(limits.maxPageSize).default(50),
  cursor: z.string().max(1000).nullish(),
};

/** A filter that takes one value or several, read as a list. */
export function oneOrMany<Value>(value: z.ZodType<Value>): z.ZodType<Value[], unknown> {
  return z.preprocess((given) => (Array.isArray(given) ? given : [given]), z.array(value).min(1));
}

/** A page ends with the item that takes it past this size. */
export const maxPageBytes: number = 4 * 1024 * 1024;

/** Unless `hasMore` is given, `items` was read with a limit one higher, which tells whether another page follows. */
export function toPage<Item>(
  items: Item[],
  limit: number,
  sortKeyOf: (item: Item) => unknown,
  hasMore: boolean = items.length > limit,
): Page<Item> {
  const shown = items.slice(0, limit);
  return { items: shown, nextCursor: hasMore ? toCursor(sortKeyOf(shown.at(-1) as Item)) : null };
}

export function toCursor(sortKey: unknown): string {
  return Buffer.from(JSON.stringify(sortKey)).toString('base64url');
}

export function readCursor<SortKey>(
  cursor: string | null | undefined,
  schema: z.ZodType<SortKey>,
): SortKey | undefined {
  if (!cursor) return undefined;
  try {
    return schema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  } catch {
    throw new BatonflowError('invalid_argument', 'The cursor is not a nextCursor that this list returned.');
  }
}

const historyPageSchema = z.strictObject({
  ...pageFields,
  limit: pageFields.limit.default(limits.maxPageSize),
});

/** For a history, which has no filter and is mostly read whole. */
export function readPageOptions(options: PageOptions): z.output<typeof historyPageSchema> {
  return check(historyPageSchema, options, 'invalid_argument', 'The page');
}

/** Yields every row, asking for the page after the last row until a page is empty. */
export async function* allRows<Row>(pageAfter: (last?: Row) => Promise<Row[]>): AsyncGenerator<Row> {
  for (let page = await pageAfter(); page.length > 0; page = await pageAfter(page.at(-1))) yield* page;
}
