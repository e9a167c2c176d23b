import { allRows, maxPageBytes } from '../core/paging.ts';
import { check, idSchema } from '../core/validation.ts';
import { expand } from '../database/abbreviations.ts';
import { decode, type Encoded, encodeOwn, stringify } from '../database/codec.ts';
import type { Vault } from '../database/encryption/vault.ts';
import { join, type Queryable, sql } from '../database/sql.ts';
import { readEnvelope } from '../outbox/stored-envelope.ts';
import { type ChildMessages, childService } from '../runs/children.ts';
import { type DataRow, dataColumns, dataOf } from '../runs/storage/run-data.ts';
import { readRuns } from '../runs/storage/runs-table.ts';
import { readContent, type StoreDependencies } from '../tasks/attachments/store.ts';
import { type ChildEnding, childEventName } from '../workflow/children.ts';
import {
  hasRun,
  keyColumns,
  keyOf,
  kinds,
  nameOf,
  type RecordKind,
  type StoredRow,
  sizeOf,
  type TenantTable,
  tables,
} from './tables.ts';

/** These only say what background jobs have yet to do. */
const jobKinds = ['taskReview', 'taskSweep', 'absenceChange', 'administratorNotice', 'ratePermit'] as const;
const unexportedKinds = ['dataPatch', 'runText', 'runAttribute', 'wait', ...jobKinds] as const;

/** One stored row, as plain JSON: a time or a Date is ISO text, a bigint is its digits, and bytes are base64. */
export interface ExportedRecord {
  kind: Exclude<RecordKind, (typeof unexportedKinds)[number]> | 'form';
  /** The row's columns, in camel case. */
  fields: Record<string, unknown>;
}

const maxPageRows = 200;

const forms: TenantTable = {
  name: 'system_workflow_form_schemas',
  key: ['form_id', 'version'],
  encoded: ['content'],
  structured: ['created_by', 'text'],
};

/**
 * Every record of the tenant, and each form version ahead of the first task that pins it. Each page is a statement
 * of its own, so a slow reader holds no connection and no snapshot.
 */
export async function* exportTenant(deps: StoreDependencies, tenant: string): AsyncIterable<ExportedRecord> {
  const { database } = deps;
  check(idSchema, tenant, 'invalid_argument', 'The tenant');
  const exportedForms = new Set<string>();
  for (const kind of kinds.filter(isExportedByRow)) {
    const rows = allRows<StoredRow>((last) => readPage(database.reader(), tables[kind], tenant, last));
    for await (const row of rows) {
      const form = kind === 'task' && row.form_type === 'system' && `${row.form_version}:${row.form_id}`;
      if (form && !exportedForms.has(form)) {
        exportedForms.add(form);
        yield toRecord('form', forms, await readForm(database.reader(), row), database.vault);
      }
      if (kind === 'run' && row.data !== null) row.data = await readData(database.reader(), row);
      yield toRecord(kind, tables[kind], row, database.vault);
      if (kind === 'attachment') yield* exportContent(deps, row);
    }
  }
}

/** A file's content follows its row, and a run's record holds its patches. Its text and its waits only repeat the rest. */
function isExportedByRow(kind: RecordKind): kind is Extract<RecordKind, ExportedRecord['kind']> {
  return !['attachmentChunk', ...unexportedKinds].includes(kind);
}

/** The run's data with its patches, in the form of its column. */
async function readData(db: Queryable, row: StoredRow): Promise<unknown> {
  const run = { tenant: row.tenant as string, runId: row.run_id as string };
  const [stored] = (await readRuns<DataRow>(db, [run], dataColumns(db, run.tenant))).values();
  return stored?.patches ? db.vault.encrypt(encodeOwn(dataOf(db.vault, stored))) : (stored?.data ?? row.data);
}

/** The rows that follow `last`, up to the one that crosses the limit in bytes. */
async function readPage(
  db: Queryable,
  table: TenantTable,
  tenant: string,
  last: StoredRow | undefined,
): Promise<StoredRow[]> {
  const { runColumn } = table;
  const key = keyColumns(table, 't');
  const bytes = sizeOf(table, (value) => sql`octet_length(${value}::text)`);
  const lastKey = last && keyOf(table).map((name) => sql`${last[name]}`);
  const conditions = [
    sql`t.tenant = ${tenant}`,
    lastKey && sql`(${key}) > (${join(lastKey, ', ')})`,
    // The remaining rows of a removed run are being deleted, and may be incomplete.
    runColumn !== undefined && hasRun(tenant, runColumn),
  ];
  const page = await db.query<{ stored: StoredRow }>(sql`
    select to_json(t) as stored
      from (select t.*, sum(${bytes})
                          over (order by ${key} rows between unbounded preceding and 1 preceding) as bytes_before
              from ${nameOf(table)} t
             where ${join(conditions, ' and ')}
             order by ${key}
             limit ${maxPageRows}) t
     where coalesce(t.bytes_before, 0) < ${maxPageBytes}
     order by ${key}`);
  return page.map(({ stored: { bytes_before: _, ...row } }) => row);
}

