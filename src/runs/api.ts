import { z } from 'zod';
import type { Caller } from '../core/identity.ts';
import type { Page, PageOptions } from '../core/paging.ts';
import type { Deadline } from '../core/time.ts';
import { check, idSchema, nameSchema, textSchema } from '../core/validation.ts';
import { checkWrite, type WriteOptions, writeFields } from '../database/write-options.ts';
import { externalCallerOf, type StartAccessOptions, startAccessFields } from '../workflow/access.ts';
import type { AnyWorkflow, Workflow } from '../workflow/define-workflow.ts';
import type { KnownName } from '../workflow/names.ts';
import { type AskDependencies, type AskOptions, ask } from './asks/ask.ts';
import type { Catalog } from './catalog.ts';
import type { Executor } from './executor/executor.ts';
import {
  type SignalledRun,
  type SignalWithStartDependencies,
  signalWithStart,
} from './inputs/signal-with-start.ts';
import type { KeyAddress, NewSignal } from './inputs/signaller.ts';
import { type RepairKind, repairKinds, repairRun, repairRuns } from './repair/repair.ts';
import type { ResultWaiters } from './results.ts';
import { type Run, type RunKey, type RunSummary, runKeyOf } from './run.ts';
import { type DeclaredSignal, readDeclaredSignals } from './views/declared-signals.ts';
import { type HistoryEvent, listHistory } from './views/history.ts';
import { type Pending, type ReadOpenTasks, readPending } from './views/pending.ts';
import {
  getRun,
  listRuns,
  type RunConditions,
  type RunFilter,
  type RunListDependencies,
} from './views/runs.ts';
import { listSignalFates, type SignalFate } from './views/signal-fates.ts';

/** A run's id. Straight from `start`, it also tells `result` the type to expect, and `signal` the names. */
export type RunId<Result = unknown, Signal extends string = string> = string & {
  readonly result?: Result;
  readonly signal?: Signal;
};

/** The input of each workflow that is not in this engine's code, such as a document, by id. Add yours by augmentation. */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be augmented
export interface OtherWorkflows {}

export interface StartOptions extends WriteOptions, StartAccessOptions {
  /** Holds per tenant and workflow. A repeat returns the first run, and conflicts if the input differs. */
  idempotencyKey?: string;
  /** The business key. It is unique among the workflow's open runs in the tenant, and can address signals. */
  key?: string;
  /** When the run fails if it is still going. It takes the place of the workflow's own. */
  deadline?: Deadline;
  /** The version whose form was filled in. If another is in use, the start throws `version_conflict`. */
  expectedVersion?: number;
}

export interface SignalOptions extends WriteOptions {
  /** Holds per run and branch, even after the run's end. */
  dedupKey?: string;
  /** Keeps the signal for the waits of one branch, named by its id or its token. */
  branch?: string;
}

export interface RepairOptions extends WriteOptions {
  /** Kept in the run's history. */
  reason?: string;
}

/** An engine with no workflows in code starts any. */
type WorkflowId<Workflows extends Workflow, Id extends string> = Id extends keyof OtherWorkflows
  ? Id
  : KnownName<Id, Workflows['id']>;

/** A workflow of which nothing is known takes any input and any signal. */
type Named<Workflows, Id> = [string extends Id ? never : Extract<Workflows, { id: Id }>] extends [never]
  ? Workflow<string, Id extends keyof OtherWorkflows ? OtherWorkflows[Id] : unknown>
  : Extract<Workflows, { id: Id }>;
type InputOf<Named> = Named extends Workflow<string, infer Input> ? Input : never;
type ResultOf<Named> = Named extends Workflow<string, never, infer Result> ? Result : never;
type SignalOf<Named> = Named extends { signals: infer Signals } ? keyof Signals & string : never;
type AddressOf<Workflows extends Workflow, Id extends string> = KeyAddress & {
  workflow: WorkflowId<Workflows, Id>;
};

