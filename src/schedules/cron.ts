import { Cron } from 'croner';
import { z } from 'zod';

const longNames =
  /\b(january|february|march|april|june|july|august|september|october|november|december|(sun|mon|tues|wednes|thurs|fri|satur)day)\b/g;

/** Given no function, croner sets no timer. */
export function compileCron(cron: string, timeZone: string): Cron {
  const pattern = cron.toLowerCase().replace(longNames, (name) => name.slice(0, 3));
  // An offset spares croner its look-ups in the zone's rules, which are most of its cost.
  const zone = timeZone === 'UTC' ? { utcOffset: 0 } : { timezone: timeZone };
  return new Cron(pattern, {
    ...zone,
    // Admits the common "0/15".
    sloppyRanges: true,
    // Otherwise "30 2,14 * * *" loses a time when the clocks go forward, and repeats one when they go back.
    fixedTimeRule: 'no-wildcard',
  });
}

export const cronSchema: z.ZodType<string> = z
  .string()
  .max(1000)
  .transform((text) =>
    text
      .trim()
      .replace(/\s*,\s*/g, ',')
      .replace(/\s+/g, ' '),
  )
  .superRefine((cron, context) => {
    const problem = problemOf(cron);
    if (problem) context.addIssue(`${JSON.stringify(cron.slice(0, 100))} ${problem}`);
  });

function problemOf(cron: string): string | undefined {
  // croner would take a date as one time, and a seventh field as years. Both would run out.
  if (!/^(@\w+|[\w*?,/#+-]+( [\w*?,/#+-]+){4,5})$/.test(cron)) {
    return 'is not cron text. Give minute, hour, day, month and weekday, as in "30 9 * * mon-fri", or a name such as "@daily"';
  }
  try {
    compileCron(cron, 'UTC');
    return undefined;
  } catch (error) {
    return `is not cron text: ${(error as Error).message.replace(/^\w+: /, '')}`;
  }
}
