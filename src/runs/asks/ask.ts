import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { BatonflowError, quote } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import { type Duration, durationSchema } from '../../core/time.ts';
import { check, idSchema } from '../../core/validation.ts';
import type { Database } from '../../database/database.ts';
import { sql } from '../../database/sql.ts';
import { isQueued } from '../concurrency/place.ts';
import type { KeyAddress, NewSignal, Signaller } from '../inputs/signaller.ts';
import { type Ask, findAsk } from '../storage/asks.ts';
import type { SignalKey } from '../storage/signal-keys.ts';
import type { ReplyWaiters } from './replies.ts';

export interface AskOptions {
  /** A repeat sends nothing, and gets the same reply. It holds per run and branch, even after the run's end. */
  dedupKey?: string;
  /** Keeps the signal for the waits of one branch, named by its id or its token. */
  branch?: string;
  /** Stops the waiting. A signal that has been sent stays sent. */
  signal?: AbortSignal;
  /** Stops it with `wait_timeout`, this long after the signal was recorded. */
  timeout?: Duration;
}

export interface AskDependencies {
  database: Database;
  signaller: Signaller;
  replies: ReplyWaiters;
  /** Counts the sending towards the caller's share of the calls in flight. The wait that follows counts for nothing. */
  admit<Result>(call: () => Promise<Result>, parameters: readonly unknown[]): Promise<Result>;
}

const maxTimeoutMs = 24 * 3_600_000;

const askSchema = z.strictObject({
  dedupKey: idSchema.optional(),
  branch: idSchema.optional(),
  signal: z.instanceof(AbortSignal).optional(),
  timeout: durationSchema
    .refine((ms) => ms >= 1 && ms <= maxTimeoutMs, 'must be from 1 ms to 24 hours')
    .optional(),
});

/** Sends the signal, and waits for the function's reply to it. */
export async function ask(
  deps: AskDependencies,
  caller: Caller,
  address: string | KeyAddress,
  sent: NewSignal,
  options: unknown = {},
): Promise<unknown> {
  const { database, signaller, replies } = deps;
  const { tx, ...rest } = Object(options);
  if (tx !== undefined || database.isInHostTransaction)
    throw new BatonflowError(
      'invalid_transaction',
      'runs.ask cannot be part of a transaction, since the run replies only once the signal has committed. ' +
        'Ask after the transaction, or use runs.signal.',
    );
  const given = Object(options) === options ? rest : options;
  const checked = check(askSchema, given, 'invalid_argument', 'The options object of runs.ask');
  const { dedupKey = randomUUID(), branch, signal, timeout } = checked;
  signal?.throwIfAborted();
  const key = await deps.admit(async () => {
    if (caller.deliveryKey) await refuseOwnCall(database, caller, address);
    const { runId, duplicate } = await signaller.submit(address, {
      ...sent,
      dedupKey,
      branch,
      asker: { limited: caller.limited === true },
    });
    const key = { tenant: caller.tenant, runId, branch: branch ?? null, dedupKey };
    if (duplicate) await requireRepeat(database, caller, key, sent.name);
    return key;
  }, [sent.payload]);
  if (timeout === undefined) return replies.waitFor(key, signal);

  const expiry = new AbortController();
  const timer = setTimeout(() => expiry.abort(), timeout);
  try {
    return await replies.waitFor(key, signal ? AbortSignal.any([signal, expiry.signal]) : expiry.signal);
  } catch (error) {
    throw expiry.signal.aborted && error === expiry.signal.reason ? await notYet(database, key) : error;
  } finally {
    clearTimeout(timer);
  }
}

/** A run that waits for a call cannot reply to that call's handler. It does not wait for a dispatch. */
async function refuseOwnCall(
  db: Database,
  { tenant, deliveryKey }: Caller,
  to: string | KeyAddress,
): Promise<void> {
  const isAddressed =
    typeof to === 'string'
      ? sql`r.run_id = ${to}`
      : sql`r.workflow_id = ${to.workflow} and r.key = ${to.key} and r.ended_at is null`;
  const [own] = await db.query<{ runId: string }>(sql`
    select r.run_id as "runId" from batonflow.outbox o, batonflow.runs r
     where o.tenant = ${tenant} and o.entry_id = ${deliveryKey} and o.kind = 'call'
       and r.tenant = ${tenant} and r.run_id = o.run_id and ${isAddressed}`);
  if (own)
    throw new BatonflowError(
      'invalid_argument',
      `Run ${own.runId} is waiting for this call, and so could not reply to it. Return the value from the handler, or use runs.signal.`,
    );
}

async function notYet(db: Database, { tenant, runId, dedupKey }: SignalKey): Promise<BatonflowError> {
  // Only the wording depends on this, so an outage must not hide the timeout.
  const queued = await db
    .query(
      sql`select from batonflow.runs r where r.tenant = ${tenant} and r.run_id = ${runId} and ${isQueued}`,
    )
    .catch(() => []);
  const why = queued.length > 0 ? 'is queued, and cannot reply until its turn comes' : 'has not replied yet';
  return new BatonflowError(
    'wait_timeout',
    `Run ${runId} has the signal, but ${why}. To wait on, ask again with the dedupKey ${quote(dedupKey, 255)}.`,
  );
}

/** Throws unless the signal that has this key is the same ask, and its reply is for this caller to read. */
async function requireRepeat(
  database: Database,
  caller: Caller,
  key: SignalKey,
  name: string,
): Promise<void> {
  const conflict = (use: string): BatonflowError =>
    new BatonflowError(
      'idempotency_conflict',
      `The dedupKey ${quote(key.dedupKey)} was used ${use}, so nothing was sent. Use a new one.`,
    );
  const first = await findAsk(database, key);
  if (!first) throw conflict('for a signal that asked for no reply');
  if (!isSameSender(first, caller) && !mayReadHistory(caller)) throw conflict('by someone else');
  if (first.name !== name) throw conflict(`for the signal "${first.name}"`);
}

/** A key is not the host's service of the same name. */
function isSameSender({ actor: first, limited }: Pick<Ask, 'actor' | 'limited'>, { actor }: Caller): boolean {
  if (actor.kind === 'user') return first.userId === actor.userId;
  return (
    limited && first.kind === 'service' && actor.kind === 'service' && first.serviceId === actor.serviceId
  );
}

/** Operators and the host's own code find every reply there anyway. */
function mayReadHistory({ actor, limited, rights }: Caller): boolean {
  return rights.includes('runs:operate') || (actor.kind !== 'user' && !limited);
}
