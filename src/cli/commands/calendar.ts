import { type Command, Option } from 'commander';
import type { HolidayImportOptions } from '../../calendars/api.ts';
import type { HolidayFile, LeftOutHoliday } from '../../calendars/holidays/holiday-file.ts';
import { addGroup } from '../define-command.ts';
import { usageError } from '../exit.ts';

const reasons: Record<LeftOutHoliday['reason'], string> = {
  unreadable: 'its date cannot be read',
  unsupported_rule: 'its way of repeating is not supported',
  unknown_zone: 'its time zone is not known',
  too_long: 'it lasts more than a year',
  part_of_day: 'it covers only part of a day',
  canceled: 'it is canceled',
  observance: 'it is not a day off',
  ended: 'it no longer repeats',
};

const flagOf = (name: string): string =>
  `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

export function addCalendarCommands(program: Command): void {
  const add = addGroup(program, 'calendar', "read the tenant's business calendar, and import holidays");

  add('get', 'show the time zone, the working hours and the holidays', {
    async run({ calendar, output }) {
      await output.fields(await calendar.get());
    },
  });

  add<HolidayImportOptions & { dryRun?: boolean }>(
    'import <file>',
    'add the holidays of an .ics or CSV file',
    {
      writes: true,
      reads: 'foreign-file',
      options: [
        new Option('--replace', "remove the calendar's other holidays"),
        new Option('--dry-run', 'list what the file holds, and change nothing'),
        new Option('--region <name>', 'which of its regions to take'),
        new Option('--date-order <order>', 'how to read 03/04/2030').choices(['day-first', 'month-first']),
        new Option('--date-column <heading>', 'which of several columns of dates to read'),
        new Option('--end-date <meaning>', 'whether an end date is itself a day off').choices([
          'included',
          'excluded',
        ]),
        new Option('--skip-unreadable', 'import the rest if some rows or events cannot be read'),
      ],
      async run({ calendar, output, options, input }) {
        const { region, dateOrder, dateColumn, endDate, replace, skipUnreadable } = options;
        const choices = { region, dateOrder, dateColumn, endDate };
        if (options.dryRun) {
          const file = await calendar.readHolidays(input as string, choices);
          const open = file.questions.find(({ answer }) => answer === null);
          if (open)
            throw usageError(
              `${open.example ? `"${open.example}" can be read both ways. ` : ''}This file needs ${flagOf(open.name)}, with one of: ${open.choices.join(', ')}.`,
            );
          const days = file.holidays.map(({ date, name }) => `${date}  ${name ?? ''}`.trim());
          return output.result(
            file,
            ...days,
            ...notesOn(file),
            `Days off: ${days.length}. Nothing was changed.`,
          );
        }
        const result = await calendar
          .importHolidays(input as string, { ...choices, replace, skipUnreadable })
          .catch((error) => {
            // The message names an option of the method, which is a flag here.
            const name = error.code === 'invalid_holiday_file' && error.issues?.[0]?.path;
            throw name ? usageError(error.message.replace(`"${name}"`, flagOf(name))) : error;
          });
        const { added, removed, calendar: saved } = result;
        return output.result(
          result,
          ...notesOn(result),
          `Holidays added: ${added}. Removed: ${removed}. The calendar now has ${saved.holidays.length}.`,
        );
      },
    },
  );
}

function notesOn({ leftOut, leftOutCount, repeatsUntil }: HolidayFile): string[] {
  const notes = leftOut.map(
    ({ line, text, name, reason }) =>
      `Left out: ${line === null ? '' : `line ${line}, `}${text}${name ? ` (${name})` : ''}: ${reasons[reason]}.`,
  );
  if (leftOutCount > leftOut.length) notes.push(`Left out: ${leftOutCount - leftOut.length} more.`);
  if (repeatsUntil) notes.push(`Repeating holidays are included up to ${repeatsUntil}.`);
  return notes;
}
