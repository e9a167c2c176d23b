import { z } from 'zod';
import { instantTextSchema } from '../../core/instant.ts';
import { type Page, type PageOptions, pageFields, readCursor } from '../../core/paging.ts';
import { check } from '../../core/validation.ts';
import type { Queryable } from '../../database/types.ts';
import type { FormRegistry } from '../../forms/registry/registry.ts';
import type { Standing } from '../../people/people.ts';
import { type EntryConditions, entryFields, selecting } from './filter.ts';
import { readTrail, type TrailEntry } from './trail.ts';

export interface ActivityFilter extends EntryConditions, PageOptions {}

export type ActivityEntry = Omit<TrailEntry, 'runId'>;

const filterSchema = z.strictObject({ ...pageFields, ...entryFields });
const positionSchema = z.tuple([instantTextSchema, z.guid(), z.int32()]);

export async function listActivity(
  db: Queryable,
  forms: FormRegistry,
  caller: Standing,
  given: ActivityFilter,
): Promise<Page<ActivityEntry>> {
  const { limit, cursor, ...filter } = check(filterSchema, given, 'invalid_argument', 'The filter');
  const after = readCursor(cursor, positionSchema);
  const condition = await selecting(db, caller, filter);
  const { entries, next } = await readTrail(db, forms, caller, { condition, order: 'newest', after, limit });
  return {
    items: entries.map(({ runId: _, ...entry }) => entry),
    nextCursor: next ? Buffer.from(JSON.stringify(next)).toString('base64url') : null,
  };
}
