import { setTimeout as delay } from 'node:timers/promises';
import { chunkBySize, groupBy } from '../core/collections.ts';
import { BatonflowError } from '../core/errors.ts';
import type { Database } from '../database/database.ts';
import { registerKeys, releaseOtherKeys, requiredKeys } from '../database/encryption/key-registry.ts';
import { orUndecryptable, type Vault } from '../database/encryption/vault.ts';
import { withSetupLock } from '../database/migrate.ts';
import { join, type Queryable, type Sql, sql } from '../database/sql.ts';
import { findWorkerWithOtherKey } from '../runs/workers.ts';
import { column, keyColumns, nameOf, type StoredRow, type TenantTable, tables } from './tables.ts';

export interface Reencrypted {
  /** Everything is under the first key, and the others may be dropped. */
  complete: boolean;
  /** How many rows were rewritten. */
  rewritten: number;
  /** How many rows were left because they stayed locked. */
  busy: number;
  /** How many rows were left because they cannot be decrypted. */
  undecryptable: number;
  /** The ids of the keys that a process now needs in order to start. */
  requiredKeys: string[];
}

/** Runs one short step, or throws if the engine has closed. */
type RunStep = <Result>(step: () => Promise<Result>) => Promise<Result>;

interface PassCounts {
  found: number;
  rewritten: number;
  undecryptable: number;
}

const maxPasses = 5;
const pauseMs = 50;
const maxPageRows = 1000;
const maxBatchRows = 200;
const maxBatchBytes = 4 * 1024 * 1024;

/** Rewrites whatever is not under the first key, until a whole pass finds nothing. It may be repeated at any point. */
export async function reencrypt(database: Database, runStep: RunStep): Promise<Reencrypted> {
  database.refuseReentry('engine.reencrypt');
  await runStep(() => requireOneFirstKey(database));
  let rewritten = 0;
  let last: PassCounts;
  for (let passes = 1; ; passes++) {
    last = { found: 0, rewritten: 0, undecryptable: 0 };
    for (const table of Object.values<TenantTable>(tables))
      await reencryptTable(database, runStep, table, last);
    rewritten += last.rewritten;
    if (last.found === last.undecryptable || passes === maxPasses) break;
    await delay(pauseMs);
  }
  const { found, undecryptable } = last;
  const busy = found - last.rewritten - undecryptable;
  return runStep(() =>
    withSetupLock(database, async (tx) => {
      const complete = found === 0 && !(await findWorkerWithOtherKey(tx));
      if (complete) await releaseOtherKeys(tx);
      return { complete, rewritten, busy, undecryptable, requiredKeys: await requiredKeys(tx) };
    }),
  );
}

async function requireOneFirstKey(database: Database): Promise<void> {
  if (!database.vault.enabled)
    throw new BatonflowError('invalid_configuration', 'engine.reencrypt() needs the option encryption.');
  const worker = await findWorkerWithOtherKey(database);
  if (worker) {
    throw new BatonflowError(
      'invalid_configuration',
      `A live worker encrypts with ${worker.keyId === null ? 'no key' : `the key "${worker.keyId}"`}, and this ` +
        `process with "${database.vault.keyId}". Reencrypt once every process has the same first key.`,
    );
  }
  // Another process may have released this one's key since it started.
  await withSetupLock(database, registerKeys);
}

async function reencryptTable(
  database: Database,
  runStep: RunStep,
  table: TenantTable,
  pass: PassCounts,
): Promise<void> {
  if (encryptedColumns(table).length === 0) return;
  let page: ScannedRow[] = [];
  do {
    const after = page.at(-1);
    page = await runStep(() => scanRows(database, table, after));
    for (const batch of toBatches(page.filter(({ staleBytes }) => staleBytes !== null))) {
      const done = await runStep(() => database.write(undefined, (tx) => reencryptRows(tx, table, batch)));
      pass.found += batch.length;
      pass.rewritten += done.rewritten;
      pass.undecryptable += done.undecryptable;
    }
  } while (page.length > 0);
}

/** Each batch belongs to one tenant, and is small enough that its locks are short. */
function toBatches(stale: readonly ScannedRow[]): ScannedRow[][] {
  const sizeOf = ({ staleBytes }: ScannedRow): number =>
    Math.max(staleBytes ?? 0, maxBatchBytes / maxBatchRows);
  return [...groupBy(stale, ({ key }) => key.tenant).values()].flatMap((own) =>
    chunkBySize(own, maxBatchBytes, sizeOf),
  );
}

