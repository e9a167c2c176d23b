import { type Sql, sql } from '../sql.ts';

export const encryptionSchema: Sql = sql`
-- Every key that a process has been given. The keys themselves are never stored.
create table batonflow.encryption_keys (
  key_id text collate "C" primary key,
  check_value text not null,
  -- From when a process first encrypts with it, until all has been encrypted again with another.
  required boolean not null
);

-- The key with which the worker encrypts, if any.
alter table batonflow.workers add column key_id text collate "C";

-- The signals among the events, without their payloads, so that a statement can list them while the events are sealed.
alter table batonflow.history add column signals text;
`;
