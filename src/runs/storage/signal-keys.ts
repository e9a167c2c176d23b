import { type Columns, inRuns, nothing, type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import { type RunKey, runKeyFields } from '../run.ts';

/** A sender's deduplication key for a signal. It holds for one run, or for one branch of it, even after the run's end. */
export interface SignalKey extends RunKey {
  branch: string | null;
  dedupKey: string;
}

export function hasDedupKey<Input extends { dedupKey?: string }>(
  input: Input,
): input is Input & { dedupKey: string } {
  return input.dedupKey !== undefined;
}

export function signalKeyId({ tenant, runId, branch, dedupKey }: SignalKey): string {
  return JSON.stringify([tenant, runId, branch ?? '', dedupKey]);
}

/** Those of the keys that have been stored, by `signalKeyId`. */
export async function readSeenSignalKeys(tx: Queryable, keys: readonly SignalKey[]): Promise<Set<string>> {
  if (keys.length === 0) return new Set();
  const seen = await tx.query<SignalKey>(sql`
    select s.tenant, s.run_id as "runId", s.branch, s.dedup_key as "dedupKey"
      from batonflow.signal_keys s, ${keyRows(keys)}
     where s.tenant = k.tenant and s.run_id = k.run_id and s.branch = k.branch and s.dedup_key = k.dedup_key
           ${tx.onShard('s', keys)}`);
  return new Set(seen.map(signalKeyId));
}

/** With `runs`, a table with a `run_id`, it inserts only the keys of those runs. */
export function insertSignalKeys(keys: readonly SignalKey[], runs?: Sql): Sql {
  return sql`insert into batonflow.signal_keys select * from ${keyRows(keys)} ${runs ? sql`where ${inRuns('k', runs)}` : nothing}`;
}

export const signalKeyFields: Columns<SignalKey> = {
  ...runKeyFields,
  branch: ['text', (key) => key.branch ?? ''],
  dedup_key: ['text', (key) => key.dedupKey],
};

export function keyRows(keys: readonly SignalKey[]): Sql {
  return rowsOf('k', keys, signalKeyFields);
}
