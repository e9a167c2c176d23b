import { type Sql, sql } from '../sql.ts';

export const collaborationSchema: Sql = sql``;
