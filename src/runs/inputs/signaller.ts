import { LRUCache } from 'lru-cache';
import { BatonflowError } from '../../core/errors.ts';
import type { Actor, DurableContext } from '../../core/identity.ts';
import { Batcher } from '../../database/batching/batcher.ts';
import { type Encoded, encodeContext, encodeOwn } from '../../database/codec.ts';
import type { Database } from '../../database/database.ts';
import { isOutage } from '../../database/failures.ts';
import { type Queryable, type Sql, sql, type Tx } from '../../database/sql.ts';
import { encodeSignal, undeclaredSignal, type Workflow } from '../../workflow/define-workflow.ts';
import type { Catalog, VersionPin } from '../catalog.ts';
import type { Executor } from '../executor/executor.ts';
import { keyOf, type Receipt, type RunKey, runNotFound } from '../run.ts';
import { type CommandRequest, refuseIfEnding } from '../storage/command-writer.ts';
import type { SignalBody } from '../storage/commands.ts';
import { readRuns } from '../storage/runs-table.ts';
import { newestIn, ranges, runsOf } from '../views/ranges.ts';

export interface NewSignal {
  tenant: string;
  name: string;
  payload: unknown;
  actor: Actor;
  dedupKey?: string;
  /** A branch's token or id. */
  branch?: string;
  context?: DurableContext;
  start?: SignalBody['start'];
  /** Its sender wants a reply. It must have a `dedupKey`. */
  asker?: { limited: boolean };
}

/** The version that a run is pinned to. It is read without a lock, since the executor validates again if it changes. */
export interface RunVersion extends VersionPin {
  /** As stored by a process that has the code. */
  signals?: string[] | null;
}

/** Names the open run of a workflow that has this business key. */
export interface KeyAddress {
  workflow: string;
  key: string;
}

type AddressedSignal = NewSignal & RunKey;

/** Validates signals against their run's version, and submits them. */
export class Signaller {
  readonly #database: Database;
  readonly #catalog: Catalog;
  readonly #executor: Executor;
  readonly #versions: Batcher<RunKey, RunVersion | undefined>;
  /** By a signal's name and tenant, the version that has had it lately. False if several have. */
  readonly #usualVersions = new LRUCache<string, RunVersion | false>({
    maxSize: 1024 * 1024,
    sizeCalculation: (_, key) => 500 + key.length,
    ttl: 60_000,
  });

  constructor(database: Database, catalog: Catalog, executor: Executor) {
    this.#database = database;
    this.#catalog = catalog;
    this.#executor = executor;
    this.#versions = new Batcher({
      keyOf: (run) => database.batchKey(run),
      flush: (runs) => readVersions(database, runs),
      contention: database.contention,
    });
  }

  /** `address` is a run's id or its business key. */
  async send(address: string | KeyAddress, given: NewSignal, tx?: Tx): Promise<{ duplicate: boolean }> {
    const { duplicate } = await this.submit(address, given, tx);
    return { duplicate };
  }

  /** As `send`, and tells which run has the signal. */
  async submit(address: string | KeyAddress, given: NewSignal, tx?: Tx): Promise<Receipt> {
    const signal = { runId: await this.#findRunId(address, given, tx), ...given };
    const input = {
      guess: signal.asker ? undefined : () => this.#guess(signal),
      build: () => this.#build(signal, tx),
      orderedFor: signal,
    };
    return this.#executor.submit(input, tx);
  }

  /** Finds the run and validates the signal, and writes nothing. `version` is for a run that is not stored yet. */
  async prepare(
    address: string | KeyAddress,
    given: NewSignal,
    version?: RunVersion,
    tx?: Tx,
  ): Promise<CommandRequest> {
    return this.#build({ runId: await this.#findRunId(address, given, tx), ...given }, tx, version);
  }

  async #findRunId(address: string | KeyAddress, signal: NewSignal, tx: Tx | undefined): Promise<string> {
    if (typeof address === 'string') return address;
    const run = await findByKey(
      this.#database.forTenant(signal.tenant).reader(tx),
      signal.tenant,
      address,
      signal,
    );
    if (run) return run.runId;
    throw new BatonflowError(
      'run_not_found',
      `Workflow "${address.workflow}" has no run with the key ${JSON.stringify(address.key)}.`,
    );
  }

  /** The cached version may be out of date, so only the stored one can refuse the signal. */
  async #guess(signal: AddressedSignal): Promise<CommandRequest | undefined> {
    const { runCache, isRunning } = this.#executor;
    if (!isRunning) return this.#guessVersion(signal);
    const sent = { name: signal.name, branch: signal.branch };
    await runCache.catchingUp(signal, sent);
    const version = runCache.awaiting(signal, sent);
    if (!version) return undefined;
    return this.#validate(this.#database, version, signal).catch(
      () => void this.#database.fallbacks.count('signal_checked_again'),
    );
  }

  /** Saves reading the run's version. The statement that records the signal checks it. */
  async #guessVersion(signal: AddressedSignal): Promise<CommandRequest | undefined> {
    const version = this.#usualVersions.get(usualKeyOf(signal));
    if (!version || this.#database.sharded) return undefined;
    const request = await this.#validate(this.#database.forTenant(signal.tenant), version, signal).catch(
      () => void this.#database.fallbacks.count('signal_checked_again'),
    );
    return request && Object.assign(request, { guessedVersion: version });
  }

  #noteVersion(signal: AddressedSignal, version: RunVersion): void {
    const key = usualKeyOf(signal);
    const usual = this.#usualVersions.get(key);
    if (usual === undefined) this.#usualVersions.set(key, version);
    else if (
      usual &&
      (usual.workflowId !== version.workflowId ||
        usual.version !== version.version ||
        usual.source !== version.source)
    )
      this.#usualVersions.set(key, false);
  }

  async #build(signal: AddressedSignal, tx: Tx | undefined, known?: RunVersion): Promise<CommandRequest> {
    const db = this.#database.forTenant(signal.tenant).reader(tx);
    const version =
      known ?? (tx ? (await readVersions(db, [signal]))[0] : await this.#versions.submit(signal));
    if (!version) throw runNotFound(signal.runId);
    if (!tx && !known) this.#noteVersion(signal, version);
    return this.#validate(db, version, signal).catch((refusal) => {
      if (isOutage(refusal) || !(refusal instanceof BatonflowError) || signal.dedupKey === undefined)
        throw refusal;
      return { ...toRequest(signal, { payload: encodeOwn(undefined) }), refusal };
    });
  }

  async #validate(db: Queryable, version: RunVersion, signal: AddressedSignal): Promise<CommandRequest> {
    const { name, start } = signal;
    const workflow = await this.#catalog.workflowOf(db, version);
    requireDeclared(version, workflow, signal);
    const context = signal.context && encodeContext(signal.context);
    const payload = await encodeSignal(workflow, name, signal.payload);
    // The run may continue as new, onto a version with another schema.
    const mayDiffer = version.source === 'code' && workflow && workflow.signals[name] !== true;
    const sent = mayDiffer
      ? await encodeSignal(undefined, name, signal.payload).catch(() => {
          db.fallbacks.count('signal_original_dropped');
          return payload;
        })
      : payload;
    const given = sent === payload ? undefined : sent;
    return toRequest(signal, { payload, checkedFor: workflow?.version, given, start }, context);
  }
}

