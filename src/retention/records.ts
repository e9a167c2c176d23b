import { decode, type Encoded, stringify } from '../database/codec.ts';
import type { RecordKind, Table } from './tables.ts';

/** One stored row, as plain JSON: a time or a Date is ISO text, and a bigint is its digits. */
export interface ExportedRecord {
  kind: RecordKind | 'form';
  /** The row's columns, in camel case. */
  fields: Record<string, unknown>;
}

export type Row = Record<string, unknown>;

const timeColumn = /(^|_)(at|date|timestamp)$/;

// These name the fields of events, commands and envelopes. A user's own fields are inside encoded values.
const encodedFields = new Set(['input', 'payload', 'result', 'error', 'context']);
const timeFields = new Set(['dueAt', 'recordedAt', 'until']);
/** A seed foretells a run's random values, a signature vouches for a person, and headers may carry credentials. */
const secretFields = new Set(['seed', 'signature', 'keyId', 'headers']);

export function toRecord(kind: ExportedRecord['kind'], table: Table, row: Row): ExportedRecord {
  const fields = Object.entries(row)
    .filter(([name]) => !table.withheld?.includes(name))
    .map(([name, value]) => [camelCase(name), readColumn(table, name, value)]);
  return { kind, fields: JSON.parse(stringify(Object.fromEntries(fields))) };
}

function readColumn(table: Table, name: string, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  if (table.encoded?.includes(name)) return decode(value as Encoded) ?? null;
  if (table.structured?.includes(name)) return JSON.parse(value, readField);
  return timeColumn.test(name) ? new Date(value) : value;
}

function readField(name: string, value: unknown): unknown {
  if (secretFields.has(name)) return undefined;
  if (typeof value === 'number' && timeFields.has(name)) return new Date(value);
  return typeof value === 'string' && encodedFields.has(name) ? decode(value as Encoded) : value;
}

function camelCase(name: string): string {
  return name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}
