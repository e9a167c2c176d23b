import { z } from 'zod';

export type BusinessCalendar = Record<never, never>;

export const calendarSchema = z.strictObject({});
