import { createHash } from 'node:crypto';
import { BatonflowError } from '../../core/errors.ts';
import { autocommit } from '../../core/fault-points.ts';
import { limits } from '../../core/limits.ts';
import { Batcher } from '../../database/batching/batcher.ts';
import { writeCompound } from '../../database/batching/compound.ts';
import { announceRun } from '../../database/change-hints.ts';
import type { Database } from '../../database/database.ts';
import type { Vault } from '../../database/encryption/vault.ts';
import { type Queryable, rowsOf, sql, type Transaction, type Tx } from '../../database/sql.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import type { PublishedDefinitions } from '../catalog.ts';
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

/** A start on its way into a batch. */
interface Wanted {
  tenant: string;
  start: NewRun;
  /** It is left out if its tenant has a document of the workflow's id among these. */
  yieldsTo?: PublishedDefinitions;
}

/** Records starts as runs with an empty history: in batches, or in the caller's transaction. */
export class StartWriter {
  readonly #database: Database;
  readonly #wakeups: Wakeups;
  readonly #batcher: Batcher<Wanted, KeyOwner | undefined>;

  constructor(database: Database, wakeups: Wakeups) {
    this.#database = database;
    this.#wakeups = wakeups;
    this.#batcher = new Batcher({
      contention: database.contention,
      keyOf: (wanted) => database.batchKey(wanted),
      // An insert waits for any open transaction that has used one of its keys.
      subjectOf: ({ start: { workflowId, key, idempotency, runId } }) =>
        `${workflowId} ${key ?? idempotency?.key ?? runId}`,
      bytesOf: ({ start }) => start.input.length,
      flush: (batch) => this.#flush(batch),
    });
  }

  async record(start: NewRun, tx?: Tx): Promise<Receipt> {
    const owner = await this.#insertOne(start, tx);
    if (!owner) {
      throw new BatonflowError(
        'key_in_use',
        `Workflow "${start.workflowId}" already has an open run with the key ${JSON.stringify(start.key)}.`,
      );
    }
    const duplicate = owner.runId !== start.runId;
    if (!duplicate || hasSameInput(this.#database.vault, start, owner))
      return { runId: owner.runId, duplicate };
    throw new BatonflowError(
      'idempotency_conflict',
      `The idempotency key ${JSON.stringify(start.idempotency?.key)} has already started workflow ` +
        `"${start.workflowId}" with a different input. Repeat that input, or use a new key.`,
    );
  }

  /** For a start that was built without looking for a document. False if there is one, or if one of its keys is in use. */
  async recordGuess(start: NewRun, published: PublishedDefinitions): Promise<boolean> {
    if (start.keep) return false;
    const yieldsTo = start.yieldsToDocument ? published : undefined;
    const owner = await this.#batcher.submit({ tenant: start.tenant, start, yieldsTo });
    return owner?.runId === start.runId;
  }

  async #insertOne(start: NewRun, tx?: Tx): Promise<KeyOwner | undefined> {
    const database = this.#database;
    const { tenant, keep } = start;
    const alone = async (own: Transaction): Promise<KeyOwner | undefined> => {
      const [owner] = await this.#insertIn(own, [{ tenant, start }]);
      if (owner?.runId === start.runId) await keep?.(own, start.runId);
      return owner;
    };
    if (!keep) return tx ? database.join(tx, alone) : this.#batcher.submit({ tenant, start });
    // It may still be refused, which must undo this start and no other.
    if (tx) return database.underSavepoint(tx, () => database.join(tx, alone));
    return database.forTenant(tenant).write(undefined, alone);
  }

  async #flush(batch: Wanted[]): Promise<(KeyOwner | undefined)[]> {
    const database = this.#database;
    if (database.sharded || batch.some(needsTransaction))
      return database.batchTransaction((tx) => this.#insertIn(tx, batch), 'brief');
    const owners = await autocommit(database, () => this.#insert(database, batch));
    this.#announce(batch, owners);
    return owners;
  }

  async #insertIn(tx: Transaction, batch: Wanted[]): Promise<(KeyOwner | undefined)[]> {
    const owners = await this.#insert(tx, batch);
    tx.afterCommit(() => this.#announce(batch, owners));
    return owners;
  }

  /** Returns undefined for a start whose business key is in use, or that has yielded. */
  async #insert(db: Queryable, batch: Wanted[]): Promise<(KeyOwner | undefined)[]> {
    const starts = batch.map(({ start }) => start);
    const guesses = batch.filter(({ yieldsTo }) => yieldsTo);
    const hasDocument = guesses[0]?.yieldsTo?.hasOwn(db, starts);
    const isWanted =
      hasDocument &&
      sql`n.run_id <> all(${guesses.map(({ start }) => start.runId)}::uuid[]) or not ${hasDocument}`;
    const rows = await writeCompound<{ run_id: string }>(db, {
      first: { ready: sql`ready as (${insertReadyRuns(db.vault, starts, isWanted)})` },
      columns: { run_id: ['uuid', (row) => row.run_id] },
      inserts: [insertRunTexts(starts, sql`written`)],
    });
    const insertedIds = new Set(rows.map((row) => row.run_id));
    const inserted = starts.filter(({ runId }) => insertedIds.has(runId));
    await indexAttributes(db, inserted);
    const queued = inserted.filter((start) => start.queued);
    if (queued.length > 0) await putInLine(db, queued);
    const skipped = starts.filter(({ runId }) => !insertedIds.has(runId));
    if (skipped.length === 0) return starts;
    const owners = await readKeyOwners(db, skipped);
    // A start conflicts with itself if the fast path committed it and the reply was lost.
    const stored = await readRuns(db, skipped, sql`r.status`);
    return starts.map((start) =>
      insertedIds.has(start.runId) || stored.has(keyOf(start)) ? start : owners.get(start.runId),
    );
  }

  #announce(batch: Wanted[], owners: (KeyOwner | undefined)[]): void {
    const stored = batch.flatMap(({ start }, index) => (owners[index] === start ? start : []));
    const ready = stored.filter(({ queued }) => !queued);
    if (ready.length < stored.length) this.#wakeups.announce('lines-changed');
    if (ready.length > 0) this.#wakeups.announce('runs-ready', ready);
    for (const { tenant, actor } of stored) announceRun(this.#wakeups, tenant, actor.userId);
  }
}

/** Whether the start takes more than the one statement, or may have to wait for a lock. */
function needsTransaction({ start: { key, idempotency, attributes, queued } }: Wanted): boolean {
  return key !== undefined || !!(idempotency ?? attributes ?? queued);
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
  const amended = [{ tenant, runId, title, attributes, key: run?.key ?? undefined }];
  const texts = insertRunTexts(amended);
  if (texts) await tx.query(texts);
  await indexAttributes(tx, amended);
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
