import { createHash } from 'node:crypto';
import { BatonflowError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { Batcher } from '../../database/batching/batcher.ts';
import type { Database } from '../../database/database.ts';
import type { Vault } from '../../database/encryption/vault.ts';
import { type Queryable, rowsOf, sql, type Transaction, type Tx } from '../../database/sql.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import { keyOf, type NewRun, type Receipt, runKeyFields } from '../run.ts';
import { insertRunTexts } from './run-texts.ts';
import { insertReadyRuns, readRuns } from './runs-table.ts';

/** What tells whether a start repeats or conflicts with an earlier one. */
export type StartKeys = Pick<NewRun, 'tenant' | 'runId' | 'workflowId' | 'idempotency' | 'key'>;

/** The run that holds a start's idempotency key: the start's own, unless it is a repeat. */
interface KeyOwner {
  runId: string;
  /** Encrypted. */
  inputDigest?: string;
}

export type RecordStart = (start: NewRun, tx?: Tx) => Promise<Receipt>;

/** Records starts as runs with an empty history: in batches, or in the caller's transaction. */
export function createStartWriter(database: Database, wakeups: Wakeups): RecordStart {
  const batcher = new Batcher<NewRun, KeyOwner | undefined>({
    contention: database.contention,
    keyOf: (start) => database.batchKey(start),
    // An insert waits for any open transaction that has used one of its keys.
    subjectOf: ({ workflowId, key, idempotency, runId }) =>
      `${workflowId} ${key ?? idempotency?.key ?? runId}`,
    bytesOf: ({ input }) => input.length,
    flush: (starts) => database.batchTransaction((tx) => insertStarts(tx, wakeups, starts), 'brief'),
  });

  return async (start, tx) => {
    const owner = tx
      ? (await database.join(tx, (joined) => insertStarts(joined, wakeups, [start])))[0]
      : await batcher.submit(start);
    if (!owner) {
      throw new BatonflowError(
        'key_in_use',
        `Workflow "${start.workflowId}" already has an open run with the key ${JSON.stringify(start.key)}.`,
      );
    }
    const duplicate = owner.runId !== start.runId;
    if (!duplicate || hasSameInput(database.vault, start, owner)) return { runId: owner.runId, duplicate };
    throw new BatonflowError(
      'idempotency_conflict',
      `The idempotency key ${JSON.stringify(start.idempotency?.key)} has already started workflow ` +
        `"${start.workflowId}" with a different input. Repeat that input, or use a new key.`,
    );
  };
}

/** Returns undefined for a start whose business key is in use. */
async function insertStarts(
  tx: Transaction,
  wakeups: Wakeups,
  starts: NewRun[],
): Promise<(KeyOwner | undefined)[]> {
  const rows = await tx.query<{ run_id: string }>(insertReadyRuns(tx.vault, starts));
  const inserted = new Set(rows.map((row) => row.run_id));
  const texts = insertRunTexts(starts.filter(({ runId }) => inserted.has(runId)));
  if (texts) await tx.query(texts);
  tx.afterCommit(() => {
    wakeups.announce('runs-ready');
    for (const { tenant } of starts) wakeups.announce(`changed:${tenant}`);
  });
  const skipped = starts.filter((start) => !inserted.has(start.runId));
  if (skipped.length === 0) return starts;
  const owners = await readKeyOwners(tx, skipped);
  // A start conflicts with itself if the fast path committed it and the reply was lost.
  const stored = await readRuns(tx, skipped, sql`r.status`);
  return starts.map((start) =>
    inserted.has(start.runId) || stored.has(keyOf(start)) ? start : owners.get(start.runId),
  );
}

/** The id of the run that was started with the same idempotency key and input. */
export async function findRepeated(db: Queryable, start: StartKeys): Promise<string | undefined> {
  const owner = (await readKeyOwners(db, [start])).get(start.runId);
  return owner && hasSameInput(db.vault, start, owner) ? owner.runId : undefined;
}

/** The runs that hold these starts' idempotency keys, by the id of each start. */
async function readKeyOwners(db: Queryable, starts: readonly StartKeys[]): Promise<Map<string, KeyOwner>> {
  const rows = await db.query<KeyOwner & { repeat: string }>(sql`
    select n.run_id as repeat, r.run_id as "runId", r.input_digest as "inputDigest"
      from batonflow.runs r, ${rowsOf<StartKeys>('n', starts, {
        ...runKeyFields,
        workflow_id: ['text', (start) => start.workflowId],
        idempotency_key: ['text', (start) => start.idempotency?.key],
      })}
     where r.tenant = n.tenant and r.workflow_id = n.workflow_id and r.idempotency_key = n.idempotency_key
           ${db.onShard('r', starts)}`);
  return new Map(rows.map((row) => [row.repeat, row]));
}

function hasSameInput(vault: Vault, start: StartKeys, { inputDigest }: KeyOwner): boolean {
  return inputDigest !== undefined && vault.decrypt(inputDigest) === start.idempotency?.inputDigest;
}

/** Above the input's own limit, since a schema may drop a part of the input. */
const maxDigestedLength = 4 * limits.maxPayloadBytes;

/** Hashes the input as sent, since a schema may fill in defaults that differ each time. The order of keys does not count. */
export function digestOf(input: unknown): string {
  let length = 0;
  const bounded = (_key: string, value: unknown): unknown => {
    length += typeof value === 'string' ? value.length : 1;
    if (length <= maxDigestedLength) return canonical(value);
    throw new BatonflowError(
      'payload_too_large',
      `The input is larger than ${limits.maxPayloadBytes} bytes as JSON. Store it elsewhere and pass a reference.`,
    );
  };
  try {
    return createHash('sha256')
      .update(JSON.stringify([input], bounded))
      .digest('base64url');
  } catch (cause) {
    if (cause instanceof BatonflowError) throw cause;
    throw new BatonflowError(
      'unstorable_value',
      'The input cannot be compared with a repeat: it contains itself, or is nested too deeply.',
      { cause },
    );
  }
}

function canonical(value: unknown): unknown {
  if (typeof value === 'bigint') return { bigint: String(value) };
  if (value instanceof Map || value instanceof Set) return [...value];
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
