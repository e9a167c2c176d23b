export type { CalendarApi } from './api.ts';
export type { BusinessCalendar, Calendar } from './calendar.ts';
export type { Weekday } from './hours.ts';
