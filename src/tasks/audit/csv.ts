import { stringify as toCsv } from 'csv-stringify/sync';
import { isUuid } from '../../core/validation.ts';
import { stringify } from '../../database/codec.ts';
import type { TrailEntry } from './trail.ts';

export type AuditEntry = Omit<TrailEntry, 'runId'> & { runId?: string };

// csv-stringify's own guard looks only at the first character, and spreadsheets skip blanks before a formula.
const formula = /^[\s\p{Cc}\p{Cf}]*[=+\-@＝＋－＠﹦﹢﹣﹫]|^[\t\r\n']/u;
// What a spreadsheet would rewrite as a number or a date, such as 007, 1E5, 3-4 or an id of 18 digits.
const numeric = /^\s*[\d.][\d\s.,:/%-]*(e[+-]?\d+)?$/i;
const monthAndDay = /^(jan|feb|mar|march|apr|april|may|june?|july?|aug|sept?|oct|nov|dec)[ /-]?\d{1,4}$/i;
const plainNumber = /^(0|[1-9]\d{0,10})$/;

/** An apostrophe makes it text. One that was there already gets another, so that taking one off always undoes it. */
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
  details: ({ details: { outcome, text, reason, formData, seen, ...rest } }) =>
    Object.keys(rest).length > 0 ? stringify(rest) : undefined,
};

const options = { record_delimiter: 'windows', quoted_string: true, cast: { string: asText } } as const;

/** The byte order mark tells Excel that the file is UTF-8. */
export const csvHeader: string = `\uFEFF${Object.keys(columns).join(',')}\r\n`;

export function csvRows(entries: readonly AuditEntry[]): string {
  const cells = Object.values(columns);
  return toCsv(
    entries.map((entry) => cells.map((cell) => cell(entry))),
    options,
  );
}
