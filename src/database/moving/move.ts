import { rm, writeFile } from 'node:fs/promises';
import { BatonflowError } from '../../core/errors.ts';
import { encodeArray } from '../binary-array.ts';
import type { Database } from '../database.ts';
import { serverErrorOf, wasRejected } from '../failures.ts';
import { syncPath } from '../fsync.ts';
import { applyMigrations, withSetupLock } from '../migrate.ts';
import { type Queryable, raw, Sql, sql } from '../sql.ts';
import { movedMarkerPath } from './marker.ts';

export interface MoveOptions {
  /** The embedded database, open. It is migrated with the move, and not if that fails. */
  source: Database;
  dataDir: string;
  target: Database;
  /** Names the target to whoever opens the directory later. It holds no password. */
  place: string;
  onProgress(table: string, copied: number, total: number): void;
}

export interface MoveResult {
  rows: Record<string, number>;
  /** Tables outside Batonflow's schema. */
  leftBehind: string[];
}

/** Citus refuses a write to a reference table after it has read a table that refers to it in parallel. */
const citusSettings = sql`
  set local citus.propagate_set_commands = 'local'; set local citus.multi_shard_modify_mode = 'sequential'`;

/** Creates the schema in the target and copies every row, in one transaction. Then no engine can open the directory. */
export async function moveDatabase(move: MoveOptions): Promise<MoveResult> {
  const moved = await copyAll(move);
  // Citus cannot do this in the copy's transaction. If it fails, the move is still complete and autovacuum catches up.
  await move.target.query(raw(`analyze ${Object.keys(moved.rows).join(', ')}`)).catch(() => {});
  return moved;
}

async function copyAll({ source, dataDir, target, place, onProgress }: MoveOptions): Promise<MoveResult> {
  const marker = movedMarkerPath(dataDir);
  let committing = false;
  try {
    return await source.transaction((from) =>
      withSetupLock(target, async (to) => {
        if (to.sharded) await to.query(citusSettings);
        for (const tx of [from, to]) await tx.query(copySettings);
        await applyMigrations(from);
        const tables = await readTables(from);
        await prepareTarget(to, tables);
        const moved: MoveResult = { rows: {}, leftBehind: await readOtherTables(from) };
        for (const table of tables) {
          moved.rows[table.name] = await copyTable(from, to, table, (copied, total) =>
            onProgress(table.name, copied, total),
          );
        }
        await copySequences(from, to);
        // Before the commit, so that no crash leaves two copies that both open.
        await writeFile(marker, `${place}\n`);
        await syncPath(marker, 'file');
        await syncPath(dataDir, 'directory');
        committing = true;
        return moved;
      }),
    );
  } catch (error) {
    if (!committing || wasRejected(error)) {
      await rm(marker, { force: true });
      if (!wasRejected(error)) throw error;
      throw notMoved(`The server refused a statement (${serverErrorOf(error).message})`);
    }
    throw new BatonflowError(
      'database_unavailable',
      `The connection was lost while ${place} committed: if it has your runs the move is complete, and if not, ` +
        `delete ${marker} and move again.`,
      { cause: error },
    );
  }
}

async function prepareTarget(to: Queryable, tables: readonly TableInfo[]): Promise<void> {
  await applyMigrations(to);
  const shapes = new Map((await readTables(to)).map(({ name, shape }) => [name, shape]));
  for (const { name, shape } of tables) {
    if (shapes.get(name) !== shape) throw notMoved(`The target lacks ${name} or has other columns in it`);
    if ((await to.query(raw(`select from ${name} limit 1`))).length > 0)
      throw notMoved(`The target already holds Batonflow's data (in ${name}) and must be empty`);
  }
}

function notMoved(reason: string): BatonflowError {
  return new BatonflowError('invalid_configuration', `${reason}, so nothing was moved.`);
}

/** The names are quoted for use in a statement. */
export interface TableInfo {
  name: string;
  /** Those that can be written, which leaves out generated ones. */
  columns: string[];
  /** Every column with its type, in order. */
  shape: string;
  references: string[];
}

interface Fingerprint {
  rows: number;
  /** The sum of the rows' hashes, which is the same in any order. */
  digest: string;
  maxRowBytes: number;
}

