import { groupBy } from '../core/collections.ts';
import { check, idSchema } from '../core/validation.ts';
import type { Database } from '../database/database.ts';
import { rowsOf, sql, type Tx } from '../database/sql.ts';
import { checkWrite, type WriteOptions, writeSchema } from '../database/write-options.ts';

export interface ReceiptKey {
  tenant: string;
  messageId: string;
}

export type Handled<Result> = { duplicate: false; result: Result } | { duplicate: true; result?: undefined };

/** Runs `work` unless the message has a receipt, and writes the receipt. If this throws, `tx` must be rolled back. */
export async function handleOnce<Result>(
  database: Database,
  tx: Tx,
  { tenant, messageId }: ReceiptKey,
  work: () => Promise<Result>,
): Promise<Handled<Result>> {
  // A copy of the message that is being handled elsewhere waits here, to learn whether that commits.
  const written = await database.join(tx, (joined) =>
    joined.query(sql`
      insert into batonflow.receipts (tenant, message_id, created_at) values (${tenant}, ${messageId}, batonflow.now_v2())
          on conflict do nothing
      returning 1`),
  );
  return written.length === 0 ? { duplicate: true } : { duplicate: false, result: await work() };
}

const maxSwept = 1000;

/**
 * Removes some of the receipts that are older than `retentionMs`. True if there may be more.
 * The receipt of an open run's step is kept, since its undo may ask whether the step happened. So is that of a
 * restarted run's, which its successor may undo or send again.
 */
export async function sweepReceipts(database: Database, retentionMs: number): Promise<boolean> {
  const old = await database.search<ReceiptKey>(sql`
    select tenant, message_id as "messageId" from batonflow.receipts c
     where created_at < batonflow.now_v2() - ${retentionMs}::bigint * interval '1 ms'
       and not exists (
             select from batonflow.runs r
              where r.tenant = c.tenant and (r.ended_at is null or r.restarted_as is not null)
                and r.run_id = substring(c.message_id from '^message:([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}):')::uuid)
     order by created_at
     limit ${maxSwept}`);
  for (const batch of groupBy(old, (receipt) => database.batchKey(receipt)).values()) {
    await database.query(sql`
      delete from batonflow.receipts r
       using ${rowsOf('k', batch, { tenant: ['text', (key) => key.tenant], message_id: ['text', (key) => key.messageId] })}
       where r.tenant = k.tenant and r.message_id = k.message_id ${database.onShard('r', batch)}
         and (r.created_at < batonflow.now_v2() - ${retentionMs}::bigint * interval '1 ms') is true`);
  }
  return old.length === maxSwept;
}

/** One tenant's record of the messages that it has handled. */
export interface Receipts {
  /**
   * Runs `work` in a transaction that also writes the message's receipt, unless there is one already.
   * What `work` writes through its `tx` therefore happens once, however often the message is delivered.
   */
  once<Result>(
    messageId: string,
    work: (tx: Tx) => Promise<Result>,
    options?: WriteOptions,
  ): Promise<Handled<Result>>;
}

export function createReceipts(database: Database, tenant: string): Receipts {
  return {
    async once(given, work, options) {
      const { tx } = checkWrite(database, 'receipts.once', writeSchema, options);
      // The prefix keeps the host's ids apart from the signal ingress's.
      const messageId = `message:${check(idSchema, given, 'invalid_argument', "The message's id")}`;
      const handle = (open: Tx): Promise<Handled<never>> =>
        handleOnce(database, open, { tenant, messageId }, () => work(open) as Promise<never>);
      return tx ? database.underSavepoint(tx, () => handle(tx)) : database.hostTransaction(handle);
    },
  };
}
