import { type Sql, sql } from '../sql.ts';

export const apiKeysSchema: Sql = sql``;
