import type { KeyedSignal, Withheld } from '../../client/index.ts';
import { BatonflowError } from '../../core/errors.ts';
import { type Caller, personBehind } from '../../core/identity.ts';
import type { Session } from '../../engine/engine.ts';
import { type Run, runNotFound } from '../../runs/run.ts';
import { parseAttributes } from '../../runs/storage/run-attributes.ts';
import type { ScheduleDefinition, ScheduleTiming } from '../../schedules/schedule.ts';
import { taskFilterSchema } from '../../tasks/listing/list.ts';
import { redactTask } from '../../tasks/rules/redaction.ts';
import { taskStatuses } from '../../tasks/task.ts';
import { readQuery } from '../request.ts';
import { defineHandlers, requireRight } from './define-handlers.ts';

export const runHandlers = defineHandlers({
  async startRun({ runs }, { caller, body: { workflow, input, ...options } }) {
    const started = await runs.start(workflow, input, { ...options, checkStartableBy: true });
    const runId: string = started.runId;
    const { userId } = caller.actor;
    // Two people who choose the same key have made two requests, and the second must not seem to have succeeded.
    if (
      started.duplicate &&
      userId !== undefined &&
      personBehind((await runs.get(runId)).startedBy) !== userId
    )
      throw new BatonflowError(
        'idempotency_conflict',
        'Someone else has used this idempotency key. Use a new one.',
      );
    return { ...started, runId };
  },
  listRuns({ runs }, { caller, query }) {
    const { userId } = caller.actor;
    const filter = { startedBy: isOperator(caller) ? undefined : userId, ...query };
    if (filter.startedBy !== userId) requireRight(caller, 'runs:operate');
    return runs.list({ ...filter, attributes: parseAttributes(query.attributes) });
  },
  getRun: async ({ runs }, { caller, runId }) => redactRun(caller, await getVisibleRun(runs, caller, runId)),
  withdrawRun: ({ runs }, { runId, body }) => runs.withdraw(runId, body),
  amendRun: ({ runs }, { runId, body: { input, ...options } }) => runs.amend(runId, input, options),
  listRounds: async ({ runs }, { caller, runId }) => ({
    items: await runs.rounds((await getVisibleRun(runs, caller, runId)).runId),
  }),
  signalRun: ({ runs }, { runId, body: { name, payload, ...options } }) =>
    runs.signal(runId, name, payload, options),
  async signalByKey({ runs }, { caller, body }): Promise<KeyedSignal> {
    const { workflow, key, name, payload, start, ...options } = body;
    const to = { workflow, key };
    if (!start) return runs.signal(to, name, payload, options);
    requireRight(caller, 'runs:start');
    return runs.signalWithStart(to, name, payload, { ...options, ...start, checkStartableBy: true });
  },
  listSignals: ({ runs }, { runId, query }) => runs.signals(runId, query),
  listDeclaredSignals: async ({ runs }, { runId }) => ({ items: await runs.declaredSignals(runId) }),
  listRunHistory: ({ runs }, { runId, query }) => runs.history(runId, query),
  getPending: ({ runs }, { runId }) => runs.pending(runId),
  getRunPath: ({ runs }, { runId, query }) => runs.path(runId, query),
  async listRunTasks({ runs, tasks }, { caller, context, ...path }) {
    requireRight(caller, 'runs:start', 'runs:operate');
    const { runId } = await getVisibleRun(runs, caller, path.runId);
    // Only the paging is documented, but every task filter works.
    const filter = readQuery(context, taskFilterSchema);
    const page = await tasks.list({ status: taskStatuses, order: 'newest', ...filter, view: 'all', runId });
    return { ...page, items: page.items.map((task) => redactTask(caller, task)) };
  },
  cancelRun: ({ runs }, { runId, body }) => runs.cancel(runId, body),
  terminateRun: ({ runs }, { runId, body }) => runs.terminate(runId, body),
  retryRun: ({ runs }, { runId, body }) => runs.retry(runId, body),
  cancelRuns: ({ runs }, { body: { filter, reason } }) => runs.repair('cancel', filter, { reason }),
  terminateRuns: ({ runs }, { body: { filter, reason } }) => runs.repair('terminate', filter, { reason }),
  retryRuns: ({ runs }, { body: { filter, reason } }) => runs.repair('retry', filter, { reason }),

  listSchedules: ({ schedules }, { query }) => schedules.list(query),
  createSchedule: ({ schedules }, { body }) =>
    schedules.create(body as ScheduleDefinition, { checkStartableBy: true }),
  previewSchedule: ({ schedules }, { body: { count, ...timing } }) =>
    schedules.preview(timing as ScheduleTiming, { count }),
  getSchedule: ({ schedules }, { id }) => schedules.get(id),
  deleteSchedule: ({ schedules }, { id }) => schedules.delete(id),
  pauseSchedule: ({ schedules }, { id }) => schedules.pause(id),
  resumeSchedule: ({ schedules }, { id }) => schedules.resume(id),

  listDeadLetters: ({ outbox }, { query }) => outbox.deadLetters(query),
  listDiscardedLetters: ({ outbox }, { query }) => outbox.discarded(query),
  countDeadLetters: ({ outbox }, { query }) => outbox.countDeadLetters(query),
  retryDeadLetters: async ({ outbox }, { body }) => ({ results: await outbox.retryMany(body.entryIds) }),
  discardDeadLetters: async ({ outbox }, { body }) => ({ results: await outbox.discardMany(body.entryIds) }),
  retryMatchingLetters: ({ outbox }, { body: { filter, ...page } }) => outbox.repair('retry', filter, page),
  discardMatchingLetters: ({ outbox }, { body: { filter, ...page } }) =>
    outbox.repair('discard', filter, page),
  retryDeadLetter: ({ outbox }, { entryId }) => outbox.retry(entryId),
  discardDeadLetter: ({ outbox }, { entryId }) => outbox.discard(entryId),
});

function isOperator({ rights }: Caller): boolean {
  return rights.includes('runs:operate');
}

/** A run is visible to operators and to whoever started it. To anyone else it is not found. */
async function getVisibleRun(runs: Session['runs'], caller: Caller, runId: string): Promise<Run> {
  const run = await runs.get(runId);
  if (isOperator(caller) || run.startedBy.userId === caller.actor.userId) return run;
  throw runNotFound(run.runId);
}

type RedactedRun = Withheld<Run, 'data' | 'waitingFor' | 'error' | 'deadLetters'> & { resultWithheld?: true };

/** A starter may follow their own run, but its data, errors and result may hold what others answered. */
function redactRun(caller: Caller, run: Run): RedactedRun {
  if (isOperator(caller)) return run;
  const { data, waitingFor, error, deadLetters, ...rest } = run;
  const isWithheld = run.status === 'completed' && !run.showResult && caller.actor.kind === 'user';
  return isWithheld ? { ...rest, result: undefined, resultWithheld: true } : rest;
}
