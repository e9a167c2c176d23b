import { type Sql, sql } from '../sql.ts';

export const runListChanges: Sql = sql``;
