import { LRUCache } from 'lru-cache';
import { v7 as timeOrderedUuid } from 'uuid';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import { type Deadline, resolveDeadline, resolveFutureDeadline } from '../../core/time.ts';
import { startRunTrace } from '../../core/tracing.ts';
import { isName } from '../../core/validation.ts';
import { Batcher } from '../../database/batching/batcher.ts';
import { readClock } from '../../database/clock.ts';
import type { Database } from '../../database/database.ts';
import type { Queryable, Tx } from '../../database/sql.ts';
import type { ExternalCaller } from '../../workflow/access.ts';
import { encodeInput, titleOf, type Workflow } from '../../workflow/define-workflow.ts';
import type { Catalog, DefinitionCandidates, VersionPin } from '../catalog.ts';
import type { Executor } from '../executor/executor.ts';
import type { NewRun, PreparedInput, Receipt } from '../run.ts';
import { attributesOf, attributeTextOf } from '../storage/run-attributes.ts';
import { digestOf, findRepeated, type StartKeys } from '../storage/start-writer.ts';

export interface StartRequest {
  idempotencyKey?: string;
  key?: string;
  deadline?: Deadline;
  expectedVersion?: number;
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
  /** For a restart, whose input is the ended run's and is not checked again. */
  prepared?: PreparedInput;
}

/** How an input reaches its workflow. */
export interface InputRoute extends Pick<StartRequest, 'tx' | 'parentRunId' | 'applicant'> {
  /** The run that it amends. */
  runId?: string;
  /** A schedule sends it many times. */
  isScheduled?: boolean;
}

/** An input on its way to a version of a workflow, which is missing if this process lacks its code. */
export interface Sending {
  db: Queryable;
  caller: Caller;
  pin: VersionPin;
  workflow: Workflow | undefined;
  route: InputRoute;
}

/** Checks an input against its workflow's form, and returns what the form made of it. Undefined if there is no form. */
export type CheckAgainstForm = (
  sending: Sending,
  input: unknown,
) => Promise<({ data: unknown } & Pick<PreparedInput, 'keep'>) | undefined>;

type Start = StartRequest & StartKeys & { caller: Caller; input: unknown };

/** Chooses the definition that a start runs, validates its input, and submits it. */
export class Starter {
  readonly #database: Database;
  readonly #catalog: Catalog;
  readonly #executor: Executor;
  readonly #checkAgainstForm: CheckAgainstForm;
  readonly #documents: Batcher<Start, DefinitionCandidates>;
  /** The workflows for which a tenant's document was last found, so that a guess would be wasted. */
  readonly #overridden = new LRUCache<string, true>({
    maxSize: 1024 * 1024,
    sizeCalculation: (_, key) => 100 + key.length,
  });

  constructor(database: Database, catalog: Catalog, executor: Executor, checkAgainstForm: CheckAgainstForm) {
    this.#database = database;
    this.#catalog = catalog;
    this.#executor = executor;
    this.#checkAgainstForm = checkAgainstForm;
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

  /** Checks an input against a version's form and schema, and writes nothing. Call it under no lock. */
  async prepareInput(
    caller: Caller,
    pin: VersionPin,
    input: unknown,
    route: InputRoute,
  ): Promise<PreparedInput> {
    const db = this.#database.forTenant(pin.tenant).reader(route.tx);
    const workflow = await this.#catalog.workflowOf(db, pin);
    return this.#prepareInput({ db, caller, pin, workflow, route }, input);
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
    const inCode = this.#catalog.newestInCode(start.workflowId);
    // A form's files and values are stored in a transaction, which the fast path does not have.
    if (!inCode || inCode.inputForm || this.#overridden.has(cacheKeyOf(start))) return undefined;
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

  async #prepareInput(sending: Sending, given: unknown): Promise<PreparedInput> {
    const { db, pin, workflow } = sending;
    const sent = workflow && !workflow.inputForm ? undefined : await this.#checkAgainstForm(sending, given);
    const input = await encodeInput(workflow, pin.workflowId, sent ? sent.data : given);
    return {
      input,
      inputChecked: workflow !== undefined,
      title: titleOf(workflow, input),
      attributes: attributesOf(db.fallbacks, pin.tenant, workflow, input),
      keep: sent?.keep,
    };
  }

  async #prepare(start: Start, candidates: DefinitionCandidates): Promise<NewRun> {
    const { tenant, runId, workflowId, parentRunId, caller, key } = start;
    const db = this.#database.forTenant(tenant).reader(start.tx);
    const chosen = await this.#catalog.chooseForStart(db, start, candidates, start);
    if (start.expectedVersion !== undefined && start.expectedVersion !== chosen.version)
      throw new BatonflowError(
        'version_conflict',
        `Version ${chosen.version} of workflow "${workflowId}" is in use, and not ${start.expectedVersion}. Read its form again.`,
      );
    const workflow = await this.#catalog.workflowOf(db, chosen);
    const route = { tx: start.tx, parentRunId, applicant: start.applicant };
    const sending = { db, caller, pin: chosen, workflow, route };
    const { input, inputChecked, title, attributes, keep } =
      start.prepared ?? (await this.#prepareInput(sending, start.input));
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
      queued: this.#catalog.isLimited(workflowId, chosen.access, workflow),
      title,
      key,
      attributes,
      searchText: attributes ? `${key ?? ''} ${attributeTextOf(attributes)}` : key,
      keep,
      parentRunId,
      deadlineAt: deadline === undefined ? undefined : resolve(deadline, await readClock(db), 'The deadline'),
      trace: startRunTrace(`start ${workflowId}`, { 'batonflow.tenant': tenant, 'batonflow.run_id': runId }),
      input,
      inputChecked,
      actor: caller.actor,
      idempotency: start.idempotency,
    };
  }
}

function toStart(caller: Caller, workflowId: string, input: unknown, request: StartRequest): Start {
  const { idempotencyKey: key, runId = timeOrderedUuid(), ...rest } = request;
  const idempotency = key === undefined ? undefined : { key, inputDigest: digestOf(input) };
  // The spread comes last, since V8 is very slow to add fields to a copy.
  return { tenant: caller.tenant, caller, workflowId, input, idempotency, runId, ...rest };
}

function cacheKeyOf({ tenant, workflowId }: Start): string {
  return `${workflowId} ${tenant}`;
}
