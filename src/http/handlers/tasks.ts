import { z } from 'zod';
import type { SentResult } from '../../contract/operations/direct-tasks.ts';
import { fieldError } from '../../core/errors.ts';
import { check } from '../../core/validation.ts';
import type { CreateTaskOptions } from '../../tasks/direct/api.ts';
import { allowedFilter, maySeeRunIds, redactTask, requireReadable } from '../../tasks/rules/redaction.ts';
import { isOpen, type TaskStatus } from '../../tasks/task.ts';
import { defineHandlers } from './define-handlers.ts';

type SentEnding = { status: TaskStatus; result: SentResult | null };

export const taskHandlers = defineHandlers({
  async listTasks({ tasks }, { caller, query }) {
    const page = await tasks.list(allowedFilter(caller, query));
    return { ...page, items: page.items.map((task) => redactTask(caller, task)) };
  },
  countTasks: ({ tasks }, { caller, query }) => tasks.count(allowedFilter(caller, query)),
  getTask: async ({ tasks }, { caller, taskId, query }) =>
    redactTask(caller, requireReadable(caller, await tasks.get(taskId, query))),
  async createTask({ tasks }, { body }) {
    const { idempotencyKey, ...request } = check(z.looseObject({}), body, 'invalid_argument', 'The body');
    const { taskId, duplicate } = await tasks.create(
      request as never,
      { idempotencyKey } as CreateTaskOptions,
    );
    return { taskId: String(taskId), duplicate };
  },
  async getTaskResult({ tasks }, { caller, taskId, query: { waitSeconds } }): Promise<SentEnding> {
    const task = requireReadable(caller, await tasks.get(taskId));
    const stillOpen = { status: task.status, result: null };
    if (isOpen(task) && !waitSeconds) return stillOpen;
    const signal = waitSeconds ? AbortSignal.timeout(waitSeconds * 1000) : undefined;
    try {
      const result = (await tasks.result(taskId, { signal })) as unknown as SentResult;
      const { outcome } = result;
      return { status: outcome === 'expired' || outcome === 'canceled' ? outcome : 'completed', result };
    } catch (error) {
      if (signal?.aborted && error === signal.reason) return stillOpen;
      throw error;
    }
  },
  getTaskProgress: ({ tasks }, { taskId }) => tasks.progress(taskId),
  completeTask: ({ tasks }, { taskId, body: { formData, ...options } }) =>
    tasks.complete(taskId, formData, options),
  lookUpChoices: ({ tasks }, { taskId, body: { field, ...query } }) => tasks.lookup(taskId, field, query),
  claimTask: ({ tasks }, { taskId }) => tasks.claim(taskId),
  unclaimTask: ({ tasks }, { taskId }) => tasks.unclaim(taskId),
  listCandidates: async ({ tasks }, { taskId, query }) => ({ items: await tasks.candidates(taskId, query) }),
  delegateTask: ({ tasks }, { taskId, body: { userId, ...options } }) =>
    tasks.delegate(taskId, userId, options),
  reassignTask: ({ tasks }, { taskId, body: { assignTo, ...options } }) =>
    tasks.reassign(taskId, assignTo, options),
  updateTask: ({ tasks }, { taskId, body: { reason, ...changes } }) =>
    tasks.update(taskId, changes, { reason }),
  recheckTask: ({ tasks }, { taskId }) => tasks.recheck(taskId),
  cancelTask: ({ tasks }, { taskId, body }) => tasks.cancel(taskId, body),
  claimTasks: async ({ tasks }, { body }) => ({ results: await tasks.claimMany(body.taskIds) }),
  completeTasks: async ({ tasks }, { body }) => ({ results: await tasks.completeMany(body.answers) }),
  reassignTasks: async ({ tasks }, { body: { taskIds, assignTo, ...options } }) => ({
    results: await tasks.reassignMany(taskIds, assignTo, options),
  }),

  listComments: ({ tasks }, { taskId, query }) => tasks.comments(taskId, query),
  comment: ({ tasks }, { taskId, body: { text, ...options } }) => tasks.comment(taskId, text, options),
  sendBack: ({ tasks }, { taskId, body }) => tasks.sendBack(taskId, body),
  reply: ({ tasks }, { taskId, body }) => tasks.reply(taskId, body),
  markViewed: ({ tasks }, { taskId }) => tasks.markViewed(taskId),
  getDraft: ({ tasks }, { taskId }) => tasks.getDraft(taskId),
  saveDraft: ({ tasks }, { taskId, body: { changes, ...options } }) =>
    tasks.saveDraft(taskId, changes, options),
  getUnsent: ({ tasks }, { taskId }) => tasks.getUnsent(taskId),

  listTaskHistory: ({ tasks }, { taskId, query }) => tasks.history(taskId, query),
  listActivity: ({ tasks }, { caller, query }) => tasks.activity(allowedFilter(caller, query)),
  async exportAudit({ tasks }, { caller, query, context }) {
    const options = allowedFilter(caller, query);
    // The caller's rights decide whether run ids are exported.
    if ('runIds' in options)
      throw fieldError('invalid_argument', 'The query is not valid', [
        { path: 'runIds', message: 'is unknown' },
      ]);
    const stream = await tasks.exportAudit({ ...options, runIds: maySeeRunIds(caller) });
    const isCsv = /csv/i.test(query.format ?? '');
    return context.body(stream, 200, {
      'content-type': isCsv ? 'text/csv; charset=utf-8' : 'application/json',
      'content-disposition': `attachment; filename="task-audit.${isCsv ? 'csv' : 'json'}"`,
    });
  },
  getInsight: ({ tasks }, { query }) => tasks.insight(query),
});
