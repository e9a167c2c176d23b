import { check, idSchema } from '../core/validation.ts';
import type { Database } from '../database/database.ts';
import { join, sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import type { StoreParts } from '../tasks/attachments/store.ts';
import { exportContent } from './files.ts';
import { type ExportedRecord, type Row, toRecord } from './records.ts';
import { column, hasRun, keyColumns, keyOf, kinds, nameOf, type Table, tables } from './tables.ts';

const maxPageRows = 200;
const maxPageBytes = 4 * 1024 * 1024;

const forms: Table = {
  name: 'system_workflow_form_schemas',
  key: ['form_id', 'version'],
  encoded: ['content'],
  structured: ['created_by'],
};

/**
 * Every record of the tenant, and each form version ahead of the first task that pins it. Each page is a statement
 * of its own, so a slow reader holds no connection and no snapshot.
 */
export async function* exportTenant(parts: StoreParts, tenant: string): AsyncIterable<ExportedRecord> {
  const { database } = parts;
  check(idSchema, tenant, 'invalid_argument', 'The tenant');
  const formsGiven = new Set<string>();
  for (const kind of kinds.filter((each) => each !== 'attachmentChunk')) {
    for await (const row of readRows(database, tables[kind], tenant)) {
      const form = kind === 'task' && row.form_type === 'system' && `${row.form_version}:${row.form_id}`;
      if (form && !formsGiven.has(form)) {
        formsGiven.add(form);
        yield toRecord('form', forms, await readForm(database.reader(), row), database.vault);
      }
      yield toRecord(kind, tables[kind], row, database.vault);
      if (kind === 'attachment') yield* exportContent(parts, row);
    }
  }
}

async function* readRows(database: Database, table: Table, tenant: string): AsyncIterable<Row> {
  let page: Row[] = [];
  do {
    page = await readPage(database.reader(), table, tenant, page.at(-1));
    yield* page;
  } while (page.length > 0);
}

/** The rows that follow `last`, up to the one that crosses the limit in bytes. */
async function readPage(db: Queryable, table: Table, tenant: string, last: Row | undefined): Promise<Row[]> {
  const { encoded = [], structured = [], verbatim = [], sealedBytes = [], runColumn } = table;
  const key = keyColumns(table, 't');
  const sizes = [...encoded, ...structured, ...verbatim, ...sealedBytes].map(
    (name) => sql`coalesce(octet_length(t.${column(name)}), 0)`,
  );
  const lastKey = last && keyOf(table).map((name) => sql`${last[name]}`);
  const conditions = [
    sql`t.tenant = ${tenant}`,
    lastKey && sql`(${key}) > (${join(lastKey, ', ')})`,
    // What is left of a removed run is on its way out, and may be partial.
    runColumn !== undefined && hasRun(tenant, runColumn),
  ];
  const page = await db.query<{ stored: Row }>(sql`
    select to_json(t) as stored
      from (select t.*, sum(${join([sql`0`, ...sizes], ' + ')})
                          over (order by ${key} rows between unbounded preceding and 1 preceding) as bytes_before
              from ${nameOf(table)} t
             where ${join(conditions, ' and ')}
             order by ${key}
             limit ${maxPageRows}) t
     where coalesce(t.bytes_before, 0) < ${maxPageBytes}
     order by ${key}`);
  return page.map(({ stored: { bytes_before: _, ...row } }) => row);
}

async function readForm(db: Queryable, task: Row): Promise<Row> {
  const [form] = await db.query<{ stored: Row }>(sql`
    select to_json(f) as stored from ${nameOf(forms)} f
     where f.form_id = ${task.form_id} and f.version = ${task.form_version}`);
  return form?.stored as Row;
}
