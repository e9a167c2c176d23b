import { createHash } from 'node:crypto';
import { BatonflowError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { Batcher } from '../../database/batching/batcher.ts';
import type { Database } from '../../database/database.ts';
import type { Vault } from '../../database/encryption/vault.ts';
import { type Queryable, rowsOf, sql, type Transaction, type Tx } from '../../database/sql.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import { putInLine } from '../concurrency/place.ts';
import { keyOf, type NewRun, type PreparedInput, type Receipt, type RunKey, runKeyFields } from '../run.ts';
import { attributeTextOf, indexAttributes } from './run-attributes.ts';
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

  const insert = async (start: NewRun, tx?: Tx): Promise<KeyOwner | undefined> => {
    const { keep } = start;
    const alone = async (own: Transaction): Promise<KeyOwner | undefined> => {
      const [owner] = await insertStarts(own, wakeups, [start]);
      if (owner?.runId === start.runId) await keep?.(own, start.runId);
      return owner;
    };
    if (!keep) return tx ? database.join(tx, alone) : batcher.submit(start);
    // It may still be refused, which must undo this start and no other.
    if (tx) return database.underSavepoint(tx, () => database.join(tx, alone));
    return database.forTenant(start.tenant).write(undefined, alone);
  };

  return async (start, tx) => {
    const owner = await insert(start, tx);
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
  await index(
    tx,
    starts.filter(({ runId }) => inserted.has(runId)),
  );
  const queued = starts.filter(({ runId, queued }) => queued && inserted.has(runId));
  if (queued.length > 0) await putInLine(tx, queued);
  tx.afterCommit(() => {
    if (queued.length > 0) wakeups.announce('lines-changed');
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

async function index(tx: Queryable, runs: Parameters<typeof insertRunTexts>[0]): Promise<void> {
  const texts = insertRunTexts(runs);
  if (texts) await tx.query(texts);
  await indexAttributes(tx, runs);
}

/** Stores what follows from an amended input, though not the input itself. `tx` holds the run, and must roll back if this throws. */
export async function saveAmendedInput(
  tx: Transaction,
  { tenant, runId }: RunKey,
  { title, attributes, keep }: PreparedInput,
): Promise<void> {
  await keep?.(tx, runId);
  const ofRun = sql`tenant = ${tenant} and run_id = ${runId}`;
  const [run] = await tx.query<{ key: string | null }>(sql`
    update batonflow.runs
       set title = ${title}, attributes = ${JSON.stringify(attributes)}, attribute_text = ${attributeTextOf(attributes)},
           text_indexed = true
     where ${ofRun}
    returning key`);
  await tx.query(sql`delete from batonflow.run_texts where ${ofRun}`);
  await tx.query(sql`delete from batonflow.run_attributes where ${ofRun}`);
  await index(tx, [{ tenant, runId, title, attributes, key: run?.key ?? undefined }]);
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