/** Batonflow's tables as the catalog has them, each after those that it refers to. */
export async function readTables(db: Queryable): Promise<TableInfo[]> {
  const tables = await db.query<TableInfo>(sql`
    select format('batonflow.%I', c.relname) as name,
           json_agg(quote_ident(a.attname) order by a.attnum) filter (where a.attgenerated = '') as columns,
           string_agg(a.attname || ' ' || format_type(a.atttypid, a.atttypmod), ', ' order by a.attnum) as shape,
           to_json(array(select format('batonflow.%I', other.relname)
                           from pg_constraint k join pg_class other on other.oid = k.confrelid
                          where k.conrelid = c.oid and k.confrelid <> c.oid
                            and other.relnamespace = c.relnamespace)) as "references"
      from pg_class c
      join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
     where c.relnamespace = 'batonflow'::regnamespace and c.relkind = 'r' and c.relname <> 'migrations'
     group by c.oid, c.relname, c.relnamespace
     order by c.relname`);
  const ordered = new Map<string, TableInfo>();
  while (ordered.size < tables.length) {
    const next = tables.find(
      ({ name, references }) => !ordered.has(name) && references.every((other) => ordered.has(other)),
    );
    if (!next) throw new BatonflowError('internal_error', 'The tables refer to each other in a cycle.');
    ordered.set(next.name, next);
  }
  return [...ordered.values()];
}

/** The tables that the host made for itself. */
async function readOtherTables(db: Queryable): Promise<string[]> {
  const tables = await db.query<{ name: string }>(sql`
    select format('%I.%I', schemaname, tablename) as name from pg_tables
     where schemaname not in ('batonflow', 'pg_catalog', 'information_schema') order by 1`);
  return tables.map(({ name }) => name);
}

function rowsAsText({ name }: TableInfo): Sql {
  return raw(`select row(stored.*)::text as line from ${name} stored`);
}

async function fingerprintOf(db: Queryable, table: TableInfo): Promise<Fingerprint> {
  const [fingerprint] = await db.query<Fingerprint>(sql`
    select count(*) as rows, coalesce(max(octet_length(line)), 0) as "maxRowBytes",
           coalesce(sum(('x' || left(encode(sha256(convert_to(line, 'UTF8')), 'hex'), 16))::bit(64)::bigint), 0) as digest
      from (${rowsAsText(table)} offset 0) lines`);
  return fingerprint as Fingerprint;
}

const maxBatchRows = 2000;
const maxBatchBytes = 8 * 1024 * 1024;

/** Rows travel as text, so both ends must write a value alike. A copy may take longer than the server's limits. */
const copySettings: Sql = sql`
  set local timezone = 'UTC'; set local datestyle = 'ISO, YMD'; set local intervalstyle = 'postgres';
  set local bytea_output = 'hex'; set local extra_float_digits = 3; set local quote_all_identifiers = off;
  set local statement_timeout = 0; set local idle_in_transaction_session_timeout = 0;
  -- Only PostgreSQL 17 and later have this one.
  select set_config(name, '0', true) from pg_settings where name = 'transaction_timeout'`;

/** Copies a table between two transactions, and compares every row that arrived. Returns their number. */
async function copyTable(
  from: Queryable,
  to: Queryable,
  table: TableInfo,
  onCopied: (rows: number, total: number) => void,
): Promise<number> {
  const original = await fingerprintOf(from, table);
  if (original.rows === 0) return 0;
  const batchRows = Math.min(maxBatchRows, Math.ceil(maxBatchBytes / original.maxRowBytes));
  const columns = table.columns.join(', ');
  const insert = `insert into ${table.name} (${columns}) overriding system value select ${columns} from unnest(`;

  await from.query(sql`declare moving no scroll cursor for ${rowsAsText(table)}`);
  for (let copied = 0; copied < original.rows; copied += batchRows) {
    onCopied(copied, original.rows);
    const batch = await from.query<{ line: string }>(raw(`fetch ${batchRows} from moving`));
    const lines = batch.map(({ line }) => line);
    await to.query(new Sql([insert, `::text[]::${table.name}[])`], [encodeArray('text', lines)]));
  }
  await from.query(sql`close moving`);

  const copy = await fingerprintOf(to, table);
  if (copy.rows !== original.rows || copy.digest !== original.digest)
    throw notMoved(`The copy of ${table.name} differs from the original`);
  return copy.rows;
}

async function copySequences(from: Queryable, to: Queryable): Promise<void> {
  const sequences = await from.query<{ name: string; last: string }>(sql`
    select format('batonflow.%I', sequencename) as name, last_value::text as last
      from pg_sequences where schemaname = 'batonflow' and last_value is not null`);
  for (const { name, last } of sequences)
    await to.query(sql`select setval(${name}::regclass, ${last}::bigint)`);
}
