export type { CalendarApi } from './api.ts';
