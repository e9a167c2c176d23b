import { type Sql, sql } from '../sql.ts';

export const attachmentsSchema: Sql = sql``;
