import { z } from 'zod';
import type { Caller } from '../core/identity.ts';
import { limits } from '../core/limits.ts';
import { paced } from '../core/pacer.ts';
import { check } from '../core/validation.ts';
import { type Queryable, sql } from '../database/sql.ts';
import type { Path } from '../forms/form.ts';
import { presentForm } from '../forms/present/present.ts';
import { maySee } from '../forms/present/role-view.ts';
import { temporaryPrefix } from '../forms/registry/definition.ts';
import type { Labels, LookupPage, LookupQuery } from '../lookups/lookup.ts';
import { noLookupAt } from '../lookups/lookups.ts';
import { keyOf } from '../runs/run.ts';
import { readRuns } from '../runs/storage/runs-table.ts';
import { fieldPathOf } from './attachments/attachment.ts';
import type { TaskState } from './rules/state.ts';
import { readHistory } from './storage/history.ts';
import { type ReaderDependencies, readerFor, readTaskWithContent } from './storage/read.ts';

export interface TaskLookups {
  /** The choices for a field with `ui:lookup`, such as `lines[2].item`, for someone who may answer the task. */
  lookup(taskId: string, field: string | Path, query?: LookupQuery): Promise<LookupPage>;
}

const keySchema = z.string().min(1).max(1000);

export const lookupFieldSchema = z.union(
  [keySchema, z.array(z.union([keySchema, z.int().min(0)])).max(limits.maxPayloadDepth)],
  'must name a field of the form',
);

export function createTaskLookups(deps: ReaderDependencies, caller: Caller): TaskLookups {
  return {
    async lookup(taskId, given, query) {
      const field = check(lookupFieldSchema, given, 'invalid_argument', 'The field');
      const reader = await readerFor(deps, caller);
      const { db } = reader;
      const task = await readTaskWithContent(reader, taskId, 'complete');
      const { roles, tenant } = caller;
      const { form } = await paced(db.fallbacks, tenant, () =>
        presentForm(task.form, task.context, { roles, now: new Date(task.now) }),
      );
      const path = fieldPathOf(form, field);
      if (!maySee(task.form, task.context, roles, path)) throw noLookupAt(path);
      const byTenant = await hasTenantsForm(db, task);
      return deps.forms.lookups.search(db, { caller, form, byTenant }, path, query);
    },
  };
}

/** An inline form is stored with the tenant, whoever wrote it. */
export async function hasTenantsForm(db: Queryable, task: TaskState): Promise<boolean> {
  if (task.formType === 'system') return false;
  return !task.formId.startsWith(temporaryPrefix) || isTenantsRequest(db, task);
}

/** Whether the tenant asked for the task, by a document or over HTTP, and not the host. */
export async function isTenantsRequest(db: Queryable, task: TaskState): Promise<boolean> {
  if (task.sharedBy !== null) return task.sharedBy === 'tenant';
  const found = await readRuns<{ source: string }>(db, [task], sql`r.source`);
  return found.get(keyOf(task))?.source === 'tenant';
}

/** The labels of each voter's answer, not redacted. */
export async function readLabels(db: Queryable, task: TaskState): Promise<Map<string | null, Labels>> {
  const votes =
    task.voters.length > 0 ? await readHistory(db, task, sql`h.action in ('voted', 'completed')`) : [];
  return new Map(votes.flatMap(({ userId, details: { labels } }) => (labels ? [[userId, labels]] : [])));
}
