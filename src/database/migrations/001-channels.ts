import { type Sql, sql } from '../sql.ts';

export const channelsSchema: Sql = sql``;
