import { LRUCache } from 'lru-cache';
import { v7 as timeOrderedUuid } from 'uuid';
import { hasCode } from '../../core/errors.ts';
import type { Actor, Caller } from '../../core/identity.ts';
import { type Deadline, resolveDeadline, resolveFutureDeadline } from '../../core/time.ts';
import { startRunTrace } from '../../core/tracing.ts';
import { isName } from '../../core/validation.ts';
import { Batcher } from '../../database/batching/batcher.ts';
import { readClock } from '../../database/clock.ts';
import type { Database } from '../../database/database.ts';
import type { Tx } from '../../database/sql.ts';
import type { ExternalCaller } from '../../workflow/access.ts';
import { encodeInput, titleOf } from '../../workflow/define-workflow.ts';
import type { Catalog, DefinitionCandidates } from '../catalog.ts';
import type { Executor } from '../executor/executor.ts';
import type { NewRun, Receipt } from '../run.ts';
import { digestOf, findRepeated, type StartKeys } from '../storage/start-writer.ts';

export interface StartRequest {
  idempotencyKey?: string;
  key?: string;
  deadline?: Deadline;
  tx?: Tx;
  /** For a child, whose id its parent has chosen. */
  runId?: string;
  parentRunId?: string;
  /** The code's version as known to whoever asked for the run. This worker may be older. */
  minVersion?: number;
  /** No document may override the workflow. */
  codeOnly?: boolean;
  /** Who must pass the workflow's `startableBy`. If left out, the start is the host's own. */
  applicant?: ExternalCaller;
}

type Start = StartRequest & StartKeys & { actor: Actor; input: unknown };

/** Chooses the definition that a start runs, validates its input, and submits it. */
export class Starter {
  readonly #database: Database;
  readonly #catalog: Catalog;
  readonly #executor: Executor;
  readonly #documents: Batcher<Start, DefinitionCandidates>;
  /** The workflows for which a tenant's document was last found, so that a guess would be wasted. */
  readonly #overridden = new LRUCache<string, true>({
    maxSize: 1024 * 1024,
    sizeCalculation: (_, key) => 100 + key.length,
  });

  constructor(database: Database, catalog: Catalog, executor: Executor) {
    this.#database = database;
    this.#catalog = catalog;
    this.#executor = executor;
    this.#documents = new Batcher({
      contention: database.contention,
      keyOf: (start) => database.batchKey(start),
      flush: (starts) => catalog.published.newest(database, starts),
    });
  }

  /** Chooses the definition and validates the input, and writes nothing. The result is for `Executor.submit`. */
  async prepare(caller: Caller, workflowId: string, input: unknown, request: StartRequest): Promise<NewRun> {
    const start = toStart(caller, workflowId, input, request);
    return this.#prepare(start, await this.#findCandidates(start));
  }

  async start(caller: Caller, workflowId: string, input: unknown, request: StartRequest): Promise<Receipt> {
    const start = toStart(caller, workflowId, input, request);
    const { tenant, runId, idempotency, tx } = start;
    let isValid = false;
    const build = async (failedGuess?: NewRun): Promise<NewRun> => {
      const candidates = await this.#findCandidates(start);
      const run = failedGuess && !candidates.tenant ? failedGuess : await this.#prepare(start, candidates);
      isValid = true;
      return run;
    };
    try {
      return await this.#executor.submit({ guess: () => this.#guess(start), build }, tx);
    } catch (error) {
      if (isValid || !idempotency || !isName(workflowId) || hasCode(error, 'forbidden')) throw error;
      // A repeat succeeds even if the definition has changed since, and would refuse it today.
      const repeated = await findRepeated(this.#database.forTenant(tenant).reader(tx), start);
      if (repeated === undefined) throw error;
      return { runId: repeated, duplicate: repeated !== runId };
    }
  }

  /** Saves looking for a document: it uses this process's code, and the commit checks that the tenant has none. */
  async #guess(start: Start): Promise<NewRun | undefined> {
    const isInCode = this.#catalog.newestVersion(start.workflowId) !== undefined;
    if (!isInCode || this.#overridden.has(cacheKeyOf(start))) return undefined;
    const guess = await this.#prepare(start, {}).catch((error) => {
      // A document may accept what the code refuses. A schema that gave no answer is not asked twice.
      if (hasCode(error, 'too_slow')) throw error;
      return undefined;
    });
    if (guess) guess.yieldsToDocument = !start.codeOnly;
    return guess;
  }

  async #findCandidates(start: Start): Promise<DefinitionCandidates> {
    const { workflowId, tx, codeOnly } = start;
    if (!isName(workflowId) || (codeOnly && this.#catalog.newestVersion(workflowId))) return {};
    const [candidates = {}] = tx
      ? await this.#catalog.published.newest(this.#database.reader(tx), [start])
      : [await this.#documents.submit(start)];
    if (candidates.tenant) this.#overridden.set(cacheKeyOf(start), true);
    else this.#overridden.delete(cacheKeyOf(start));
    return codeOnly ? { code: candidates.code } : candidates;
  }

  async #prepare(start: Start, candidates: DefinitionCandidates): Promise<NewRun> {
    const { tenant, runId, workflowId, parentRunId } = start;
    const db = this.#database.forTenant(tenant).reader(start.tx);
    const chosen = await this.#catalog.chooseForStart(db, start, candidates, start);
    const workflow = await this.#catalog.workflowOf(db, chosen);
    const input = await encodeInput(workflow, workflowId, start.input);
    const title = titleOf(workflow, input);
    // The workflow's deadline is a number of milliseconds. Without its unit it could be taken for a timestamp.
    const deadline =
      start.deadline ?? (workflow?.deadline === undefined ? undefined : `${workflow.deadline} ms`);
    // A child's deadline may pass while its start is on the way. It then starts, and fails as any late run does.
    const resolve = parentRunId ? resolveDeadline : resolveFutureDeadline;
    return {
      tenant,
      runId,
      workflowId,
      workflow,
      version: chosen.version,
      source: chosen.source,
      requires: chosen.requires,
      title,
      key: start.key,
      parentRunId,
      deadlineAt: deadline === undefined ? undefined : resolve(deadline, await readClock(db), 'The deadline'),
      trace: startRunTrace(`start ${workflowId}`, { 'batonflow.tenant': tenant, 'batonflow.run_id': runId }),
      input,
      inputChecked: workflow !== undefined,
      actor: start.actor,
      idempotency: start.idempotency,
    };
  }
}

function toStart(
  { tenant, actor }: Caller,
  workflowId: string,
  input: unknown,
  request: StartRequest,
): Start {
  const { idempotencyKey: key, runId = timeOrderedUuid(), ...rest } = request;
  const idempotency = key === undefined ? undefined : { key, inputDigest: digestOf(input) };
  // The spread comes last, since V8 is very slow to add fields to a copy.
  return { tenant, actor, workflowId, input, idempotency, runId, ...rest };
}

function cacheKeyOf({ tenant, workflowId }: Start): string {
  return `${workflowId} ${tenant}`;
}
