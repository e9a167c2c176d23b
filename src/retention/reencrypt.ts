import { setTimeout as delay } from 'node:timers/promises';
import { groupBy } from '../core/collections.ts';
import { BatonflowError } from '../core/errors.ts';
import type { Database } from '../database/database.ts';
import { registerKeys, releaseOtherKeys, requiredKeys } from '../database/key-register.ts';
import { exclusively } from '../database/migrate.ts';
import { findWorkerWithOtherKey } from '../runs/workers.ts';
import { resealRows, type Sighting, sealedColumns, surveyRows } from './reseal-rows.ts';
import { type Table, tables } from './tables.ts';

export interface Reencrypted {
  /** Everything is under the first key, and the others may be dropped. */
  complete: boolean;
  /** How many rows were rewritten. */
  rewritten: number;
  /** How many rows were left because they stayed locked. */
  busy: number;
  /** How many rows were left because they cannot be decrypted. */
  undecryptable: number;
  /** The ids of the keys that a process now needs in order to start. */
  requiredKeys: string[];
}

/** Runs one short step, or throws if the engine has closed. */
type Guard = <Result>(step: () => Promise<Result>) => Promise<Result>;

interface Pass {
  found: number;
  rewritten: number;
  undecryptable: number;
}

const maxPasses = 5;
const pauseMs = 50;
const maxBatchRows = 200;
const maxBatchBytes = 4 * 1024 * 1024;

/** Rewrites whatever is not under the first key, until a whole pass finds nothing. It may be repeated at any point. */
export async function reencrypt(database: Database, guard: Guard): Promise<Reencrypted> {
  database.refuseReentry('engine.reencrypt');
  await guard(() => prepare(database));
  let rewritten = 0;
  let last: Pass;
  for (let passes = 1; ; passes++) {
    last = { found: 0, rewritten: 0, undecryptable: 0 };
    for (const table of Object.values<Table>(tables)) await passOver(database, guard, table, last);
    rewritten += last.rewritten;
    if (last.found === last.undecryptable || passes === maxPasses) break;
    await delay(pauseMs);
  }
  const { found, undecryptable } = last;
  const busy = found - last.rewritten - undecryptable;
  return guard(() =>
    exclusively(database, async (tx) => {
      const complete = found === 0 && !(await findWorkerWithOtherKey(tx));
      if (complete) await releaseOtherKeys(tx);
      return { complete, rewritten, busy, undecryptable, requiredKeys: await requiredKeys(tx) };
    }),
  );
}

async function prepare(database: Database): Promise<void> {
  if (!database.vault.enabled)
    throw new BatonflowError('invalid_configuration', 'engine.reencrypt() needs the option encryption.');
  const worker = await findWorkerWithOtherKey(database);
  if (worker) {
    throw new BatonflowError(
      'invalid_configuration',
      `A live worker encrypts with ${worker.keyId === null ? 'no key' : `the key "${worker.keyId}"`}, and this ` +
        `process with "${database.vault.keyId}". Reencrypt once every process has the same first key.`,
    );
  }
  // Another process may have released this one's key since it started.
  await exclusively(database, registerKeys);
}

async function passOver(database: Database, guard: Guard, table: Table, pass: Pass): Promise<void> {
  if (sealedColumns(table).length === 0) return;
  let page: Sighting[] = [];
  do {
    const after = page.at(-1);
    page = await guard(() => surveyRows(database, table, after));
    for (const batch of toBatches(page.filter(({ staleBytes }) => staleBytes !== null))) {
      const done = await guard(() => database.write(undefined, (tx) => resealRows(tx, table, batch)));
      pass.found += batch.length;
      pass.rewritten += done.rewritten;
      pass.undecryptable += done.undecryptable;
    }
  } while (page.length > 0);
}

/** Each is of one tenant, and small enough that its locks are short. */
function toBatches(stale: readonly Sighting[]): Iterable<Sighting[]> {
  let bytes = 0;
  return groupBy(stale, ({ key, staleBytes }) => {
    bytes += Math.max(staleBytes ?? 0, maxBatchBytes / maxBatchRows);
    return `${Math.floor(bytes / maxBatchBytes)} ${key.tenant}`;
  }).values();
}
