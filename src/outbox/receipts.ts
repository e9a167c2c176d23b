import { groupBy } from '../core/collections.ts';
import type { Database } from '../database/database.ts';
import { rowsOf, sql } from '../database/sql.ts';
import type { Tx } from '../database/types.ts';

export interface ReceiptKey {
  tenant: string;
  messageId: string;
}

export type Handled<Result> = { duplicate: false; result: Result } | { duplicate: true; result?: undefined };

/** Runs `work` unless the message has a receipt, and writes the receipt in the same transaction. */
export async function handleOnce<Result>(
  database: Database,
  { tenant, messageId }: ReceiptKey,
  work: (tx: Tx) => Promise<Result>,
  given?: Tx,
): Promise<Handled<Result>> {
  const handle = async (tx: Tx): Promise<Handled<Result>> => {
    // A copy of the message that is being handled elsewhere waits here, to learn whether that commits.
    const written = await database.join(tx, (joined) =>
      joined.query(sql`
        insert into batonflow.receipts (tenant, message_id, created_at) values (${tenant}, ${messageId}, batonflow.now())
            on conflict do nothing
        returning 1`),
    );
    if (written.length === 0) return { duplicate: true };
    try {
      return { duplicate: false, result: await work(tx) };
    } catch (error) {
      // The caller may catch this and commit. If the transaction is broken instead, it takes the receipt with it.
      const forget = sql`delete from batonflow.receipts where tenant = ${tenant} and message_id = ${messageId}`;
      if (given)
        await database
          .reader(tx)
          .query(forget)
          .catch(() => {});
      throw error;
    }
  };
  return given ? handle(given) : database.hostTransaction(handle);
}

const maxSwept = 1000;

/** Removes some of the receipts that are older than `retentionMs`. True if there may be more. */
export async function sweepReceipts(database: Database, retentionMs: number): Promise<boolean> {
  const old = await database.query<ReceiptKey>(sql`
    select tenant, message_id as "messageId" from batonflow.receipts
     where created_at < batonflow.now() - ${retentionMs}::bigint * interval '1 ms'
     order by created_at
     limit ${maxSwept}`);
  for (const batch of groupBy(old, (receipt) => database.batchKey(receipt)).values()) {
    await database.query(sql`
      delete from batonflow.receipts r
       using ${rowsOf('k', batch, { tenant: ['text', (key) => key.tenant], message_id: ['text', (key) => key.messageId] })}
       where r.tenant = k.tenant and r.message_id = k.message_id ${database.onShard('r', batch)}
         and (r.created_at < batonflow.now() - ${retentionMs}::bigint * interval '1 ms') is true`);
  }
  return old.length === maxSwept;
}
