import { z } from 'zod';
import { type ErrorRecord, toErrorRecord } from '../../core/error-record.ts';
import { BatonflowError } from '../../core/errors.ts';
import { paced } from '../../core/pacer.ts';
import { type Page, type PageOptions, pageFields, readCursor, toCursor } from '../../core/paging.ts';
import { foldText, ungroupedNumbersIn } from '../../core/text.ts';
import { check, idSchema } from '../../core/validation.ts';
import { readClock } from '../../database/clock.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import { orUndecryptable, type Vault } from '../../database/encryption/vault.ts';
import { readPage } from '../../database/pages.ts';
import { join, type Sql, sql } from '../../database/sql.ts';
import type { DeadLetter } from '../../outbox/dead-letters.ts';
import { instantSchema, searchSchema } from './conditions.ts';
import type { Scope } from './ranges.ts';
import type { FindRequesters, NamedBy } from './search.ts';
import { workflowTitleIn } from './workflow-title.ts';

// Finds dead letters with their requests. An error may be encrypted, so no index or statement can search it: letters
// are read without their payloads, a bounded number for each call, and compared here.

/** A dead letter must meet every condition that is given. */
export interface DeadLetterConditions {
  runId?: string;
  target?: string;
  /** That of its run. */
  workflow?: string;
  /** Words that must all occur in its error's name, code or message, or in those of a cause. */
  error?: string;
  /** Words that must all occur in its target, its error, or its request's title, key, workflow or requester. */
  search?: string;
  /** It failed for good at this instant or later. As text, it needs its offset. */
  deadFrom?: Date | string;
  deadBefore?: Date | string;
}

export interface DeadLetterFilter extends DeadLetterConditions, PageOptions {}

export interface DeadLetterCount {
  total: number;
  /** The count stopped early, and there may be more. */
  capped: boolean;
  /** How many runs those letters belong to. */
  runs: number;
  /** The most frequent first. */
  targets: { target: string; count: number }[];
  /** Pass it to `repair`, which then leaves out whatever has failed since the count. */
  deadBefore: Date;
}

export const letterConditionsSchema = z
  .strictObject({
    runId: z.guid(),
    target: z
      .string()
      .min(1)
      .max(1000)
      .refine((text) => !text.includes('\0'), 'must not hold a NUL character'),
    workflow: idSchema,
    error: searchSchema,
    search: searchSchema,
    deadFrom: instantSchema,
    deadBefore: instantSchema,
  })
  .partial();

export const letterFilterSchema = letterConditionsSchema.extend(pageFields);

type Conditions = z.output<typeof letterConditionsSchema>;

export interface LetterScope extends Scope {
  findRequesters: FindRequesters;
}

const lettersPerRead = 500;
const maxReads = 10;

type Found = Pick<DeadLetter, 'entryId' | 'runId' | 'target' | 'request'>;
type Candidate = Found & { deadAt: number; error: string | null };

/** In the order of their ids. With `stoppedAt`, there may be more after that id. */
export async function findDeadLetters(
  { db, tenant, findRequesters }: LetterScope,
  conditions: Conditions,
  { limit, cursor }: { limit: number; cursor?: string | null },
): Promise<{ found: Found[]; stoppedAt?: string }> {
  const { runId, ...compared } = conditions;
  const isFiltered = Object.values(compared).some((value) => value !== undefined);
  const error =
    conditions.error === undefined && conditions.search === undefined ? sql`null::text` : sql`o.last_error`;
  const meets = matcherOf(db.vault, conditions, await findRequesters(tenant, conditions.search));
  const found: Found[] = [];
  let after = readCursor(cursor, idSchema);
  for (let reads = 0; reads < maxReads; reads++) {
    const range = [
      sql`o.tenant = ${tenant} and o.dead_at is not null`,
      // "is true" keeps the index of all the tenant's letters from a statement about one run's.
      runId === undefined ? sql`o.kind <> 'call'` : sql`o.run_id = ${runId} and (o.kind <> 'call') is true`,
      after !== undefined && sql`o.entry_id > ${after}`,
    ];
    const { rows, hasMore } = await readPage<Candidate>(db, {
      rows: sql`
        select o.entry_id as "entryId", o.run_id as "runId", o.target, o.dead_at as "deadAt", ${error} as error,
               ${requestOf(tenant)} as request, coalesce(octet_length(${error}), 0) as bytes
          from batonflow.outbox o
         where ${join(range, ' and ')}`,
      order: sql`order by "entryId"`,
      limit: isFiltered ? lettersPerRead : Math.min(limit, lettersPerRead),
    });
    found.push(...(isFiltered ? await paced(db.fallbacks, tenant, () => rows.filter(meets)) : rows));
    if (found.length > limit || (found.length === limit && hasMore))
      return { found: found.slice(0, limit), stoppedAt: found[limit - 1]?.entryId };
    if (!hasMore) return { found };
    after = rows.at(-1)?.entryId;
  }
  db.fallbacks.count('list_cut_short');
  return { found, stoppedAt: after };
}

function requestOf(tenant: string): Sql {
  return sql`(
    select json_build_object('title', r.title, 'key', r.key, 'workflow', r.workflow_id,
             'workflowTitle', ${workflowTitleIn(sql`${tenant}`)}, 'startedBy', r.actor::json)
      from batonflow.runs r where r.tenant = ${tenant} and r.run_id = o.run_id)`;
}

