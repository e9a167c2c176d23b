import { type Sql, sql } from '../sql.ts';

export const runGrowthChanges: Sql = sql``;
