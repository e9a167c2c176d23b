import { type Sql, sql } from '../sql.ts';

export const executorChanges: Sql = sql``;
