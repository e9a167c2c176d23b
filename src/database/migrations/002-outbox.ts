import { type Sql, sql } from '../sql.ts';

export const outboxChanges: Sql = sql``;
