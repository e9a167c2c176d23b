import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import { decode, encode } from '../../database/codec.ts';
import type { Database } from '../../database/database.ts';
import { isOutage, isTransient } from '../../database/failures.ts';
import { nothing, type Queryable, type Sql, sql, type Tx } from '../../database/sql.ts';
import type { VersionPin } from '../catalog.ts';
import type { Executor } from '../executor/executor.ts';
import type { RunKey } from '../run.ts';
import { findCommand } from '../storage/commands.ts';
import {
  findByKey,
  type KeyAddress,
  type KeyHolder,
  type NewSignal,
  type RunVersion,
  type Signaller,
} from './signaller.ts';
import type { Starter, StartRequest } from './starter.ts';

export interface SignalledRun {
  runId: string;
  started: boolean;
  duplicate: boolean;
}

export interface SignalWithStartDependencies {
  database: Database;
  executor: Executor;
  starter: Starter;
  signaller: Signaller;
}

type Start = Pick<StartRequest, 'deadline' | 'applicant'> & { input?: unknown };

/** Runs `work` in a transaction. */
type Write = <Result>(work: (tx: Tx) => Promise<Result>) => Promise<Result>;

const maxTries = 5;

/** Signals the open run with the key, starting one first if there is none. Both happen, or neither. */
export async function signalWithStart(
  deps: SignalWithStartDependencies,
  caller: Caller,
  address: KeyAddress,
  signal: NewSignal,
  { input, deadline, applicant, tx }: Start & { tx?: Tx },
): Promise<SignalledRun> {
  const { database } = deps;
  const { tenant } = caller;
  const write: Write = (work) => database.writeTogether(tx, work);
  const find = (): Promise<KeyHolder | undefined> => findByKey(database.reader(tx), tenant, address, signal);
  for (let tries = 1; ; tries++) {
    try {
      let holder = await find();
      // The signals that the last run left are older than this one, and go first.
      if (holder && !holder.open && !holder.hasSignal) {
        const { forwarded } = await forwardSignals(deps, { tenant, runId: holder.runId }, tx ?? write);
        if (forwarded > 0) holder = await find();
      }
      const { send } = await prepare(
        deps,
        caller,
        { address, holder, signal, input, deadline, applicant },
        tx,
      );
      return await write(send);
    } catch (error) {
      if (!wasOvertaken(error) || tries === maxTries) throw error;
      database.fallbacks.count('signal_with_start_overtaken');
    }
  }
}

/** Another caller started the run, or it ended, after it was looked for. */
function wasOvertaken(error: unknown): boolean {
  return hasCode(error, 'key_in_use', 'run_ended');
}

/** `version` is set for a run that an earlier signal will start. */
type Holder = KeyHolder & { version?: RunVersion };

interface Sending extends Start {
  address: KeyAddress;
  holder: Holder | undefined;
  signal: NewSignal;
}

interface Prepared {
  /** The run that gets the signal. */
  holder: Holder;
  send(tx: Tx): Promise<SignalledRun>;
}

/** Runs the workflow's schemas, which may be slow, and writes nothing. */
async function prepare(
  { database, executor, starter, signaller }: SignalWithStartDependencies,
  caller: Caller,
  { address, holder, signal, input, deadline, applicant }: Sending,
  tx: Tx | undefined,
): Promise<Prepared> {
  if (holder?.open || holder?.hasSignal) {
    const start = {
      input: encode(input, `The input of workflow "${address.workflow}"`),
      deadline: deadline instanceof Date ? deadline.toJSON() : deadline,
      applicant: applicant && { actor: applicant.actor, roles: applicant.roles },
    };
    const request = await signaller.prepare(holder.runId, { ...signal, start }, holder.version, tx);
    return { holder, send: async (own) => ({ started: false, ...(await executor.submit(request, own)) }) };
  }
  const run = await starter.prepare(caller, address.workflow, input, {
    key: address.key,
    deadline,
    applicant,
    tx,
  });
  const version = run.workflow
    ? run
    : { signals: await readDeclaredSignals(database.reader(tx), run), ...run };
  // This signal is never forwarded: a workflow that does not wait for it would otherwise be started without end.
  const request = await signaller.prepare(run.runId, signal, version, tx);
  return {
    holder: { runId: run.runId, open: true, hasSignal: false, version },
    async send(own) {
      await executor.submit(run, own);
      return { started: true, ...(await executor.submit(request, own)) };
    },
  };
}

type LeftSignal = KeyAddress & { seq: number; bytes: number };
type Forwarding = { seq: number; send: Prepared['send'] } | BatonflowError;

/** More are read and validated one at a time, inside the transaction. */
const maxPreparedBytes = 8 * 1024 * 1024;

