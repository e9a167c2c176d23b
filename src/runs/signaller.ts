import type { DurableContext } from '../core/durable-context.ts';
import { BatonflowError } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import { Batcher } from '../database/batcher.ts';
import { type Encoded, encodeContext, encodeOwn } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import { sql } from '../database/sql.ts';
import type { Queryable, Tx } from '../database/types.ts';
import { encodeSignal, undeclaredSignal } from '../workflow/admission.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import { findByKey, type KeyAddress, keyNotFound } from './business-keys.ts';
import type { Catalog } from './catalog.ts';
import type { Intake } from './intake.ts';
import type { Pin } from './published.ts';
import { readRuns } from './read.ts';
import { hasEnded, keyOf, type RunKey, runEnded, runNotFound } from './run.ts';

export interface Signal {
  tenant: string;
  name: string;
  payload: unknown;
  actor: Actor;
  dedupKey?: string;
  /** A branch's token or id. */
  branch?: string;
  context?: DurableContext;
}

/** The version that a run is pinned to. It is read without a lock, since the executor notices a change. */
interface Pinned extends Pin {
  /** As stored by a process that has the code. */
  signals: string[] | null;
}

/** Checks signals against their run's version, and records them. */
export class Signaller {
  readonly #database: Database;
  readonly #catalog: Catalog;
  readonly #intake: Intake;
  readonly #pinned: Batcher<RunKey, Pinned | undefined>;

  constructor(database: Database, catalog: Catalog, intake: Intake) {
    this.#database = database;
    this.#catalog = catalog;
    this.#intake = intake;
    this.#pinned = new Batcher({
      keyOf: (run) => database.batchKey(run),
      flush: (runs) => readPinned(database, runs),
    });
  }

  /** `address` is a run's id or its business key. */
  async send(address: string | KeyAddress, signal: Signal, tx?: Tx): Promise<{ duplicate: boolean }> {
    if (typeof address === 'string') return this.#sendTo({ ...signal, runId: address }, tx);
    const holder = await findByKey(this.#database.reader(tx), signal.tenant, address, signal);
    if (!holder) throw keyNotFound(address);
    return this.#sendTo({ ...signal, runId: holder.runId }, tx);
  }

  async #sendTo(
    { name, payload: given, branch, context: givenContext, ...signal }: Signal & RunKey,
    tx?: Tx,
  ): Promise<{ duplicate: boolean }> {
    const pinned = tx
      ? (await readPinned(this.#database.reader(tx), [signal]))[0]
      : await this.#pinned.submit(signal);
    if (!pinned) throw runNotFound(signal.runId);
    const workflow = await this.#catalog.workflowOf(this.#database.reader(tx), pinned);

    let payload = encodeOwn(undefined);
    let unchecked: Encoded | undefined;
    let context: Encoded | undefined;
    let refusal: BatonflowError | undefined;
    try {
      requireDeclared(pinned, workflow, name, branch);
      context = givenContext && encodeContext(givenContext);
      payload = await encodeSignal(workflow, name, given);
      if (pinned.source === 'code' && workflow && workflow.signals[name] !== true) {
        // The run may continue as new, onto a version with another schema.
        const sent = await encodeSignal(undefined, name, given).catch(() => payload);
        if (sent !== payload) unchecked = sent;
      }
    } catch (error) {
      // A duplicate is recognised before any refusal, and only the run's lock can tell one.
      if (!(error instanceof BatonflowError) || signal.dedupKey === undefined) throw error;
      refusal = error;
    }
    return this.#intake.record(
      {
        ...signal,
        context,
        branch: branch ?? null,
        body: { kind: 'signal', name, payload, checkedFor: workflow?.version, given: unchecked },
        admit: (run) => refusal ?? (hasEnded(run.status) || run.closing ? runEnded(run) : 'record'),
      },
      tx,
    );
  }
}

function requireDeclared(
  pinned: Pinned,
  workflow: Workflow | undefined,
  name: string,
  branch: string | undefined,
): void {
  const named = { id: pinned.workflowId, version: pinned.version };
  const declared = workflow ? Object.keys(workflow.signals) : (pinned.signals ?? []);
  if (!declared.includes(name)) throw undeclaredSignal(named, name, declared);
  // A token says nothing of its branch until the run has made it.
  if (!workflow?.branchSignals || branch === undefined || branch.includes(':')) return;
  const awaited = (Object.hasOwn(workflow.branchSignals, branch) && workflow.branchSignals[branch]) || [];
  if (!awaited.includes(name)) throw undeclaredSignal(named, name, awaited, branch);
}

async function readPinned(db: Queryable, runs: RunKey[]): Promise<(Pinned | undefined)[]> {
  const found = await readRuns<Pinned>(
    db,
    runs,
    sql`r.workflow_id as "workflowId", r.version, r.source,
        (select to_json(v.signals) from batonflow.workflow_versions v
          where v.workflow_id = r.workflow_id and v.version = r.version) as signals`,
  );
  return runs.map((run) => found.get(keyOf(run)));
}