function matcherOf(vault: Vault, conditions: Conditions, namedBy: NamedBy): (letter: Candidate) => boolean {
  const { target, workflow, deadFrom, deadBefore } = conditions;
  const wordsOf = (text = ''): { folded: string; people: readonly string[] }[] =>
    text
      .split(/\s+/)
      .filter(Boolean)
      .map((word) => ({ folded: foldText(word), people: [word, word.toLowerCase(), ...namedBy(word)] }));
  const [inError, anywhere] = [wordsOf(conditions.error), wordsOf(conditions.search)];
  return ({ request, ...letter }) => {
    if (target !== undefined && letter.target !== target) return false;
    if (workflow !== undefined && request?.workflow !== workflow) return false;
    if (deadFrom !== undefined && letter.deadAt < Date.parse(deadFrom)) return false;
    if (deadBefore !== undefined && letter.deadAt >= Date.parse(deadBefore)) return false;
    if (letter.error === null) return true;
    const error = foldText(textOf(errorOf(vault, letter.error)));
    const names = [
      letter.target,
      request?.title,
      request?.key,
      request?.workflow,
      request?.workflowTitle,
    ].join(' ');
    const text = foldText([names, ...ungroupedNumbersIn(names)].join(' '));
    const requester = request?.startedBy.userId ?? request?.startedBy.onBehalfOf ?? '';
    return (
      inError.every(({ folded }) => error.includes(folded)) &&
      anywhere.every(
        ({ folded, people }) => text.includes(folded) || error.includes(folded) || people.includes(requester),
      )
    );
  };
}

function textOf({ name, code, message, cause }: ErrorRecord): string {
  return [name, code, message, cause && textOf(cause)].join(' ');
}

function errorOf(vault: Vault, stored: string): ErrorRecord {
  const error = orUndecryptable(() => decode<ErrorRecord>(vault.decrypt<Encoded>(stored)));
  return error instanceof BatonflowError ? toErrorRecord(error) : error;
}

type Row = Pick<DeadLetter, 'entryId' | 'runId' | 'target' | 'attempts'> & {
  payload: string;
  error: string;
  deadAt: number;
};

/** A page stops short of `limit` where payloads are large, or where many letters do not match. */
export async function listDeadLetters(
  scope: LetterScope,
  given: DeadLetterFilter,
): Promise<Page<DeadLetter>> {
  const { db, tenant } = scope;
  const { limit, cursor, ...conditions } = check(letterFilterSchema, given, 'invalid_argument', 'The filter');
  const { found, stoppedAt } = await findDeadLetters(scope, conditions, { limit, cursor });
  const requests = new Map(found.map(({ entryId, request }) => [entryId, request]));
  const { rows, hasMore } =
    found.length === 0
      ? { rows: [], hasMore: false }
      : await readPage<Row>(db, {
          rows: sql`
            select entry_id as "entryId", run_id as "runId", target, payload, attempts, last_error as error,
                   dead_at as "deadAt", octet_length(payload) + coalesce(octet_length(last_error), 0) as bytes
              from batonflow.outbox
             where tenant = ${tenant} and entry_id = any(${[...requests.keys()]}::text[]) and dead_at is not null`,
          order: sql`order by "entryId"`,
          limit,
        });
  const items = rows.map((row) => ({
    ...row,
    ...contentOf(db.vault, row),
    deadAt: new Date(row.deadAt),
    request: requests.get(row.entryId) ?? null,
  }));
  const last = hasMore ? rows.at(-1)?.entryId : stoppedAt;
  return { items, nextCursor: last === undefined ? null : toCursor(last) };
}

/** A letter that cannot be decrypted is listed with that as its error, so that it hides no other. */
function contentOf(vault: Vault, { payload, error }: Row): Pick<DeadLetter, 'payload' | 'error'> {
  const content = orUndecryptable(() => ({
    payload: decode(vault.decrypt<Encoded>(payload)),
    error: decode<ErrorRecord>(vault.decrypt<Encoded>(error)),
  }));
  return content instanceof BatonflowError ? { payload: undefined, error: toErrorRecord(content) } : content;
}

export async function countDeadLetters(
  scope: LetterScope,
  given: DeadLetterConditions,
): Promise<DeadLetterCount> {
  const conditions = check(letterConditionsSchema, given, 'invalid_argument', 'The filter');
  const afterNow = (await readClock(scope.db)) + 1;
  const deadBefore = new Date(
    Math.min(afterNow, conditions.deadBefore ? Date.parse(conditions.deadBefore) : afterNow),
  );
  const { found, stoppedAt } = await findDeadLetters(
    scope,
    { ...conditions, deadBefore: deadBefore.toISOString() },
    { limit: lettersPerRead * maxReads },
  );
  const counts = new Map<string, number>();
  for (const { target } of found) counts.set(target, (counts.get(target) ?? 0) + 1);
  return {
    total: found.length,
    capped: stoppedAt !== undefined,
    runs: new Set(found.flatMap(({ runId, request }) => (request ? [runId] : []))).size,
    targets: Array.from(counts, ([target, count]) => ({ target, count })).sort((a, b) => b.count - a.count),
    deadBefore,
  };
}
