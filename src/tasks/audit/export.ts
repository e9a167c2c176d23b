import { ReadableStream as NodeReadableStream } from 'node:stream/web';
import { stringify as toCsv } from 'csv-stringify/sync';
import { z } from 'zod';
import { check, isUuid } from '../../core/validation.ts';
import { readClock } from '../../database/clock.ts';
import { stringify } from '../../database/codec.ts';
import type { Database } from '../../database/database.ts';
import { sql } from '../../database/sql.ts';
import { withoutRunId } from '../rules/redaction.ts';
import type { TaskReader } from '../storage/read.ts';
import { type AuditConditions, auditFilterFields, readTrail, selectTrail, type TrailEntry } from './trail.ts';

export interface AuditOptions extends AuditConditions {
  /** `json` unless set. */
  format?: 'json' | 'csv';
  /** False leaves out each entry's `runId`, for a reader who may not see run ids. */
  runIds?: boolean;
}

interface Format {
  opening: string;
  body(entries: readonly AuditEntry[], isFirst: boolean): string;
  closing: string;
}

const optionsSchema = z.strictObject({
  ...auditFilterFields,
  format: z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(['json', 'csv']))
    .default('json'),
  runIds: z.boolean().default(true),
});

const pageEntries = 500;

/** The first page is read at once, so that a refusal is thrown here and does not break the stream. */
export async function exportAudit(
  database: Database,
  reader: TaskReader,
  given: AuditOptions,
): Promise<ReadableStream<Uint8Array>> {
  const { format, runIds, ...filter } = check(optionsSchema, given, 'invalid_argument', 'The export');
  // Without an end, a slow reader would never catch up with a busy tenant.
  const end = new Date(await readClock(reader.db));
  const selected = await selectTrail(reader, filter);
  const period = sql`${selected.period} and h."timestamp" <= ${end.toISOString()}::timestamptz`;
  const query = { ...selected, period, order: 'oldest', limit: pageEntries } as const;
  const { opening, body, closing } = formats[format];

  let page = await readTrail(reader, query);
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (let start = opening, isFirst = true; ; start = '') {
      const { entries, next } = page;
      const shown = runIds
        ? entries
        : entries.map(({ runId: _, ...entry }) => ({ ...entry, details: withoutRunId(entry.details) }));
      yield new TextEncoder().encode(start + body(shown, isFirst) + (next ? '' : closing));
      isFirst &&= entries.length === 0;
      if (!next) return;
      // The stream may outlive a transaction that it was made in.
      page = await readTrail({ ...reader, db: database.reader() }, { ...query, after: next });
    }
  }
  return NodeReadableStream.from(chunks()) as ReadableStream<Uint8Array>;
}

type AuditEntry = Omit<TrailEntry, 'runId'> & { runId?: string };

// csv-stringify's own guard looks only at the first character, and spreadsheets skip blanks before a formula.
const formula = /^[\s\p{Cc}\p{Cf}]*[=+\-@＝＋－＠﹦﹢﹣﹫]|^[\t\r\n']/u;
// What a spreadsheet would rewrite as a number or a date, such as 007, 1E5, 3-4 or an id of 18 digits.
const numeric = /^\s*[\d.][\d\s.,:/%-]*(e[+-]?\d+)?$/i;
const monthAndDay = /^(jan|feb|mar|march|apr|april|may|june?|july?|aug|sept?|oct|nov|dec)[ /-]?\d{1,4}$/i;
const plainNumber = /^(0|[1-9]\d{0,10})$/;

/** A leading apostrophe marks a cell as text. A cell that has one gets another, so that removing one always restores it. */
export function asText(cell: string): string {
  const isRewritten =
    (numeric.test(cell) && !plainNumber.test(cell) && !isUuid(cell)) || monthAndDay.test(cell);
  return isRewritten || formula.test(cell) ? `'${cell}` : cell;
}

const columns: Record<string, (entry: AuditEntry) => string | number | null | undefined> = {
  at: ({ at }) => at.toISOString(),
  taskId: ({ taskId }) => taskId,
  historyId: ({ historyId }) => historyId,
  title: ({ title }) => title,
  taskType: ({ taskType }) => taskType,
  workflow: ({ workflow }) => workflow,
  runId: ({ runId }) => runId,
  action: ({ action }) => action,
  fromStatus: ({ fromStatus }) => fromStatus,
  toStatus: ({ toStatus }) => toStatus,
  actor: ({ actor }) => {
    if (actor.kind === 'system') return `system:${actor.reason}`;
    return actor.kind === 'service' ? `service:${actor.serviceId}` : actor.kind;
  },
  userId: ({ userId }) => userId,
  onBehalfOf: ({ actor }) => actor.onBehalfOf,
  outcome: ({ details }) => details.outcome,
  text: ({ details }) => details.text ?? details.reason,
  formId: ({ details }) => details.seen?.formId,
  formVersion: ({ details }) => details.seen?.formVersion,
  formData: ({ details }) => stringify(details.formData),
  seen: ({ details }) => stringify(details.seen),
  details: ({ details: { outcome, text, reason, formData, seen, channel, bulk, ...rest } }) =>
    Object.keys(rest).length > 0 ? stringify(rest) : undefined,
  channel: ({ details }) => details.channel,
  bulk: ({ details }) => details.bulk?.toString(),
};

function csvRows(entries: readonly AuditEntry[]): string {
  const rows = entries.map((entry) => Object.values(columns).map((cell) => cell(entry)));
  return toCsv(rows, { record_delimiter: 'windows', quoted_string: true, cast: { string: asText } });
}

const formats: Record<'json' | 'csv', Format> = {
  json: {
    opening: '[',
    body: (entries, isFirst) =>
      entries.map((entry, index) => `${isFirst && index === 0 ? '' : ','}\n${stringify(entry)}`).join(''),
    closing: '\n]\n',
  },
  // The byte order mark tells Excel that the file is UTF-8.
  csv: { opening: `\uFEFF${Object.keys(columns).join(',')}\r\n`, body: csvRows, closing: '' },
};