/** One tenant's runs. A write that has returned is durable; the run applies it afterwards. */
export interface Runs<Workflows extends Workflow = AnyWorkflow> {
  start<const Id extends string>(
    workflow: WorkflowId<Workflows, Id>,
    input?: InputOf<Named<Workflows, Id>>,
    options?: StartOptions,
  ): Promise<{
    runId: RunId<ResultOf<Named<Workflows, Id>>, SignalOf<Named<Workflows, Id>>>;
    duplicate: boolean;
  }>;
  signal<
    const Name extends string,
    const Id extends string = string,
    Signal extends string = SignalOf<Named<Workflows, Id>>,
  >(
    to: RunId<unknown, Signal> | AddressOf<Workflows, Id>,
    name: KnownName<Name, NoInfer<Signal>>,
    payload?: unknown,
    options?: SignalOptions,
  ): Promise<{ duplicate: boolean }>;
  /**
   * Sends a signal, and returns what the function passes to that event's `reply`. If no reply can come, it rejects with
   * `no_reply`, `run_continued` or `run_amended`, or as `result` does.
   */
  ask<
    Reply = unknown,
    const Name extends string = string,
    const Id extends string = string,
    Signal extends string = SignalOf<Named<Workflows, Id>>,
  >(
    to: RunId<unknown, Signal> | AddressOf<Workflows, Id>,
    name: KnownName<Name, NoInfer<Signal>>,
    payload?: unknown,
    options?: AskOptions,
  ): Promise<Reply>;
  /** Signals the open run with the key, and starts one with `input` first if there is none. */
  signalWithStart<const Name extends string, const Id extends string = string>(
    to: AddressOf<Workflows, Id>,
    name: KnownName<Name, SignalOf<Named<Workflows, Id>>>,
    payload?: unknown,
    options?: SignalOptions & StartAccessOptions & { input?: unknown; deadline?: Deadline },
  ): Promise<SignalledRun>;
  get(runId: string): Promise<Run>;
  /** Waits. Rejects with `run_failed`, `run_canceled`, `run_terminated` or `run_stalled`. */
  result<Result = unknown>(runId: RunId<Result>, options?: { signal?: AbortSignal }): Promise<Result>;
  list(filter?: RunFilter): Promise<Page<RunSummary>>;
  history(runId: string, options?: PageOptions): Promise<Page<HistoryEvent>>;
  signals(runId: string, options?: PageOptions): Promise<Page<SignalFate>>;
  /** The signals that the run's own version takes, with the schemas of their payloads. */
  declaredSignals(runId: string): Promise<DeclaredSignal[]>;
  /** The run's open deliveries with their attempts, and who has its open tasks. */
  pending(runId: string): Promise<Pending>;
  /** Ends the run after the commands before it, undoing the steps that have a compensation. */
  cancel(runId: string, options?: RepairOptions): Promise<void>;
  /** Ends the run now, undoing nothing. */
  terminate(runId: string, options?: RepairOptions): Promise<void>;
  /** Resumes a stalled run. */
  retry(runId: string, options?: RepairOptions): Promise<void>;
  /** Cancels, terminates or retries each run that meets the filter and can take that repair. */
  repair(
    kind: RepairKind,
    filter: RunConditions,
    options?: { reason?: string },
  ): Promise<{ repaired: number; skipped: number }>;
}

interface RunsDependencies extends RunListDependencies, SignalWithStartDependencies, AskDependencies {
  catalog: Catalog;
  executor: Executor;
  results: ResultWaiters;
}

const deadlineSchema = z.custom<Deadline>().optional();
const addressSchema = z.strictObject({ workflow: nameSchema, key: idSchema });
const startSchema = z.strictObject({
  ...writeFields,
  ...startAccessFields,
  idempotencyKey: idSchema.optional(),
  expectedVersion: z.int32().optional(),
  key: idSchema.optional(),
  deadline: deadlineSchema,
});
const signalSchema = z.strictObject({
  ...writeFields,
  dedupKey: idSchema.optional(),
  branch: idSchema.optional(),
});
const signalWithStartSchema = signalSchema.extend({
  ...startAccessFields,
  input: z.unknown().optional(),
  deadline: deadlineSchema,
});
const repairSchema = z.strictObject({ ...writeFields, reason: textSchema.optional() });
const bulkRepairSchema = repairSchema.omit({ tx: true });
const resultSchema = z.strictObject({ signal: z.instanceof(AbortSignal).optional() });

