import { type Sql, sql } from '../sql.ts';

export const apiKeysSchema: Sql = sql`
create table batonflow.api_keys (
  tenant text collate "C" not null,
  key_id uuid not null,
  name text not null,
  rights text[] not null,
  secret_hash text not null,
  created_at timestamptz not null,
  expires_at timestamptz,
  last_used_at timestamptz,
  revoked_at timestamptz,
  primary key (tenant, key_id)
);
`;
