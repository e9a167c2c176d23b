import { type FieldIssue, fieldError, formatPath, hasCode } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import { paced } from '../../core/pacer.ts';
import { isUuid } from '../../core/validation.ts';
import { toJson } from '../../database/codec.ts';
import type { Database } from '../../database/database.ts';
import type { Tx } from '../../database/sql.ts';
import { validateSubmission } from '../../forms/answer/submission.ts';
import { attachmentsIn } from '../../forms/files.ts';
import { roleViewOf } from '../../forms/present/role-view.ts';
import type { Viewer } from '../../forms/present/viewer.ts';
import type { FormRegistry } from '../../forms/registry/registry.ts';
import { hasLookups } from '../../lookups/fields.ts';
import type { Labels } from '../../lookups/lookup.ts';
import { isReferencedIn } from '../attachments/attachment.ts';
import type { AttachmentSettings } from '../attachments/options.ts';
import { InvalidAnswerError } from '../hooks/hook.ts';
import type { TaskHooks } from '../hooks/hooks.ts';
import type { AnswerFiles } from '../rules/change.ts';
import { decidedBy, vote } from '../rules/ending.ts';
import { sharesDraft } from '../rules/redaction.ts';
import { coverOf } from '../rules/seats.ts';
import { findCompletion, readVotes } from '../storage/history.ts';
import { loadContent, type TaskContent } from '../storage/read.ts';
import type { TaskObserver } from '../storage/write.ts';
import type { Completion, HistoryDetails, LocaleOptions } from '../task.ts';
import { AnswerLookups } from './answer-lookups.ts';
import type { PlanContext, TaskCommand, TaskWriter } from './task-writer.ts';

export interface TaskAnswer extends LocaleOptions {
  taskId: string;
  formData: unknown;
  idempotencyKey?: string;
  edition?: number;
}

export interface AnswerDependencies {
  database: Database;
  taskWriter: TaskWriter;
  forms: FormRegistry;
  taskHooks: TaskHooks;
  attachments: AttachmentSettings;
  monitor: TaskObserver;
}

const maxHookRuns = 10;

/** Answers a task. A repeat with the same idempotency key returns the first answer. */
export async function completeTask(
  deps: AnswerDependencies,
  caller: Caller,
  answer: TaskAnswer,
  { tx, bulk = false }: { tx?: Tx; bulk?: boolean } = {},
): Promise<Completion> {
  const { taskId, idempotencyKey } = answer;
  const { tenant, actor } = caller;
  const command = answerCommand(deps, answer, { channel: caller.channel ?? 'process', bulk });
  try {
    return await deps.taskWriter.execute(caller, command, tx);
  } catch (error) {
    // A repeat is always refused, so the key is looked up only then and costs a first answer nothing.
    const mayBeRepeat =
      hasCode(error, 'task_closed', 'task_already_answered', 'task_deadline_passed') && isUuid(taskId);
    if (!mayBeRepeat || idempotencyKey === undefined || actor.userId === undefined) throw error;
    const db = deps.database.reader(tx);
    const first = await findCompletion(db, { tenant, taskId }, actor.userId, idempotencyKey);
    if (!first) throw error;
    return first;
  }
}

