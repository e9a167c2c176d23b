import { sql } from '../sql.ts';
import { add, type Step } from './steps.ts';

export const rateLimitsSchema: Step[] = [
  add(sql`
-- The limits of the worker that started last, for the processes that only show who waits. No claim reads them.
create table batonflow.rate_limits (
  target text collate "C" primary key,
  -- The ids of its operation, present and former.
  operations text[] collate "C" not null,
  max_attempts int not null,
  per_ms bigint not null,
  per_tenant boolean not null
);

-- One row for each attempt that counts towards a rate limit, or under a high limit for several that began together.
create table batonflow.rate_permits (
  -- Empty for a limit that all tenants share, so that erasing one of them frees none of it.
  tenant text collate "C" not null,
  permit_id uuid not null,
  operation text collate "C" not null,
  -- A short hash of the attempt's tenant, by which all workers know whose turn has been. Merging and erasure remove it.
  taker int,
  attempts int not null default 1,
  -- The attempt began no later than this. Until it is known to have, this is the last moment at which it may.
  begun_by timestamptz not null,
  -- When it stops counting for the worker that took it.
  expires_at timestamptz not null,
  primary key (tenant, permit_id)
) with (autovacuum_vacuum_scale_factor = 0.02);
create index rate_permits_counted on batonflow.rate_permits (operation, tenant, begun_by);`),
];
