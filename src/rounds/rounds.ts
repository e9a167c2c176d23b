import { isDeepStrictEqual } from 'node:util';
import { formatPath } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import { decode, type Encoded, encodeOwn } from '../database/codec.ts';
import { type Queryable, sql } from '../database/sql.ts';
import type { Labels } from '../lookups/lookup.ts';
import type { RunKey } from '../runs/run.ts';

/** One version of a request: as it was first sent, or as an amendment left it. */
export interface Round {
  /** Counts from 1. */
  round: number;
  input: unknown;
  reason: string | null;
  actor: Actor;
  at: Date;
  /** Since the round before it. */
  changes: InputChange[];
  /** With an `inputForm`: the values as the form had them, before `input` changed any, and the labels of look-ups. */
  entered?: { data: unknown; labels: Labels };
}

/** A value that was added has no `before`, and one that was removed has no `after`. */
export interface InputChange {
  /** As in the issues of an error. Empty for the whole input. */
  path: string;
  before?: unknown;
  after?: unknown;
}

/** What tells a repeated amendment from another one. */
export interface AmendmentKey {
  key: string;
  inputDigest: string;
}

export const maxRounds = 20;
/** Beyond this, a value is listed as changed as a whole. */
const maxChanges = 200;

interface RoundRow extends Pick<Round, 'round' | 'actor'> {
  input: string;
  reason: string | null;
  at: number;
}

/** The oldest first, and none for a run that was never amended. */
export async function readRounds(db: Queryable, { tenant, runId }: RunKey): Promise<Round[]> {
  const rows = await db.query<RoundRow>(sql`
    select round, input, reason, actor::json, created_at as at from batonflow.run_rounds
     where tenant = ${tenant} and run_id = ${runId}
     order by round`);
  const read = <Value>(stored: string): Value => decode<Value>(db.vault.decrypt<Encoded>(stored));
  const inputs = rows.map(({ input }) => read(input));
  return rows.map(({ round, reason, actor, at }, index) => ({
    round,
    input: inputs[index],
    reason: reason === null ? null : read<string>(reason),
    actor,
    at: new Date(at),
    changes: index === 0 ? [] : changesBetween(inputs[index - 1], inputs[index], []),
  }));
}

export function changesBetween(before: unknown, after: unknown, path: (string | number)[]): InputChange[] {
  if (isDeepStrictEqual(before, after)) return [];
  const parts = partsOf(before, after)?.flatMap(([key, was, is]) => changesBetween(was, is, [...path, key]));
  return parts && parts.length <= maxChanges ? parts : [{ path: formatPath(path), before, after }];
}

type Part = [key: string | number, before: unknown, after: unknown];

function partsOf(before: unknown, after: unknown): Part[] | undefined {
  if (Array.isArray(before) && Array.isArray(after)) return rowsOfLists(before, after);
  if (!isRecord(before) || !isRecord(after)) return undefined;
  const [was, is] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...is.keys(), ...was.keys()])].map((key) => [key, was.get(key), is.get(key)]);
}

/** Sets aside the rows that both lists end with, so that removing one does not read as a change to all that follow. */
function rowsOfLists(before: readonly unknown[], after: readonly unknown[]): Part[] {
  let kept = 0;
  const shortest = Math.min(before.length, after.length);
  while (kept < shortest && isDeepStrictEqual(before.at(-1 - kept), after.at(-1 - kept))) kept++;
  const [was, is] = [before.slice(0, before.length - kept), after.slice(0, after.length - kept)];
  return Array.from({ length: Math.max(was.length, is.length) }, (_, index) => [
    index,
    was[index],
    is[index],
  ]);
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** The round that an amendment with this key has made. */
export async function findRoundByKey(
  db: Queryable,
  { tenant, runId }: RunKey,
  key: string,
): Promise<{ round: number; inputDigest: string } | undefined> {
  const [found] = await db.query<{ round: number; digest: string }>(sql`
    select round, input_digest as digest from batonflow.run_rounds
     where tenant = ${tenant} and run_id = ${runId} and idempotency_key = ${key}`);
  return found && { round: found.round, inputDigest: db.vault.decrypt(found.digest) };
}

interface NewRound extends Pick<Round, 'round' | 'actor'> {
  input: Encoded;
  reason: string | undefined;
  idempotency: AmendmentKey | undefined;
}

/** Stores the round, and gives the run its input. `tx` has locked the run. */
export async function addRound(
  tx: Queryable,
  { tenant, runId }: RunKey,
  { round, input, reason, actor, idempotency }: NewRound,
): Promise<void> {
  const { vault } = tx;
  if (round === 2)
    await tx.query(sql`
      insert into batonflow.run_rounds (tenant, run_id, round, input, actor, created_at)
      select tenant, run_id, 1, input, actor, created_at from batonflow.runs
       where tenant = ${tenant} and run_id = ${runId}`);
  await tx.query(sql`
    insert into batonflow.run_rounds (tenant, run_id, round, input, reason, actor, idempotency_key, input_digest, created_at)
    values (${tenant}, ${runId}, ${round}, ${vault.encrypt(input)},
            ${vault.encryptOptional(reason === undefined ? undefined : encodeOwn(reason))}, ${JSON.stringify(actor)},
            ${idempotency?.key}, ${vault.encryptOptional(idempotency?.inputDigest)}, batonflow.now_v2())`);
  await tx.query(sql`
    update batonflow.runs set round = ${round}, input = ${vault.encrypt(input)}, outcome = null
     where tenant = ${tenant} and run_id = ${runId}`);
}
