import { sql } from '../sql.ts';
import { alter, atSwitch, index, type Step } from './steps.ts';

export const outboxChanges: Step[] = [
  alter(
    'outbox',
    sql`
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
  add column trials smallint not null default 0;`,
  ),
  // By target, so that no search reads through the backlog of another.
  index(
    'outbox_available_next',
    'outbox',
    sql`(target, available_at) where available_at is not null and interruptions < 2`,
  ),
  // Most entries are leased for all their life, and never wait in a tenant's queue.
  index(
    'outbox_by_tenant_next',
    'outbox',
    sql`(target, tenant, available_at) where available_at is not null and lease_token is null`,
  ),
  index('outbox_limited_next', 'outbox', sql`(limit_key, available_at) where limit_key is not null`),
  index('outbox_interrupted', 'outbox', sql`(lost_worker) where interruptions > 0`),
  index('outbox_withdrawn', 'outbox', sql`(lease_token) where withdrawn and lease_token is not null`),
  atSwitch(
    ['outbox'],
    sql`
drop index batonflow.outbox_available;
drop index batonflow.outbox_events;
drop index batonflow.outbox_limited;
drop index batonflow.outbox_by_tenant;
alter index batonflow.outbox_available_next rename to outbox_available;
alter index batonflow.outbox_limited_next rename to outbox_limited;
alter index batonflow.outbox_by_tenant_next rename to outbox_by_tenant;`,
  ),
];
