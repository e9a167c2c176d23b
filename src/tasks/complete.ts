import { BatonflowError, fieldError, formatPath, hasCode } from '../core/errors.ts';
import { isUuid } from '../core/validation.ts';
import { toJson } from '../database/codec.ts';
import { sql } from '../database/sql.ts';
import type { Transaction } from '../database/types.ts';
import { admitAnswerFor } from '../forms/answer.ts';
import { decisionOf, outcomeOf } from '../forms/decision.ts';
import { attachmentsIn } from '../forms/files.ts';
import type { FormRegistry } from '../forms/registry/registry.ts';
import type { Standing } from '../people/people.ts';
import { readRun } from '../runs/read.ts';
import type { Waiting } from '../runs/run.ts';
import { keepAttachments } from './attachments/keep.ts';
import { isPassedOn } from './attachments/sight.ts';
import { findCompletion, readVotes } from './history.ts';
import type { Lifecycle } from './lifecycle.ts';
import { contextColumn, contextOf, type WithContext } from './read.ts';
import { vote } from './rules/ending.ts';
import { isPastExpiry, type TaskState } from './state.ts';
import { type Completion, taskEventName } from './task.ts';
import type { LocaleOptions } from './views.ts';

export interface Answer extends LocaleOptions {
  taskId: string;
  formData: unknown;
  idempotencyKey?: string;
}

interface Parts {
  lifecycle: Lifecycle;
  forms: FormRegistry;
}

export async function completeTask(
  parts: Parts,
  tx: Transaction,
  caller: Standing,
  answer: Answer,
): Promise<Completion> {
  const { taskId, idempotencyKey } = answer;
  const { tenant, actor } = caller;
  try {
    return await castVote(parts, tx, caller, answer);
  } catch (error) {
    // A repeat always meets a refusal, so the first answer costs no lookup.
    const mayRepeat =
      hasCode(error, 'task_closed', 'task_already_answered', 'task_deadline_passed') && isUuid(taskId);
    if (!mayRepeat || idempotencyKey === undefined || actor.userId === undefined) throw error;
    return (
      (await findCompletion(tx, { tenant, taskId }, actor.userId, idempotencyKey)) ?? Promise.reject(error)
    );
  }
}

function castVote(
  { lifecycle, forms }: Parts,
  tx: Transaction,
  caller: Standing,
  answer: Answer,
): Promise<Completion> {
  const { taskId, formData, idempotencyKey, locale, timeZone } = answer;
  let files: ReturnType<typeof attachmentsIn> = [];
  return lifecycle.act<WithContext, Completion>(tx, {
    caller,
    taskId,
    action: 'complete',
    moreColumns: contextColumn,
    async plan(change, task) {
      const form = await forms.load(tx, task);
      const viewer = { roles: caller.roles, locale, timeZone };
      // A form's answer is JSON on every channel, and what is checked is what is stored.
      const given = toJson(formData, 'The form data');
      const { data, issues, shown } = admitAnswerFor(
        form,
        contextOf(tx, task),
        { ...viewer, now: new Date(task.now) },
        given,
      );
      if (issues.length > 0) {
        const fields = issues.map(({ path, message }) => ({ path: formatPath(path), message }));
        throw fieldError('invalid_form_data', 'The form data is not valid', fields);
      }
      files = attachmentsIn(shown.form, data).filter((file) => !isPassedOn(shown.contextData, file));
      const { formType, formId, formVersion, title, description } = task;
      const seen = {
        formType,
        formId,
        formVersion,
        title,
        description,
        contextData: shown.contextData,
        ...viewer,
      };
      const ballot = {
        data,
        outcome: outcomeOf(form, data),
        decisionField: decisionOf(form)?.field,
        seen,
        idempotencyKey,
      };
      const cast = vote(change, ballot, await readVotes(tx, task));
      return { ...cast, taskId: task.taskId, status: change.task.status, duplicate: false };
    },
    async confirm(task) {
      if ((await requireInTime(tx, task)) && files.length > 0) await keepAttachments(tx, task, files);
    },
  });
}

/**
 * No one is told that their answer counts when the run is about to take its timeout instead.
 * False if the task has changed since it was read, so that the answer will be looked at again.
 */
async function requireInTime(tx: Transaction, task: TaskState): Promise<boolean> {
  const { waits, deadlineAt, now, revision } = await readRun<{
    waits: Waiting<number>[] | null;
    deadlineAt: number | null;
    now: number;
    revision: number;
  }>(
    tx,
    task,
    sql`r.waiting_for::json as waits, r.deadline_at as "deadlineAt", batonflow.now() as now,
        (select t.revision from batonflow.workflow_tasks t where t.tenant = ${task.tenant} and t.task_id = ${task.taskId})`,
  );
  if (revision !== task.revision) return false;
  if (isPastExpiry(task, now)) throw new BatonflowError('task_closed', 'This task has expired.');
  const name = taskEventName(task.taskId, 'Complete');
  const own = waits?.find(({ names }) => names.includes(name));
  // A timer in another branch of the same fork may be about to close the task's branch.
  const bearsOnIt = (wait: Waiting<number>): boolean =>
    wait === own || (!!own?.branch && wait.branch?.fork === own.branch.fork);
  const deadlines = [deadlineAt, ...(waits ?? []).filter(bearsOnIt).map(({ until }) => until)];
  if (!deadlines.some((at) => typeof at === 'number' && at <= now)) return true;
  throw new BatonflowError(
    'task_deadline_passed',
    'The time for this answer has run out. If the task is still open in a moment, send it again.',
  );
}