function usualKeyOf({ name, tenant }: NewSignal): string {
  return `${name}\0${tenant}`;
}

function toRequest(
  { tenant, runId, actor, branch, name, dedupKey, asker }: AddressedSignal,
  fields: Omit<SignalBody, 'kind' | 'name'>,
  context?: Encoded,
): CommandRequest {
  const body = { kind: 'signal', name, ...fields } as const;
  return {
    tenant,
    runId,
    actor,
    context,
    branch: branch ?? null,
    body,
    dedupKey,
    asker,
    decide: refuseIfEnding,
  };
}

function requireDeclared(
  stored: RunVersion,
  workflow: Workflow | undefined,
  { name, branch }: NewSignal,
): void {
  const named = { id: stored.workflowId, version: stored.version };
  const declared = workflow ? Object.keys(workflow.signals) : (stored.signals ?? []);
  if (!declared.includes(name)) throw undeclaredSignal(named, name, declared);
  // A token cannot be traced to its branch until the run has created it.
  if (!workflow?.branchSignals || branch === undefined || branch.includes(':')) return;
  const awaited = (Object.hasOwn(workflow.branchSignals, branch) && workflow.branchSignals[branch]) || [];
  if (!awaited.includes(name)) throw undeclaredSignal(named, name, awaited, branch);
}

export async function readVersions(db: Queryable, runs: RunKey[]): Promise<(RunVersion | undefined)[]> {
  const found = await readRuns<RunVersion>(
    db,
    runs,
    sql`r.workflow_id as "workflowId", r.version, r.source,
        (select to_json(v.signals) from batonflow.workflow_versions v
          where v.workflow_id = r.workflow_id and v.version = r.version) as signals`,
  );
  return runs.map((run) => found.get(keyOf(run)));
}

export interface KeyHolder {
  runId: string;
  open: boolean;
  /** It has already recorded the signal that is being sent. */
  hasSignal: boolean;
}

const fewRuns = 20;

/** The run that a signal by key is for: one that has recorded it already, or else the open one, or else the latest. */
export async function findByKey(
  db: Queryable,
  tenant: string,
  { workflow, key }: KeyAddress,
  signal: { dedupKey?: string; branch?: string } = {},
): Promise<KeyHolder | undefined> {
  const scope = { db, tenant };
  const isSignal = sql`s.tenant = ${tenant} and s.branch = ${signal.branch ?? ''} and s.dedup_key = ${signal.dedupKey ?? ''}`;
  const read = (runs: Sql): Promise<(KeyHolder & { workflow: string })[]> =>
    db.query(sql`
      select r.run_id as "runId", r.workflow_id as workflow, r.ended_at is null as open,
             exists (select from batonflow.signal_keys s where ${isSignal} and s.run_id = r.run_id offset 0) as "hasSignal"
        from (${runs}) r
       order by "hasSignal" desc, open desc, r.created_at desc, r.run_id desc`);
  const columns = sql`r.run_id, r.workflow_id, r.created_at, r.ended_at`;
  let found = await read(newestIn(scope, ranges.key(key), { columns, length: sql`${fewRuns}` }));
  // A key that is used again and again has too many runs to read, so each of the three is looked up.
  if (found.length === fewRuns) {
    const ofWorkflow = sql`r.workflow_id = ${workflow}`;
    found = await read(sql`
      (select ${columns} from (select s.run_id from batonflow.signal_keys s where ${isSignal} offset 0) s,
              lateral (select * from ${runsOf(scope)} and r.run_id = s.run_id offset 0) r
        where ${ofWorkflow} and r.key = ${key} limit 1)
      union all
      (select ${columns} from ${runsOf(scope)} and ${ofWorkflow} and r.key = ${key} and r.ended_at is null)
      union all
      (select * from (${newestIn(scope, ranges.key(key), { columns, length: sql`null` })}) r where ${ofWorkflow} limit 1)`);
  }
  return found.find((run) => run.workflow === workflow);
}