/**
 * Forwards, in order, the signals that `signalWithStart` sent to a run which then completed or failed without taking them.
 * They commit together, so that no later signal comes between them: `within` the caller's transaction, or one that it opens.
 * Those that are refused stay where they are, and `refusal` is one of the reasons: a temporary one if there is any.
 */
export async function forwardSignals(
  deps: SignalWithStartDependencies,
  run: RunKey,
  within: Tx | Write,
): Promise<{ forwarded: number; refusal?: BatonflowError }> {
  const { database } = deps;
  const given = typeof within === 'function' ? undefined : within;
  const write: Write = typeof within === 'function' ? within : (work) => work(within);
  const left = await readLeft(database.reader(given), run, nothing);
  if (left.length === 0) return { forwarded: 0 };
  const fit = left.reduce((sum, { bytes }) => sum + bytes, 0) <= maxPreparedBytes;
  const prepared: Forwarding[] = [];
  if (fit) for await (const each of prepareLeft(deps, run, left, given)) prepared.push(each);
  else database.fallbacks.count('signals_checked_in_transaction');

  const outcome = await write(async (tx) => {
    const db = database.reader(tx);
    if ((await readLeft(db, run, sql`for update of c`)).length !== left.length) return undefined;
    const forwarded: number[] = [];
    let refusal: BatonflowError | undefined;
    for await (const each of fit ? prepared : prepareLeft(deps, run, left, tx)) {
      if (each instanceof BatonflowError) {
        refusal = each;
        continue;
      }
      try {
        await database.writeTogether(tx, each.send);
        forwarded.push(each.seq);
      } catch (error) {
        refusal = asRefusal(error);
        break;
      }
    }
    await db.query(sql`
      update batonflow.commands set forwarded = true
       where tenant = ${run.tenant} and run_id = ${run.runId} and seq = any(${forwarded}::int[])`);
    return { forwarded: forwarded.length, refusal };
  });
  // Someone else has forwarded some of them meanwhile.
  return outcome ?? forwardSignals(deps, run, within);
}

function readLeft(db: Queryable, { tenant, runId }: RunKey, locking: Sql): Promise<LeftSignal[]> {
  return db.query<LeftSignal>(sql`
    select c.seq, octet_length(c.body) as bytes, r.workflow_id as workflow, r.key
      from batonflow.commands c join batonflow.runs r using (tenant, run_id)
     where tenant = ${tenant} and run_id = ${runId} and r.status in ('completed', 'failed')
       and c.kind = 'signal' and not c.forwarded
     order by c.seq ${locking}`);
}

/** Each is prepared as if those before it had been sent. It ends at a temporary refusal. */
async function* prepareLeft(
  deps: SignalWithStartDependencies,
  { tenant, runId }: RunKey,
  left: readonly LeftSignal[],
  tx: Tx | undefined,
): AsyncGenerator<Forwarding> {
  const db = deps.database.reader(tx);
  let holder: Holder | undefined;
  for (const { seq, workflow, key } of left) {
    const command = await findCommand(db, { tenant, runId }, sql`c.seq = ${seq}`);
    if (command?.body.kind !== 'signal' || !command.body.start) continue;
    const { actor, context, branch } = command;
    const { name, given, payload, start } = command.body;
    const address = { workflow, key };
    const signal: NewSignal = {
      tenant,
      actor,
      name,
      payload: decode(given ?? payload),
      context: context ? decode(context) : undefined,
      branch: branch ?? undefined,
    };
    holder ??= await findByKey(db, tenant, address);
    const sending = { ...start, address, holder, signal, input: decode(start.input) };
    const prepared = await prepare(deps, { tenant, actor, roles: [], rights: [] }, sending, tx).catch(
      asRefusal,
    );
    if (prepared instanceof BatonflowError) {
      yield prepared;
      if (canForwardLater(prepared)) return;
    } else {
      holder = prepared.holder;
      yield { seq, send: prepared.send };
    }
  }
}

function asRefusal(error: unknown): BatonflowError {
  if (!(error instanceof BatonflowError) || isTransient(error)) throw error;
  return error;
}

/** As stored by a process that has the code. */
async function readDeclaredSignals(
  db: Queryable,
  { workflowId, version }: VersionPin,
): Promise<string[] | undefined> {
  const [stored] = await db.query<{ signals: string[] }>(sql`
    select to_json(signals) as signals from batonflow.workflow_versions
     where workflow_id = ${workflowId} and version = ${version}`);
  return stored?.signals;
}

/** Whether the same signal could be forwarded a little later. */
export function canForwardLater(refusal: BatonflowError): boolean {
  return wasOvertaken(refusal) || isOutage(refusal) || hasCode(refusal, 'signal_limit');
}
