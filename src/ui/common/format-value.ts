import { formatInstant } from './time.tsx';

const instant = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;
const attachedFile = /^data:[^;,]*;name=([^;,]+);base64,/;
// Never rounds, and leaves a year without a thousands separator.
const numbers = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 21, useGrouping: 'min2' });

/** A date without a time stays as it is written, since a time zone could turn it into the day before. */
export function formatValue(value: unknown): string {
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  if (typeof value === 'number') return numbers.format(value);
  const text = String(value);
  if (instant.test(text) && !Number.isNaN(Date.parse(text))) return formatInstant(text);
  const fileName = attachedFile.exec(text)?.[1];
  // Unlike decodeURIComponent, this never throws.
  return fileName ? `File: ${new URLSearchParams(`name=${fileName}`).get('name')}` : text;
}
