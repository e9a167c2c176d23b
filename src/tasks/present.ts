import type { Page, PageOptions } from '../core/paging.ts';
import { sql } from '../database/sql.ts';
import { chosenOptionOf } from '../forms/decision.ts';
import { presentForm } from '../forms/present/present.ts';
import { maySee, redactAnswer, redactContext } from '../forms/present/role-view.ts';
import { hasLookups, labelsFor } from '../lookups/fields.ts';
import type { People } from '../people/people.ts';
import { readFiles } from './attachments/rows.ts';
import { readLabels } from './lookups.ts';
import { describeContext } from './request-values.ts';
import { withCurrentEligibility } from './review/hand-over.ts';
import { maySeeUnsent, redactRunId, sharesDraft, viewerRolesOf } from './rules/redaction.ts';
import { readEnding } from './shared/ending.ts';
import { readHistoryPage, readVotes } from './storage/history.ts';
import { readTaskWithContent, type TaskContent, type TaskReader } from './storage/read.ts';
import { toSummary } from './summary.ts';
import type { LocaleOptions, Task, TaskHistoryEntry } from './task.ts';

// One task and its history, with the fields that the caller's roles may not see left out.

export async function getTask(
  reader: TaskReader,
  people: People,
  taskId: string,
  locale: LocaleOptions,
): Promise<Task> {
  const { db, caller } = reader;
  const task = await readTaskWithContent(reader, taskId, 'view');
  const { form, context, formType, formId, formVersion } = task;
  const roles = viewerRolesOf(caller);
  const shown = presentForm(form, context, { ...locale, roles, now: new Date(task.now) });
  const labelsByVoter = hasLookups(form) ? await readLabels(db, task) : undefined;
  const votes = (await readVotes(db, task)).map((vote) => {
    const data = redactAnswer(form, context, roles, vote.data);
    const labels = labelsByVoter?.get(vote.actor.userId);
    const decision = chosenOptionOf(form, vote.data);
    return { ...vote, decision, data, ...(labels && { labels: labelsFor(form, data, labels) }) };
  });
  const isResolved = task.status === 'completed' && votes.length === 0;
  const response = isResolved
    ? redactAnswer(form, context, roles, (await readEnding(db, task)).data)
    : votes.at(-1)?.data;
  return {
    ...toSummary(caller, await withCurrentEligibility(people, reader, task)),
    formType,
    formId,
    formVersion,
    contextData: shown.contextData,
    ...(await describeContext(db, task, shown.contextData, roles)),
    // Copied, because the registry's form is shared between callers.
    form: structuredClone(shown.form),
    responseData: task.status === 'completed' ? response : null,
    votes,
  };
}

/** The oldest first. */
export async function listTaskHistory(
  reader: TaskReader,
  taskId: string,
  options: PageOptions,
): Promise<Page<TaskHistoryEntry>> {
  const task = await readTaskWithContent(reader, taskId, 'view');
  const { items, nextCursor } = await readHistoryPage(reader.db, task, options);
  const shown: TaskHistoryEntry[] = [];
  for (const entry of items) shown.push(await redactEntry(reader, entry, task));
  return { items: shown, nextCursor };
}

export async function redactEntry(
  { db, caller }: TaskReader,
  entry: TaskHistoryEntry,
  { form, context, quorum }: TaskContent & { quorum: number },
): Promise<TaskHistoryEntry> {
  const [details, roles] = [{ ...entry.details }, viewerRolesOf(caller)];
  const { seen, attachment, contributions } = details;
  if (seen) {
    details.formData = redactAnswer(form, context, roles, details.formData);
    details.seen = { ...seen, contextData: redactContext(form, seen.contextData, roles) };
  }
  if (details.labels) details.labels = labelsFor(form, details.formData, details.labels);
  if (contributions)
    details.contributions = contributions.filter(({ path }) => maySee(form, context, roles, path));
  if (attachment) {
    const isKept = sql`a.attachment_id = ${attachment.attachmentId} and a.status = 'kept'`;
    const isShown =
      maySee(form, context, roles, attachment.path) &&
      (sharesDraft({ quorum }, form) ||
        maySeeUnsent(caller, entry.userId) ||
        (await readFiles(db, caller.tenant, isKept)).length > 0);
    if (!isShown) delete details.attachment;
  }
  return { ...entry, details: redactRunId(caller, details) };
}
