import { createHash } from 'node:crypto';
import { v7 as timeOrderedUuid } from 'uuid';
import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { Batcher } from '../database/batcher.ts';
import type { Database } from '../database/database.ts';
import { rowsOf, sql } from '../database/sql.ts';
import type { Queryable, Transaction, Tx } from '../database/types.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { encodeInput, titleOf } from '../workflow/admission.ts';
import type { Catalog } from './catalog.ts';
import type { Executor } from './executor/executor.ts';
import { insertReadyRuns } from './rows.ts';
import type { NewRun } from './run.ts';

export interface StarterParts {
  database: Database;
  wakeups: Wakeups;
  catalog: Catalog;
  executor: Executor;
}

/** The run that holds a start's idempotency key: itself, unless it is a repeat. */
interface Holder {
  runId: string;
  inputDigest?: string;
}

/** Records starts. */
export class Starter {
  readonly #parts: StarterParts;
  readonly #batcher: Batcher<NewRun, Holder>;

  constructor(parts: StarterParts) {
    const { database } = parts;
    this.#parts = parts;
    this.#batcher = new Batcher({
      keyOf: (start) => database.batchKey(start),
      bytesOf: ({ input }) => input.length,
      flush: (starts) => database.batchTransaction((tx) => this.#insert(tx, starts)),
    });
  }

  async start(
    caller: Caller,
    workflowId: string,
    input: unknown,
    { idempotencyKey, tx }: { idempotencyKey?: string; tx?: Tx },
  ): Promise<{ runId: string; duplicate: boolean }> {
    const { database, catalog, executor } = this.#parts;
    const version = await catalog.newestVersion(database.reader(tx), workflowId);
    const workflow = catalog.find(workflowId, version)?.workflow;
    const encoded = await encodeInput(workflow, workflowId, input);
    const start: NewRun = {
      tenant: caller.tenant,
      runId: timeOrderedUuid(),
      workflowId,
      version,
      title: titleOf(workflow, encoded),
      input: encoded,
      inputChecked: workflow !== undefined,
      actor: caller.actor,
      // The input as given, since a schema may fill in defaults that differ each time.
      idempotency:
        idempotencyKey === undefined ? undefined : { key: idempotencyKey, inputDigest: digestOf(input) },
    };
    if (!tx && (await executor.tryStart(start))) return { runId: start.runId, duplicate: false };

    const holder = tx
      ? ((await database.join(tx, (joined) => this.#insert(joined, [start])))[0] as Holder)
      : await this.#batcher.submit(start);
    const duplicate = holder.runId !== start.runId;
    if (duplicate && holder.inputDigest !== start.idempotency?.inputDigest) {
      throw new BatonflowError(
        'idempotency_conflict',
        `The idempotency key ${JSON.stringify(idempotencyKey)} has already started workflow "${workflowId}" ` +
          'with a different input. Repeat that input, or use a new key.',
      );
    }
    return { runId: holder.runId, duplicate };
  }

  async #insert(tx: Transaction, starts: NewRun[]): Promise<Holder[]> {
    const inserted = new Set(
      (await tx.query<{ run_id: string }>(insertReadyRuns(starts))).map((row) => row.run_id),
    );
    tx.afterCommit(() => {
      this.#parts.wakeups.announce('runs-ready');
      for (const { tenant } of starts) this.#parts.wakeups.announce(`changed:${tenant}`);
    });
    // A start with no key can clash only with itself, after a fused commit whose reply was lost.
    const repeats = starts.filter((start) => start.idempotency && !inserted.has(start.runId));
    const holders = repeats.length > 0 ? await readHolders(tx, repeats) : new Map<string, Holder>();
    return starts.map((start) => holders.get(start.runId) ?? start);
  }
}

async function readHolders(tx: Queryable, repeats: NewRun[]): Promise<Map<string, Holder>> {
  const rows = await tx.query<Holder & { repeat: string }>(sql`
    select n.run_id as repeat, r.run_id as "runId", r.input_digest as "inputDigest"
      from batonflow.runs r, ${rowsOf('n', repeats, {
        tenant: ['text', (start) => start.tenant],
        run_id: ['uuid', (start) => start.runId],
        workflow_id: ['text', (start) => start.workflowId],
        idempotency_key: ['text', (start) => start.idempotency?.key],
      })}
     where r.tenant = n.tenant and r.workflow_id = n.workflow_id and r.idempotency_key = n.idempotency_key
           ${tx.onShard('r', repeats)}`);
  return new Map(rows.map((row) => [row.repeat, row]));
}

/** The same for inputs that differ only in the order of their keys. */
function digestOf(input: unknown): string {
  const canonical = JSON.stringify([input], (_key, value: unknown) => {
    if (typeof value === 'bigint') return { bigint: String(value) };
    if (value instanceof Map || value instanceof Set) return [...value];
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
  return createHash('sha256').update(canonical).digest('base64url');
}
