// Migrates a server's database while other processes write to it. Each step commits together with the record of how far
// the migration has come, so any number of processes can take turns at it, and any of them can die at any moment.

import { setTimeout as delay } from 'node:timers/promises';
import { BatonflowError } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { runScript, whileDistributed } from './citus.ts';
import type { Database } from './database.ts';
import { maxBusyMs, serverErrorOf, toDatabaseError, wasContended } from './failures.ts';
import {
  type Progress,
  readProgress,
  readSchemaVersion,
  recordProgress,
  switchTo,
  withSetupLock,
} from './migrate-state.ts';
import { migrations } from './migrations/index.ts';
import { type Backfill, type Change, createIndex, type Index, type Step } from './migrations/steps.ts';
import { join, type Queryable, raw, sql } from './sql.ts';

/** While a change waits for its table, every writer waits behind it. It starts with less than their batches would wait. */
const lockWaitsMs = [200, 200, 400, 400, 900];
/** Longer than the default deadlock_timeout, after which autovacuum gives way. */
const vacuumWaitMs = 3000;
const batchSize = 2000;
/** From claiming an index until its build shows in pg_stat_activity. */
const claimMs = 3000;
const pollMs = 200;
const logEveryMs = 10_000;

const liftLimits = `select set_config(name, '0', false) from pg_settings
  where name in ('statement_timeout', 'lock_timeout', 'transaction_timeout') and setting <> '0'`;

/** What a process does once its turn has committed. */
type Next = 'go on' | 'wait' | 'stop' | Index;

/** Takes the schema to `version` from the one before it. */
export async function migrateInUse(database: Database, version: number, logger?: Logger): Promise<void> {
  const migration = new Migration(database, version);
  const report = (): void => logger?.info(migration.position, 'The migration goes on');
  const reporting = setInterval(report, logEveryMs).unref();
  try {
    await migration.run();
  } finally {
    clearInterval(reporting);
  }
}

class Migration {
  /** For the log. */
  position: { step?: number; of?: number; doing?: string } = {};
  readonly #database: Database;
  readonly #version: number;
  readonly #steps: Exclude<Step, { kind: 'switch' }>[];

  constructor(database: Database, version: number) {
    this.#database = database;
    this.#version = version;
    this.#steps = (migrations[version - 1] as Step[]).filter((step) => step.kind !== 'switch');
  }

