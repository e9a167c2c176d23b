import { DateTime } from 'luxon';
import { type Duration, parseDuration } from './duration.ts';
import { BatonflowError } from './errors.ts';

/** An instant (a `Date`, or ISO text with its offset), or a duration from now. */
export type Deadline = Date | Duration;

/** Gives epoch milliseconds. `subject` starts the error's sentence. */
export function resolveDeadline(deadline: Deadline, nowMs: number, subject: string): number {
  if (deadline instanceof Date) {
    const year = deadline.getUTCFullYear();
    if (year >= 1 && year <= 9999) return deadline.getTime();
    throw new BatonflowError('invalid_duration', `${subject} is not a valid date in the years 1 to 9999.`);
  }
  if (typeof deadline === 'string' && isInstantText(deadline)) {
    return resolveDeadline(parseInstant(deadline.trim(), subject), nowMs, subject);
  }
  return nowMs + parseDuration(deadline, subject);
}

/** Whether the text is meant as an instant, and not as a duration. */
export function isInstantText(text: string): boolean {
  return /^\s*\d{4}-\d\d-\d\d/.test(text);
}

function parseInstant(text: string, subject: string): Date {
  const iso = text.toUpperCase().replace(' ', 'T');
  const instant = DateTime.fromISO(iso);
  const quoted = `${subject} ${JSON.stringify(text.slice(0, 100))}`;
  if (!instant.isValid) throw new BatonflowError('invalid_duration', `${quoted} is not a date that exists.`);
  if (!/T.*(Z|[+-]\d\d(:?\d\d)?)$/.test(iso)) {
    throw new BatonflowError(
      'invalid_duration',
      `${quoted} depends on a time zone. Give the time and its offset, as in "2030-01-31T17:00:00+01:00".`,
    );
  }
  return instant.toJSDate();
}