/** Validates the answer against the form as the caller sees it, and casts it as their vote. */
function answerCommand(
  { forms, taskHooks, attachments, monitor }: AnswerDependencies,
  { taskId, edition, formData, idempotencyKey, locale, timeZone }: TaskAnswer,
  route: Required<Pick<HistoryDetails, 'channel' | 'bulk'>>,
): TaskCommand<Completion> {
  const lookups = new AnswerLookups(forms.lookups);
  let hookRuns = 0;
  return {
    action: 'complete',
    taskId,
    edition,
    async plan(change, { caller, task, db }) {
      const { form, context } = await loadContent(db, forms, task);
      const { roles } = caller;
      const viewer = { roles, locale, timeZone, now: new Date(task.now) };
      const filled = { form, context, viewer, fileTypes: attachments.accept };
      const checked = await checkFormData({ caller, task, db }, filled, formData, lookups);
      if (checked.issues) {
        monitor.answerRefused(task, caller, checked.issues);
        throw fieldError('invalid_form_data', 'The form data is not valid', checked.issues);
      }
      const { data, contextData, files } = checked;

      const isShared = sharesDraft(task, form);
      const merged =
        isShared && roleViewOf(form, roles)
          ? await lookups.withCheckedContributions(db, task, { ...filled, data })
          : undefined;
      const named = [...files, ...(merged?.files ?? [])];
      if (named.length > 0) change.files = { named, uploader: isShared ? undefined : caller.actor.userId };

      const { formType, formId, formVersion, title, description } = task;
      const ballot = {
        data: merged ? merged.data : data,
        contributions: merged?.contributions,
        ...decidedBy(form, data),
        seen: { formType, formId, formVersion, title, description, contextData, roles, locale, timeZone },
        cover: coverOf(caller, task),
        idempotencyKey,
      };
      change.answerBytes = JSON.stringify(ballot.data)?.length ?? 0;
      const cast = await vote(change, ballot, () => readVotes(db, task));
      const entry = change.entries.find(({ action }) => action === 'voted' || action === 'completed');
      const labels = { ...merged?.labels, ...checked.labels };
      Object.assign(entry?.details ?? {}, route, Object.keys(labels).length > 0 && { labels });
      const hook = change.task.status === 'completed' && (await taskHooks.hookOf(db, task));
      if (hook) {
        const { tenant, runId, workflow, taskType, createdBy } = task;
        const about = {
          taskId: task.taskId,
          runId,
          workflow,
          taskType,
          title,
          createdBy,
          sharedKey: task.sharedKey,
          contextData: context,
        };
        const given = { tenant, task: about, actor: cast.actor, data: cast.data, outcome: cast.outcome };
        // A copy, so that the hook cannot change what is recorded.
        change.hook = async (tx, signal) => {
          if (++hookRuns > maxHookRuns)
            throw new Error(
              'The task changed each time that its hook ran. A hook must not change its own task.',
            );
          try {
            await hook.onAnswer({ ...structuredClone(given), channel: route.channel, tx, signal });
          } catch (error) {
            if (error instanceof InvalidAnswerError) monitor.answerRefused(task, caller, error.issues);
            throw error;
          }
        };
      }
      return { taskId: task.taskId, status: change.task.status, duplicate: false, ...cast, data };
    },
  };
}

interface FilledForm extends TaskContent {
  viewer: Viewer;
  fileTypes: AttachmentSettings['accept'];
}

type CheckedFormData =
  | { issues: FieldIssue[] }
  | {
      issues?: undefined;
      data: unknown;
      /** What the sender was shown. */
      contextData: Record<string, unknown>;
      /** Those that the sender has attached. */
      files: AnswerFiles['named'];
      labels: Labels | undefined;
    };

/** Checks data against the form as the viewer sees it, and then against its look-ups. */
export async function checkFormData(
  { caller, task, db }: PlanContext,
  { form, context, viewer, fileTypes }: FilledForm,
  formData: unknown,
  lookups: AnswerLookups,
): Promise<CheckedFormData> {
  const { data, issues, shown } = await paced(db.fallbacks, task.tenant, () =>
    // Converted first, so that what is validated is what is stored, on every channel.
    validateSubmission(form, context, viewer, toJson(formData, 'The form data'), fileTypes),
  );
  if (issues.length > 0)
    return { issues: issues.map(({ path, message }) => ({ path: formatPath(path), message })) };
  const chosen = hasLookups(form)
    ? await lookups.check(db, task, { caller, form: shown.form, locale: viewer.locale }, data)
    : undefined;
  if (chosen && chosen.issues.length > 0) return { issues: chosen.issues };
  const { contextData } = shown;
  const files = attachmentsIn(shown.form, data).filter((file) => !isReferencedIn(contextData, file));
  return { data, contextData, files, labels: chosen?.labels };
}