  async run(): Promise<void> {
    for (let next: Next = 'go on'; next !== 'stop'; ) {
      next = await this.#patiently(async (lockWaitMs) => {
        const found = await withSetupLock(this.#database, (tx) => this.#takeTurn(tx, lockWaitMs));
        if (typeof found === 'object') await this.#build(found);
        return found;
      });
      if (next === 'wait') await delay(pollMs);
    }
  }

  async #patiently(attempt: (lockWaitMs: number) => Promise<Next>): Promise<Next> {
    let giveUpAt: number | undefined;
    for (let failures = 0; ; failures++) {
      const lockWaitMs = lockWaitsMs[failures % lockWaitsMs.length] as number;
      try {
        return await attempt(lockWaitMs);
      } catch (error) {
        // A backfill breaks a foreign key if a run is removed under it.
        if (!wasContended(error) && serverErrorOf(error).code !== '23503') throw error;
        giveUpAt ??= performance.now() + maxBusyMs;
        if (performance.now() > giveUpAt) throw heldUp(error);
        this.position.doing = 'waiting for a transaction that holds a table';
        // The writers that have queued up get their turn.
        await delay(2 * lockWaitMs);
      }
    }
  }

  async #takeTurn(tx: Queryable, lockWaitMs: number): Promise<Next> {
    if ((await readSchemaVersion(tx)) >= this.#version) return 'stop';
    const progress = await readProgress(tx);
    const step = this.#steps[progress.step];
    this.position = { step: progress.step + 1, of: this.#steps.length + 1 };
    if (tx.sharded) await tx.query(sql`set local citus.propagate_set_commands = 'local'`);
    // A process that hangs must not keep the tables locked.
    await tx.query(
      raw(`set local lock_timeout = ${lockWaitMs}; set local idle_in_transaction_session_timeout = '10s'`),
    );
    // Only the owner may do this, so another role is refused before it has locked anything.
    await tx.query(recordProgress({ step: progress.step + 1 }));
    if (!step) {
      await change(tx, switchTo(this.#version), lockWaitMs);
      return 'stop';
    }
    if (step.kind === 'index') return this.#seeToIndex(tx, step, progress, lockWaitMs);
    if (step.kind === 'backfill') await this.#copyBatch(tx, step, progress);
    else await change(tx, step, lockWaitMs);
    return 'go on';
  }

  async #copyBatch(tx: Queryable, step: Backfill, progress: Progress): Promise<void> {
    const { after, batches = 0 } = progress;
    this.position.doing = `filling ${step.name}, after ${batches * batchSize} runs`;
    const from = after ? sql`(tenant, run_id) > (${after[0]}, ${after[1]}::uuid)` : sql`true`;
    const [last] = await tx.query<{ tenant: string; runId: string }>(sql`
      select tenant, run_id as "runId" from batonflow.runs where ${from}
       order by tenant, run_id offset ${raw(`${batchSize - 1}`)} limit 1`);
    const upTo = last ? sql`(tenant, run_id) <= (${last.tenant}, ${last.runId}::uuid)` : sql`true`;
    // PostgreSQL would start the scan of a range of rows at its beginning, but end it only with its tenant.
    const withinTenant =
      last && last.tenant === after?.[0]
        ? sql`tenant = ${last.tenant} and run_id > ${after[1]}::uuid and run_id <= ${last.runId}::uuid`
        : undefined;
    await tx.query(step.statement(withinTenant ?? sql`${from} and ${upTo}`));
    if (last)
      await tx.query(
        recordProgress({ step: progress.step, after: [last.tenant, last.runId], batches: batches + 1 }),
      );
  }

  /**
   * A concurrent build runs outside a transaction, where a pooler allows no lock, and it outlives a process that is
   * killed. So the catalog says how it stands. No one waits for it in a statement, since it would wait for them in turn.
   */
  async #seeToIndex(tx: Queryable, index: Index, progress: Progress, lockWaitMs: number): Promise<Next> {
    this.position.doing = `building the index ${index.name}, which waits for older transactions to end`;
    // The server keeps only the beginning of a long statement.
    const head = buildOf(index).slice(0, 80);
    // In this order, so that a build which ends in between is not taken for one that has failed.
    const [building] = await tx.query<{ now: number; isActive: boolean }>(sql`
      select clock_timestamp() as now,
             exists (select from pg_stat_activity
                      where datname = current_database() and state = 'active' and starts_with(query, ${head})) as "isActive"`);
    const { now, isActive } = building as { now: number; isActive: boolean };
    const [found] = await tx.query<{ isValid: boolean }>(sql`
      select indisvalid as "isValid" from pg_index where indexrelid = to_regclass(${`batonflow.${index.name}`})`);
    if (found?.isValid && !isActive) return 'go on';
    if (isActive || Math.abs(now - (progress.claimedAt ?? 0)) < claimMs) {
      await tx.query(recordProgress(progress));
      return 'wait';
    }
    const statements = raw(`drop index if exists batonflow.${index.name};`);
    if (found) await change(tx, { tables: [index.table], statements }, lockWaitMs);
    await tx.query(recordProgress({ step: progress.step, claimedAt: now }));
    return index;
  }

  async #build(index: Index): Promise<void> {
    await this.#database.adapter.withConnection(async ({ client, keepsSession, discard }) => {
      try {
        // The session may belong to the host's pool, which must not get it back without its limits.
        if (keepsSession && (await client.query(liftLimits)).rows.length > 0) discard?.();
        await client.query(buildOf(index));
      } catch (error) {
        const { code } = serverErrorOf(error);
        // Another process has begun it after all.
        if (code === '42P07') return;
        throw code === '57014' ? cutShort(index.name, error) : toDatabaseError(error);
      }
    });
  }
}

function change(tx: Queryable, { tables, statements }: Change, lockWaitMs: number): Promise<void> {
  // Autovacuum would outlast every short wait. This lock moves it aside, and no reader or writer waits for it.
  const outwaitVacuum = raw(`set local lock_timeout = ${vacuumWaitMs};
    lock table ${tables.map((table) => `batonflow.${table}`).join(', ')} in share update exclusive mode;
    set local lock_timeout = ${lockWaitMs};`);
  return runScript(tx, whileDistributed(join([tables.length > 0 && outwaitVacuum, statements], '\n')));
}

function buildOf(index: Index): string {
  return createIndex(index, 'concurrently').compile([]);
}

function heldUp(cause: unknown): BatonflowError {
  return new BatonflowError(
    'database_unavailable',
    "The migration has stopped, because a long transaction, such as pg_dump's, holds Batonflow's tables. The earlier " +
      'version still works. Try again when that has ended, and the migration goes on from where it was.',
    { cause },
  );
}

function cutShort(index: string, cause: unknown): BatonflowError {
  return new BatonflowError(
    'database_unavailable',
    `The migration has stopped, because building the index ${index} was canceled (${serverErrorOf(cause).message}). ` +
      "Behind a pooler it cannot lift the role's statement_timeout, so run batonflow migrate on a direct connection. " +
      'It goes on from where it was.',
    { cause },
  );
}