async function readForm(db: Queryable, task: StoredRow): Promise<StoredRow> {
  const [form] = await db.query<{ stored: StoredRow }>(sql`
    select to_json(f) as stored from ${nameOf(forms)} f
     where f.form_id = ${task.form_id} and f.version = ${task.form_version}`);
  return form?.stored as StoredRow;
}

const timeColumn = /(^|_)(at|date|timestamp|since|until)$/;

// These name the fields of events, commands and envelopes. A user's own fields are inside encoded values.
const encodedFields = new Set(['input', 'payload', 'given', 'details', 'result', 'error', 'context', 'sent']);
const timeFields = new Set(['at', 'dueAt', 'dueDate', 'recordedAt', 'since', 'until']);
/** A seed predicts a run's random values, a signature vouches for a person, and headers may carry credentials. */
const secretFields = new Set(['seed', 'signature', 'keyId', 'headers']);

function toRecord(
  kind: ExportedRecord['kind'],
  table: TenantTable,
  row: StoredRow,
  vault: Vault,
): ExportedRecord {
  const fields = Object.entries(row)
    .filter(([name]) => !table.notExported?.includes(name))
    .map(([name, value]) => [camelCase(name), readColumn(vault, table, row, name, value)]);
  const record = Object.fromEntries(fields);
  if (isChildReport(row)) {
    const report: ChildMessages['report'] = record.payload;
    record.payload = { ...report, ending: readEnding(report.ending) };
  }
  return { kind, fields: JSON.parse(stringify(record)) };
}

function readColumn(
  vault: Vault,
  table: TenantTable,
  row: StoredRow,
  name: string,
  stored: unknown,
): unknown {
  if (typeof stored !== 'string') return stored;
  const value = table.encrypted?.includes(name) ? vault.decrypt(stored) : stored;
  if (name === 'envelope') {
    const place = { tenant: row.tenant as string, runId: row.run_id as string, step: row.step as number };
    return readStructure(readEnvelope(place, value));
  }
  if (table.encoded?.includes(name)) return decode(expand<Encoded>(value)) ?? null;
  if (table.structured?.includes(name)) return readStructure(JSON.parse(expand(value)));
  if (table.plainJson?.includes(name)) return JSON.parse(value);
  return timeColumn.test(name) ? new Date(value) : value;
}

/** It drops a secret field without looking inside, since a user's header may have any of the names above. */
function readStructure(value: unknown, name = ''): unknown {
  if (secretFields.has(name)) return undefined;
  if (typeof value === 'number' && timeFields.has(name)) return new Date(value);
  if (typeof value === 'string' && encodedFields.has(name)) return decode(value as Encoded);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => readStructure(item));
  const fields: StoredRow = Object.fromEntries(
    Object.entries(value).map(([key, field]) => [key, readStructure(field, key)]),
  );
  // Only a replay has use for a history's format.
  if (fields.type === 'run_started') return { ...fields, format: undefined };
  return isChildEnded(fields) ? { ...fields, payload: readEnding(fields.payload) } : fields;
}

function isChildReport({ target, entry_id: entryId }: StoredRow): boolean {
  return target === `${childService}.report` && String(entryId).endsWith('/report');
}

/** Only a subject's event has `closes`, so a signal cannot be mistaken for one. */
function isChildEnded(value: unknown): value is { payload: ChildEnding } {
  const { name, closes } = Object(value);
  return closes !== undefined && name === childEventName(String(name).split(':')[1] ?? '', 'Ended');
}

/** A child's result and error are encoded values within an encoded value. */
function readEnding({ result, error, ...rest }: ChildEnding): StoredRow {
  return { ...rest, result: result && decode(result), error: error && decode(error) };
}

function camelCase(name: string): string {
  return name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** The content of the file with this row, whichever store has it. */
async function* exportContent(deps: StoreDependencies, row: StoredRow): AsyncIterable<ExportedRecord> {
  if ((row.status !== 'stored' && row.status !== 'kept') || row.removed_at !== null) return;
  const [tenant, attachmentId] = [row.tenant as string, row.attachment_id as string];
  const [size, fileKey] = [row.size as number, row.file_key as string];
  const file = { tenant, attachmentId, size, fileKey, outside: row.outside === true };
  let position = 0;
  try {
    for await (const bytes of readContent(deps, file)) {
      const fields = { tenant, attachmentId, position: position++, bytes: bytes.toString('base64') };
      yield { kind: 'attachmentChunk', fields };
    }
  } catch (error) {
    // The sweep may have removed the file since its row was read.
    const remaining = await deps.database.reader().query(sql`
      select from batonflow.task_attachments
       where tenant = ${tenant} and attachment_id = ${attachmentId} and status <> 'discarded' and removed_at is null`);
    if (remaining.length > 0) throw error;
    deps.database.fallbacks.count('exported_file_gone');
  }
}
