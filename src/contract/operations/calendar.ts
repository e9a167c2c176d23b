import { z } from 'zod';
import { weekdays } from '../../calendars/calendar.ts';
import { choiceNames, leftOutReasons } from '../../calendars/holidays/holiday-file.ts';
import { choicesSchema } from '../../calendars/holidays/read.ts';
import { revisionSchema } from '../../core/revision.ts';
import { dateOrInstant, ignoredBody } from '../inputs.ts';
import { engineInput, operation } from '../operation.ts';
import { instant, namedObject, text, texts } from '../schemas.ts';

const weekday = z.enum(weekdays);

const calendar = namedObject('Calendar', {
  timeZone: text,
  hours: z.record(weekday, texts),
  holidays: texts,
  revision: text,
});

const calendarChange = z.strictObject({
  timeZone: text,
  hours: z.partialRecord(weekday, z.union([text, texts])).describe('Periods such as `09:00-17:00`.'),
  holidays: texts.describe('Dates such as `2030-12-25`.'),
  revision: revisionSchema,
});

const count = z.int();

const holidayFileFields = {
  questions: z.array(
    z.object({
      name: z.enum(choiceNames),
      choices: texts,
      answer: text.nullable(),
      example: text.optional(),
    }),
  ),
  holidays: z.array(z.object({ date: text, name: text.nullable() })),
  leftOut: z.array(
    z.object({ reason: z.enum(leftOutReasons), name: text.nullable(), text, line: count.nullable() }),
  ),
  leftOutCount: count,
  repeatsUntil: text.nullable(),
};

const holidayFileBody = choicesSchema.extend({
  text: z.string().describe('The text of an `.ics` or CSV file.'),
});

const readers = ['tasks:work', 'tasks:configure', 'tasks:admin'] as const;

export const calendarOperations = {
  getCalendar: operation('GET /calendar', "Read the tenant's business calendar", {
    rights: readers,
    output: calendar,
  }),
  setCalendar: operation('POST /calendar', 'Change the fields of the calendar that are given', {
    rights: ['tasks:configure'],
    body: engineInput(calendarChange.partial()),
    output: calendar,
  }),
  readHolidays: operation(
    'POST /calendar/holidays/read',
    'Say what a file of holidays holds, changing nothing',
    {
      rights: ['tasks:configure'],
      body: holidayFileBody,
      output: namedObject('HolidayFile', holidayFileFields),
    },
  ),
  importHolidays: operation(
    'POST /calendar/holidays/import',
    "Add a file's days off to the holidays, or replace them",
    {
      rights: ['tasks:configure'],
      body: holidayFileBody.extend({
        replace: z.boolean().optional(),
        skipUnreadable: z.boolean().optional(),
      }),
      output: namedObject('HolidayImport', { ...holidayFileFields, calendar, added: count, removed: count }),
    },
  ),
  resetCalendar: operation('POST /calendar/reset', 'Go back to the default calendar', {
    rights: ['tasks:configure'],
    body: ignoredBody,
  }),
  resolveDeadline: operation('GET /calendar/resolve', 'Work out when a deadline falls', {
    rights: readers,
    query: z.strictObject({
      deadline: text.describe('Such as `2 business days`.'),
      from: dateOrInstant.optional(),
    }),
    output: z.object({ at: instant }),
  }),
};