// A value is stale when it is plain, or under a key other than the first.

interface ScannedRow {
  /** The primary key, with the tenant. */
  key: StoredRow & { tenant: string };
  /** The size of the row's stale values. Null if it has none. */
  staleBytes: number | null;
}

function encryptedColumns({ encrypted = [] }: TenantTable): readonly string[] {
  return encrypted;
}

/** Every tenant's rows after `last`, stale or not, so that a statement reads a bounded number. It locks nothing. */
async function scanRows(
  db: Queryable,
  table: TenantTable,
  last: ScannedRow | undefined,
): Promise<ScannedRow[]> {
  const key = sql`t.tenant, ${keyColumns(table, 't')}`;
  const lastKey = last && ['tenant', ...table.key].map((name) => sql`${last.key[name]}`);
  const columns = encryptedColumns(table);
  const stale = columns.map((name) => isStale(db.vault, name));
  const sizes = columns.map(
    (name, index) => sql`case when ${stale[index]} then octet_length(t.${column(name)})::bigint else 0 end`,
  );
  const rows = await db.query<{ stored: ScannedRow['key'] & { stale_bytes: number | null } }>(sql`
      select to_json(t) as stored
        from (select ${key}, case when ${join(stale, ' or ')} then ${join(sizes, ' + ')} end as stale_bytes
                from ${nameOf(table)} t
               where ${lastKey ? sql`(${key}) > (${join(lastKey, ', ')})` : sql`true`}
               order by ${key}
               limit ${maxPageRows}) t
       order by ${key}`);
  return rows.map(({ stored: { stale_bytes: staleBytes, ...key } }) => ({ key, staleBytes }));
}

/**
 * Reencrypts the stale values of these rows of one tenant, and skips rows that are locked. The content stays the
 * same, so no revision is raised, and workers keep their caches and leases.
 */
async function reencryptRows(
  tx: Queryable,
  table: TenantTable,
  scanned: readonly ScannedRow[],
): Promise<{ rewritten: number; undecryptable: number }> {
  const keys = scanned.map(({ key }) => key);
  const columns = encryptedColumns(table);
  const given = (rows: StoredRow[]): Sql =>
    sql`json_populate_recordset(null::${nameOf(table)}, ${JSON.stringify(rows)}::json) n`;
  const isGiven = sql`t.tenant = ${keys[0]?.tenant} and (${keyColumns(table, 't')}) = (${keyColumns(table, 'n')})`;
  const staleValues = columns.map(
    (name) => sql`case when ${isStale(tx.vault, name)} then t.${column(name)} end as ${column(name)}`,
  );
  const locked = await tx.query<{ stored: StoredRow }>(sql`
    select to_json(free) as stored
      from (select ${keyColumns(table, 't')}, ${join(staleValues, ', ')}
              from ${nameOf(table)} t, ${given(keys)}
             where ${isGiven}
               for no key update of t skip locked) free`);
  const outcomes = locked
    .filter(({ stored }) => columns.some((name) => stored[name] !== null))
    .map(({ stored }) => orUndecryptable(() => reencrypted(tx.vault, table, stored)));
  const rows = outcomes.filter((outcome): outcome is StoredRow => !(outcome instanceof BatonflowError));
  const assignments = columns.map(column).map((name) => sql`${name} = coalesce(n.${name}, t.${name})`);
  if (rows.length > 0)
    await tx.query(
      sql`update ${nameOf(table)} t set ${join(assignments, ', ')} from ${given(rows)} where ${isGiven}`,
    );
  return { rewritten: rows.length, undecryptable: outcomes.length - rows.length };
}

function isStale({ textPrefix }: Vault, name: string): Sql {
  return sql`substr(t.${column(name)}, 1, ${textPrefix.length}::int) <> ${textPrefix}`;
}

function reencrypted(vault: Vault, table: TenantTable, stored: StoredRow): StoredRow {
  const row = { ...stored };
  for (const name of encryptedColumns(table)) {
    const value = stored[name];
    if (typeof value === 'string') row[name] = vault.encrypt(vault.decrypt(value));
  }
  return row;
}
