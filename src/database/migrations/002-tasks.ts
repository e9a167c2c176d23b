import { type Sql, sql } from '../sql.ts';

export const taskChanges: Sql = sql``;
