import { type Sql, sql } from '../sql.ts';

export const calendarsSchema: Sql = sql``;