const optionsOf = (method: string): string => `The options object of runs.${method}`;

export function createRuns(deps: RunsDependencies, caller: Caller, readOpenTasks: ReadOpenTasks): Runs {
  const { database, executor, starter, signaller, results } = deps;
  const { tenant, actor } = caller;
  const keyOf = (runId: unknown): RunKey => runKeyOf(tenant, runId);
  const repair =
    (kind: RepairKind): Runs['cancel'] =>
    async (runId, options) => {
      const { reason, tx } = checkWrite(database, `runs.${kind}`, repairSchema, options);
      await repairRun(executor, keyOf(runId), { kind, actor, reason }, tx);
    };
  const signalOf = (name: string, payload: unknown, { dedupKey, branch }: SignalOptions): NewSignal => {
    check(idSchema, name, 'invalid_argument', "The signal's name");
    return { tenant, actor, context: caller.context, name, payload, dedupKey, branch };
  };
  const keyAddressOf = (given: unknown): KeyAddress =>
    check(addressSchema, given, 'invalid_argument', 'The address');
  const addressOf = (to: unknown): string | KeyAddress =>
    typeof to === 'object' ? keyAddressOf(to) : keyOf(to).runId;

  return {
    async start(workflow, input, options) {
      const checked = checkWrite(database, 'runs.start', startSchema, options);
      const applicant = externalCallerOf(caller, checked);
      return (await starter.start(caller, workflow, input, { applicant, ...checked })) as never;
    },
    async signal(to, name, payload, options) {
      const checked = checkWrite(database, 'runs.signal', signalSchema, options);
      return signaller.send(addressOf(to), signalOf(name, payload, checked), checked.tx);
    },
    async ask(to, name, payload, options) {
      return (await ask(deps, caller, addressOf(to), signalOf(name, payload, {}), options)) as never;
    },
    async signalWithStart(to, name, payload, options) {
      const checked = checkWrite(database, 'runs.signalWithStart', signalWithStartSchema, options);
      const start = { ...checked, applicant: externalCallerOf(caller, checked) };
      return signalWithStart(deps, caller, keyAddressOf(to), signalOf(name, payload, checked), start);
    },
    get: async (runId) => getRun(database.reader(), deps, keyOf(runId)),
    async result(runId, options = {}) {
      const { signal } = check(resultSchema, options, 'invalid_argument', optionsOf('result'));
      database.refuseReentry('runs.result');
      const run = keyOf(runId);
      return (await results.waitFor(run, executor.runCache.has(run), signal)) as never;
    },
    list: (filter = {}) => listRuns(database.reader(), deps, tenant, filter),
    history: async (runId, options = {}) => listHistory(database.reader(), keyOf(runId), options),
    signals: async (runId, options = {}) => listSignalFates(database.reader(), keyOf(runId), options),
    declaredSignals: async (runId) => readDeclaredSignals(database.reader(), deps.catalog, keyOf(runId)),
    pending: async (runId) => readPending(database.reader(), keyOf(runId), readOpenTasks),
    cancel: repair('cancel'),
    terminate: repair('terminate'),
    retry: repair('retry'),
    async repair(kind, filter, options = {}) {
      const { reason } = check(bulkRepairSchema, options, 'invalid_argument', optionsOf('repair'));
      database.refuseReentry('runs.repair');
      check(z.enum(repairKinds), kind, 'invalid_argument', 'The repair');
      return repairRuns(deps, tenant, filter, { kind, actor, reason });
    },
  };
}
