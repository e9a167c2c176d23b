import { z } from 'zod';
import { timeZoneSchema } from '../core/time-zone.ts';
import { holidaysSchema } from './holidays.ts';
import { hoursSchema, type Weekday, type WeeklyHours, weekdays } from './hours.ts';

/** When a tenant's people work. What is left out is taken from the engine's calendar. */
export interface BusinessCalendar {
  /** An IANA zone. UTC unless set. */
  timeZone?: string;
  /** Periods such as `'09:00-17:00'`. A day that is left out is free. Monday to Friday, 09:00 to 17:00, unless set. */
  hours?: Partial<Record<Weekday, string | readonly string[]>>;
  /** Free dates, such as `'2030-12-25'`. */
  holidays?: readonly string[];
}

/** A calendar that is whole, checked and written in one way. */
export interface Calendar {
  timeZone: string;
  hours: WeeklyHours;
  holidays: string[];
}

/** Reads a `BusinessCalendar`, and fills its gaps from `base`. */
export function calendarSchemaOver(base: Calendar): z.ZodType<Calendar, BusinessCalendar> {
  return z.strictObject({
    timeZone: timeZoneSchema.default(base.timeZone),
    hours: hoursSchema.default(() => structuredClone(base.hours)),
    holidays: holidaysSchema.default(() => [...base.holidays]),
  }) as z.ZodType<Calendar, BusinessCalendar>;
}

export const calendarSchema: z.ZodType<Calendar, BusinessCalendar> = calendarSchemaOver({
  timeZone: 'UTC',
  hours: hoursSchema.parse(Object.fromEntries(weekdays.slice(0, 5).map((day) => [day, '09:00-17:00']))),
  holidays: [],
});
