import type { Database } from '../database/database.ts';

export type ApiKeys = Record<never, never>;

export function createApiKeys(_parts: { database: Database }): ApiKeys {
  return {};
}
