import { BatonflowError } from '../../core/errors.ts';
import { Sql, sql } from '../sql.ts';
import type { Queryable } from '../types.ts';

/** The names are quoted for use in a statement. */
export interface Table {
  name: string;
  /** Those that can be written, which leaves out generated ones. */
  columns: string[];
  /** Every column with its type, in order. */
  shape: string;
  references: string[];
}

export interface Fingerprint {
  rows: number;
  /** The sum of the rows' hashes, which is the same in any order. */
  digest: string;
  maxRowBytes: number;
}

/** Batonflow's tables as the catalog has them, each after those that it refers to. */
export async function readTables(db: Queryable): Promise<Table[]> {
  const tables = await db.query<Table>(sql`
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
  const ordered = new Map<string, Table>();
  while (ordered.size < tables.length) {
    const next = tables.find(
      ({ name, references }) => !ordered.has(name) && references.every((other) => ordered.has(other)),
    );
    if (!next) throw new BatonflowError('internal_error', 'The tables refer to each other in a circle.');
    ordered.set(next.name, next);
  }
  return [...ordered.values()];
}

/** The tables that the host made for itself. */
export async function readOtherTables(db: Queryable): Promise<string[]> {
  const tables = await db.query<{ name: string }>(sql`
    select format('%I.%I', schemaname, tablename) as name from pg_tables
     where schemaname not in ('batonflow', 'pg_catalog', 'information_schema') order by 1`);
  return tables.map(({ name }) => name);
}

export function rowsAsText({ name }: Table): Sql {
  return new Sql([`select row(stored.*)::text as line from ${name} stored`]);
}

export async function fingerprintOf(db: Queryable, table: Table): Promise<Fingerprint> {
  const [fingerprint] = await db.query<Fingerprint>(sql`
    select count(*) as rows, coalesce(max(octet_length(line)), 0) as "maxRowBytes",
           coalesce(sum(('x' || left(encode(sha256(convert_to(line, 'UTF8')), 'hex'), 16))::bit(64)::bigint), 0) as digest
      from (${rowsAsText(table)} offset 0) lines`);
  return fingerprint as Fingerprint;
}
