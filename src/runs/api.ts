import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import type { Page, PageOptions } from '../core/paging.ts';
import { check, idSchema, isUuid, textSchema } from '../core/validation.ts';
import type { Database } from '../database/database.ts';
import { checkWrite, type WriteOptions, writeFields } from '../database/write-options.ts';
import type { AnyWorkflow, Workflow } from '../workflow/define-workflow.ts';
import type { LockedRun } from './commands.ts';
import type { Executor } from './executor/executor.ts';
import { type HistoryEvent, listHistory } from './history.ts';
import type { CommandRequest, Intake } from './intake.ts';
import { getRun, listRuns, type RunFilter } from './read.ts';
import type { Results } from './results.ts';
import { hasEnded, type Run, type RunKey, type RunSummary, runEnded, runNotFound } from './run.ts';
import { listSignalFates, type SignalFate } from './signal-fates.ts';
import type { Signaller } from './signaller.ts';
import type { Starter } from './starter.ts';

/** A run's id. Straight from `start`, it also tells `result` the type to expect. */
export type RunId<Result = unknown> = string & { readonly result?: Result };

export interface StartOptions extends WriteOptions {
  /** Holds per tenant and workflow. A repeat gives the first run, and conflicts if the input differs. */
  idempotencyKey?: string;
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

/** A workflow that this process does not have takes any input. */
type Named<Workflows, Id> = [Extract<Workflows, { id: Id }>] extends [never]
  ? Workflow<string, unknown>
  : Extract<Workflows, { id: Id }>;
type InputOf<Named> = Named extends Workflow<string, infer Input> ? Input : never;
type ResultOf<Named> = Named extends Workflow<string, never, infer Result> ? Result : never;

/** One tenant's runs. A write that has returned is durable; the run takes it up afterwards. */
export interface Runs<Workflows extends Workflow = AnyWorkflow> {
  start<const Id extends Workflows['id'] | (string & {})>(
    workflow: Id,
    input?: InputOf<Named<Workflows, Id>>,
    options?: StartOptions,
  ): Promise<{ runId: RunId<ResultOf<Named<Workflows, Id>>>; duplicate: boolean }>;
  signal(
    runId: string,
    name: string,
    payload?: unknown,
    options?: SignalOptions,
  ): Promise<{ duplicate: boolean }>;
  get(runId: string): Promise<Run>;
  /** Waits. Rejects with `run_failed`, `run_canceled`, `run_terminated` or `run_stalled`. */
  result<Result = unknown>(runId: RunId<Result>, options?: { signal?: AbortSignal }): Promise<Result>;
  list(filter?: RunFilter): Promise<Page<RunSummary>>;
  history(runId: string, options?: PageOptions): Promise<Page<HistoryEvent>>;
  signals(runId: string, options?: PageOptions): Promise<Page<SignalFate>>;
  /** Ends the run after the commands before it, undoing the steps that have a compensation. */
  cancel(runId: string, options?: RepairOptions): Promise<void>;
  /** Ends the run now, undoing nothing. */
  terminate(runId: string, options?: RepairOptions): Promise<void>;
  /** Gives a stalled run another try. */
  retry(runId: string, options?: RepairOptions): Promise<void>;
}

export interface RunsParts {
  database: Database;
  starter: Starter;
  signaller: Signaller;
  intake: Intake;
  executor: Executor;
  results: Results;
}

const startSchema = z.strictObject({ ...writeFields, idempotencyKey: idSchema.optional() });
const signalSchema = z.strictObject({
  ...writeFields,
  dedupKey: idSchema.optional(),
  branch: idSchema.optional(),
});
const repairSchema = z.strictObject({ ...writeFields, reason: textSchema.optional() });
const resultSchema = z.strictObject({ signal: z.instanceof(AbortSignal).optional() });

export function createRuns(
  { database, starter, signaller, intake, executor, results }: RunsParts,
  caller: Caller,
): Runs {
  const { tenant, actor } = caller;
  const keyOf = (runId: unknown): RunKey => {
    if (!isUuid(runId)) throw runNotFound(runId);
    return { tenant, runId: runId.toLowerCase() };
  };
  const repair = async (
    kind: 'cancel' | 'retry',
    runId: string,
    options: unknown,
    admit: CommandRequest['admit'],
  ): Promise<void> => {
    const { reason, tx } = checkWrite(database, `runs.${kind}`, repairSchema, options);
    await intake.record({ ...keyOf(runId), actor, branch: null, body: { kind, reason }, admit }, tx);
  };

  return {
    async start(workflow, input, options) {
      const checked = checkWrite(database, 'runs.start', startSchema, options);
      return (await starter.start(caller, workflow, input, checked)) as never;
    },
    async signal(runId, name, payload, options) {
      const { dedupKey, branch, tx } = checkWrite(database, 'runs.signal', signalSchema, options);
      check(idSchema, name, 'invalid_argument', "The signal's name");
      return signaller.send(
        { ...keyOf(runId), actor, context: caller.context, name, payload, dedupKey, branch },
        tx,
      );
    },
    get: async (runId) => getRun(database.reader(), keyOf(runId)),
    async result(runId, options = {}) {
      const { signal } = check(
        resultSchema,
        options,
        'invalid_argument',
        'The options object of runs.result',
      );
      database.refuseReentry('runs.result');
      return (await results.await(keyOf(runId), signal)) as never;
    },
    list: (filter = {}) => listRuns(database.reader(), tenant, filter),
    history: async (runId, options = {}) => listHistory(database.reader(), keyOf(runId), options),
    signals: async (runId, options = {}) => listSignalFates(database.reader(), keyOf(runId), options),
    cancel: (runId, options) => repair('cancel', runId, options, admitCancel),
    retry: (runId, options) => repair('retry', runId, options, admitRetry),
    async terminate(runId, options) {
      const { reason, tx } = checkWrite(database, 'runs.terminate', repairSchema, options);
      const run = keyOf(runId);
      await database.write(tx, (transaction) => executor.terminate(transaction, run, actor, reason));
    },
  };
}

function admitCancel(run: LockedRun): ReturnType<CommandRequest['admit']> {
  if (run.status === 'canceled') return 'ignore';
  if (hasEnded(run.status)) return runEnded(run);
  return run.closing && run.status !== 'stalled' ? 'ignore' : 'record';
}

function admitRetry({ runId, status }: LockedRun): ReturnType<CommandRequest['admit']> {
  if (status === 'stalled') return 'record';
  return new BatonflowError(
    'run_not_stalled',
    `Run ${runId} is ${status}. Only a stalled run can be retried.`,
  );
}
