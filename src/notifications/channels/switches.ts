import { sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';
import type { OutsideChannel } from './options.ts';

// Which channels are on is the database's word, since any process may write a notification.

export interface Switch {
  channel: OutsideChannel;
  since: number;
}

/** Keeps this worker's channels on, and switches off the others that no worker has served for an hour. */
export async function declareChannels(db: Queryable, own: readonly OutsideChannel[]): Promise<void> {
  if (own.length > 0) {
    await db.query(sql`
      insert into batonflow.notification_channels (channel, since, seen_at)
      select channel, batonflow.now(), batonflow.now() from unnest(${own}::text[]) as channel
          on conflict (channel) do update set seen_at = excluded.seen_at`);
  }
  await db.query(sql`
    delete from batonflow.notification_channels
     where channel <> all(${own}::text[]) and seen_at < batonflow.now() - interval '1 hour'`);
}

export function readSwitches(db: Queryable): Promise<Switch[]> {
  return db.query(sql`select channel, since from batonflow.notification_channels`);
}
