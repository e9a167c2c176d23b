import { DateTime } from 'luxon';
import { z } from 'zod';

const maxHolidays = 2000;
const namedMonthFormats = ['d MMMM yyyy', 'd MMM yyyy', 'MMMM d yyyy', 'MMM d yyyy'];

const holidaySchema = z
  .string('must be text such as "2030-12-25", as a Date is another day in another zone')
  .trim()
  .max(100)
  .transform((text, context) => {
    const readings = readingsOf(text);
    const dates = [...new Set(readings.flatMap((reading) => reading.toISODate() ?? []))];
    if (dates.length === 1) return dates[0] as string;
    const quoted = JSON.stringify(text);
    if (dates.length > 1) context.addIssue(`${quoted} may be ${dates.join(' or ')}. Write the one you mean`);
    else if (readings.some(({ invalidReason }) => invalidReason === 'unit out of range'))
      context.addIssue(`${quoted} is not a date that exists`);
    else context.addIssue(`${quoted} is not a date with its year and no time, such as "2030-12-25"`);
    return z.NEVER;
  });

/** Gives ISO dates in order, each once. */
export const holidaysSchema: z.ZodType<string[], unknown> = z
  .array(z.unknown())
  .max(maxHolidays)
  .pipe(z.array(holidaySchema))
  .transform((dates) => [...new Set(dates)].sort());

/** Every date that the text could mean, whether it exists or not. */
function readingsOf(text: string): DateTime[] {
  const numbers = text.split(/[-/.]\s*/).map(Number) as [number, number, number];
  const [first, second, third] = numbers;
  if (/^\d{4}([-/.]\d\d?){2}$/.test(text)) return [DateTime.utc(...numbers)];
  if (/^(\d\d?[-/.]\s*){2}\d{4}$/.test(text))
    return [DateTime.utc(third, second, first), DateTime.utc(third, first, second)];
  const words = text.replace(/(?<=\d)(st|nd|rd|th)\b/i, '').replace(/[\s,.-]+/g, ' ');
  return namedMonthFormats.map((format) =>
    DateTime.fromFormat(words, format, { zone: 'utc', locale: 'en-US' }),
  );
}
