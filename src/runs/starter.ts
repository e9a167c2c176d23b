import { v7 as timeOrderedUuid } from 'uuid';
import type { Caller } from '../core/identity.ts';
import { isName } from '../core/validation.ts';
import { Batcher } from '../database/batcher.ts';
import type { Database } from '../database/database.ts';
import type { Transaction, Tx } from '../database/types.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { encodeInput, titleOf } from '../workflow/admission.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import type { Catalog } from './catalog.ts';
import type { Executor } from './executor/executor.ts';
import { type Claimant, digestOf, type Holder, readHolders, type Started, toAnswer } from './idempotency.ts';
import type { PublishedPin } from './published.ts';
import { insertReadyRuns } from './rows.ts';
import type { NewRun } from './run.ts';

export interface StarterParts {
  database: Database;
  wakeups: Wakeups;
  catalog: Catalog;
  executor: Executor;
}

/** Records starts. */
export class Starter {
  readonly #parts: StarterParts;
  readonly #batcher: Batcher<NewRun, Holder>;
  readonly #documents: Batcher<{ tenant: string; workflowId: string }, PublishedPin | undefined>;

  constructor(parts: StarterParts) {
    const { database, catalog } = parts;
    this.#parts = parts;
    this.#documents = new Batcher({
      keyOf: (wanted) => database.batchKey(wanted),
      flush: (wanted) => catalog.published.newest(database, wanted),
    });
    this.#batcher = new Batcher({
      keyOf: (start) => database.batchKey(start),
      bytesOf: ({ input }) => input.length,
      flush: (starts) => database.batchTransaction((tx) => this.#insert(tx, starts)),
    });
  }

  async start(
    caller: Caller,
    workflowId: string,
    input: unknown,
    { idempotencyKey, tx }: { idempotencyKey?: string; tx?: Tx },
  ): Promise<Started> {
    const { database, executor } = this.#parts;
    const idempotency =
      idempotencyKey === undefined ? undefined : { key: idempotencyKey, inputDigest: digestOf(input) };
    const claimant = { tenant: caller.tenant, runId: timeOrderedUuid(), workflowId, idempotency };
    let prepared: { start: NewRun; workflow?: Workflow };
    try {
      prepared = await this.#prepare(claimant, caller, input, tx);
    } catch (refusal) {
      // The definition may have changed since the start that this one repeats.
      if (!idempotency || !isName(workflowId)) throw refusal;
      const holder = (await readHolders(database.reader(tx), [claimant])).get(claimant.runId);
      if (holder?.inputDigest !== idempotency.inputDigest) throw refusal;
      return toAnswer(claimant, holder);
    }
    const { start, workflow } = prepared;
    if (!tx && (await executor.tryStart(start, workflow))) return toAnswer(start, start);
    if (!tx) return toAnswer(start, await this.#batcher.submit(start));
    return toAnswer(start, (await database.join(tx, (joined) => this.#insert(joined, [start])))[0] as Holder);
  }

  async #prepare(
    { tenant, runId, workflowId, idempotency }: Claimant,
    { actor }: Caller,
    given: unknown,
    tx: Tx | undefined,
  ): Promise<{ start: NewRun; workflow?: Workflow }> {
    const { database, catalog } = this.#parts;
    const pin = await this.#choose(tenant, workflowId, tx);
    const { version, source, requires } = pin;
    const workflow = await catalog.workflowOf(database.reader(tx), pin);
    const input = await encodeInput(workflow, workflowId, given);
    const title = titleOf(workflow, input);
    const inputChecked = workflow !== undefined;
    return {
      workflow,
      start: {
        tenant,
        runId,
        workflowId,
        version,
        source,
        requires,
        title,
        input,
        inputChecked,
        actor,
        idempotency,
      },
    };
  }

  async #choose(tenant: string, workflowId: string, tx: Tx | undefined): Promise<PublishedPin> {
    const { database, catalog } = this.#parts;
    const db = database.reader(tx);
    const wanted = { tenant, workflowId };
    let document: PublishedPin | undefined;
    if (isName(workflowId)) {
      document = tx
        ? (await catalog.published.newest(db, [wanted]))[0]
        : await this.#documents.submit(wanted);
    }
    return catalog.choose(db, tenant, workflowId, document);
  }

  async #insert(tx: Transaction, starts: NewRun[]): Promise<Holder[]> {
    const inserted = new Set(
      (await tx.query<{ run_id: string }>(insertReadyRuns(starts))).map((row) => row.run_id),
    );
    tx.afterCommit(() => {
      this.#parts.wakeups.announce('runs-ready');
      for (const { tenant } of starts) this.#parts.wakeups.announce(`changed:${tenant}`);
    });
    // A start with no key can clash only with itself, after a fused commit whose reply was lost.
    const repeats = starts.filter((start) => start.idempotency && !inserted.has(start.runId));
    const holders = repeats.length > 0 ? await readHolders(tx, repeats) : new Map<string, Holder>();
    return starts.map((start) => holders.get(start.runId) ?? start);
  }
}
