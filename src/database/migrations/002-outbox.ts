import { sql } from '../sql.ts';
import { atSwitch, index, prepare, type Step } from './steps.ts';

export const outboxChanges: Step[] = [
  prepare(sql`
alter table batonflow.outbox
  -- The lane in which it is known to be first, which spares reading through what that lane has lost.
  add column first_in_lane text collate "C",
  -- When the last claim was. Null for a lease that came with the entry.
  add column leased_at timestamptz,
  -- How many attempts in a row have lost their worker, and which worker the last one lost.
  add column interruptions int not null default 0,
  add column lost_worker text collate "C",
  -- No attempt had run for longer than this when it lost its worker.
  add column lost_after_ms int,
  -- How many attempts in a row have begun with the last crash charged to this entry alone.
  add column trials smallint not null default 0;`),
  // By target, so that no search reads through the backlog of another.
  index(sql`
create index outbox_available_next on batonflow.outbox (target, available_at)
 where available_at is not null and interruptions < 2`),
  // Most entries are leased for all their life, and never wait in a tenant's queue.
  index(sql`
create index outbox_by_tenant_next on batonflow.outbox (target, tenant, available_at)
 where available_at is not null and lease_token is null`),
  index(sql`
create index outbox_limited_next on batonflow.outbox (limit_key, available_at) where limit_key is not null`),
  index(sql`create index outbox_interrupted on batonflow.outbox (lost_worker) where interruptions > 0`),
  index(sql`
create index outbox_withdrawn on batonflow.outbox (lease_token) where withdrawn and lease_token is not null`),
  atSwitch(sql`
drop index batonflow.outbox_available;
drop index batonflow.outbox_events;
drop index batonflow.outbox_limited;
drop index batonflow.outbox_by_tenant;
alter index batonflow.outbox_available_next rename to outbox_available;
alter index batonflow.outbox_limited_next rename to outbox_limited;
alter index batonflow.outbox_by_tenant_next rename to outbox_by_tenant;`),
];
