import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import { decode, encode } from '../../database/codec.ts';
import type { Database } from '../../database/database.ts';
import { isTransient } from '../../database/failures.ts';
import { sql, type Tx } from '../../database/sql.ts';
import type { RunKey } from '../run.ts';
import { type Command, findCommand } from '../storage/commands.ts';
import { findByKey, type KeyAddress, type KeyHolder, type NewSignal, type Signaller } from './signaller.ts';
import type { Starter, StartRequest } from './starter.ts';

export interface SignalledRun {
  runId: string;
  started: boolean;
  duplicate: boolean;
}

export interface SignalWithStartDependencies {
  database: Database;
  starter: Starter;
  signaller: Signaller;
}

type Start = Pick<StartRequest, 'deadline' | 'applicant'> & { input?: unknown };

const maxTries = 5;

/** Signals the open run with the key, starting one first if there is none. Both happen, or neither. */
export function signalWithStart(
  deps: SignalWithStartDependencies,
  caller: Caller,
  address: KeyAddress,
  signal: NewSignal,
  { input, deadline, applicant, tx: given }: Start & { tx?: Tx },
): Promise<SignalledRun> {
  const { database } = deps;
  const { tenant } = caller;
  return database.writeTogether(given, async (tx) => {
    const find = (): Promise<KeyHolder | undefined> =>
      findByKey(database.reader(tx), tenant, address, signal);
    for (let tries = 1; ; tries++) {
      try {
        let holder = await find();
        // The signals that the last run left are older than this one, and go first.
        if (holder && !holder.open && !holder.hasSignal) {
          const { forwarded } = await forwardSignals(deps, { tenant, runId: holder.runId }, tx);
          if (forwarded > 0) holder = await find();
        }
        return await send(deps, caller, { address, holder, signal, input, deadline, applicant }, tx);
      } catch (error) {
        if (!wasOvertaken(error) || tries === maxTries) throw error;
      }
    }
  });
}

/** Another caller started the run, or it ended, after it was looked for. */
function wasOvertaken(error: unknown): boolean {
  return hasCode(error, 'key_in_use', 'run_ended');
}

interface Sending extends Start {
  address: KeyAddress;
  holder: KeyHolder | undefined;
  signal: NewSignal;
}

async function send(
  { starter, signaller }: SignalWithStartDependencies,
  caller: Caller,
  { address, holder, signal, input, deadline, applicant }: Sending,
  tx: Tx,
): Promise<SignalledRun> {
  if (holder?.open || holder?.hasSignal) {
    const start = {
      input: encode(input, `The input of workflow "${address.workflow}"`),
      deadline: deadline instanceof Date ? deadline.toJSON() : deadline,
      applicant: applicant && { actor: applicant.actor, roles: applicant.roles },
    };
    const { duplicate } = await signaller.send(holder.runId, { ...signal, start }, tx);
    return { runId: holder.runId, started: false, duplicate };
  }
  // This signal is never forwarded: a workflow that does not wait for it would otherwise be started without end.
  const request = { key: address.key, deadline, applicant, tx };
  const { runId } = await starter.start(caller, address.workflow, input, request);
  return { runId, started: true, ...(await signaller.send(runId, signal, tx)) };
}

/**
 * Forwards, in order, the signals that `signalWithStart` sent to a run which then completed or failed without taking them.
 * Those that are refused stay where they are, and `refusal` is one of the reasons: a temporary one if there is any.
 */
export async function forwardSignals(
  deps: SignalWithStartDependencies,
  { tenant, runId }: RunKey,
  tx: Tx,
): Promise<{ forwarded: number; refusal?: BatonflowError }> {
  const { database } = deps;
  const db = database.reader(tx);
  const left = await db.query<KeyAddress & { seq: number }>(sql`
    select c.seq, r.workflow_id as workflow, r.key
      from batonflow.commands c join batonflow.runs r using (tenant, run_id)
     where tenant = ${tenant} and run_id = ${runId} and r.status in ('completed', 'failed')
       and c.kind = 'signal' and not c.forwarded
     order by c.seq
       for update of c`);
  const [address] = left;
  if (!address) return { forwarded: 0 };
  const forwarded: number[] = [];
  let refusal: BatonflowError | undefined;
  // One at a time, since together they may be too large for memory.
  for (const { seq } of left) {
    const { body, actor, context, branch } = (await findCommand(
      db,
      { tenant, runId },
      sql`c.seq = ${seq}`,
    )) as Command;
    if (body.kind !== 'signal' || !body.start) continue;
    const { name, given, payload, start } = body;
    const signal: NewSignal = {
      tenant,
      actor,
      name,
      payload: decode(given ?? payload),
      context: context ? decode(context) : undefined,
      branch: branch ?? undefined,
    };
    try {
      await database.writeTogether(tx, async (own) => {
        const holder = await findByKey(database.reader(own), tenant, address);
        const sending = { ...start, address, holder, signal, input: decode(start.input) };
        await send(deps, { tenant, actor, roles: [], rights: [] }, sending, own);
      });
      forwarded.push(seq);
    } catch (error) {
      if (!(error instanceof BatonflowError) || isTransient(error)) throw error;
      refusal = error;
      if (canForwardLater(error)) break;
    }
  }
  await db.query(sql`
    update batonflow.commands set forwarded = true
     where tenant = ${tenant} and run_id = ${runId} and seq = any(${forwarded}::int[])`);
  return { forwarded: forwarded.length, refusal };
}

/** Whether the same signal could be forwarded a little later. */
export function canForwardLater(refusal: BatonflowError): boolean {
  return wasOvertaken(refusal) || refusal.code === 'signal_limit';
}
