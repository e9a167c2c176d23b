import { decode, type Encoded, encodeOwn } from '../../database/codec.ts';
import type { Vault } from '../../database/encryption/vault.ts';
import { type Queryable, rowsOf, sql } from '../../database/sql.ts';
import { type Cancellation, type RunKey, runKeyFields } from '../run.ts';
import { readRun } from './runs-table.ts';

export async function readCancellation(db: Queryable, run: RunKey): Promise<Cancellation | null> {
  const { cancellation } = await readRun<{ cancellation: string | null }>(db, run, sql`r.cancellation`);
  return toCancellation(db.vault, cancellation);
}

export function toCancellation(vault: Vault, stored: string | null): Cancellation | null {
  return stored === null ? null : decode(vault.decrypt<Encoded>(stored));
}

/** A run keeps its first, so a withdrawal that an operator finishes by terminating is still one. `tx` has locked the runs. */
export async function saveCancellations(
  tx: Queryable,
  runs: readonly (RunKey & { cancellation: Cancellation })[],
): Promise<void> {
  await tx.query(sql`
    update batonflow.runs r set cancellation = coalesce(r.cancellation, n.cancellation), amending = false
      from ${rowsOf('n', runs, {
        ...runKeyFields,
        cancellation: ['encrypted', ({ cancellation }) => tx.vault.encrypt(encodeOwn(cancellation))],
      })}
     where r.tenant = n.tenant and r.run_id = n.run_id ${tx.onShard('r', runs)}`);
}
