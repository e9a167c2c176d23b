import { z } from 'zod';
import { pageFields } from '../../core/paging.ts';
import { auditFilterFields } from '../../tasks/audit/trail.ts';
import { insightOptionsSchema } from '../../tasks/insight/api.ts';
import { bucketSizes } from '../../tasks/insight/insight.ts';
import { rightsFor } from '../../tasks/rules/access.ts';
import { attentionCauses, historyActions } from '../../tasks/task.ts';
import { dateOrInstant, longPageQuery } from '../inputs.ts';
import { engineInput, operation } from '../operation.ts';
import { actor, fieldPath, instant, jsonObject, namedObject, pageOf, text, texts } from '../schemas.ts';
import { replyFile } from './stages.ts';
import {
  decision,
  delegation,
  formReference,
  labels,
  outcome,
  runIdNote,
  taskFacts,
  taskStatus,
} from './tasks.ts';

const changedFields = taskFacts
  .pick({ title: true, description: true, priority: true, dueDate: true, assignment: true })
  .partial();

const details = z.object({
  formData: z.unknown(),
  reasonField: text,
  outcome,
  decision,
  seen: z.object({
    ...formReference,
    title: text,
    description: text.nullable(),
    contextData: jsonObject,
    roles: texts,
    locale: text.optional(),
    timeZone: text.optional(),
  }),
  channel: z.enum(['http', 'link', 'process']),
  bulk: z.boolean(),
  labels,
  cover: z.object({ userId: text, setBy: text.nullable() }),
  contributions: z.array(z.object({ path: fieldPath, userId: text })),
  reason: text,
  delegation,
  closure: z.enum(['canceled', 'terminated', 'withdrawn', 'amended']),
  holder: text,
  cause: z.enum(attentionCauses),
  passedOver: z.array(
    z.object({ userId: text, why: z.enum(['unknown', 'excluded', 'not_eligible', 'away']) }),
  ),
  before: changedFields,
  after: changedFields,
  text,
  runId: z.guid(),
  mentions: texts,
  files: z.array(replyFile),
  requester: text,
  attachment: z.object({ attachmentId: text, name: text, path: fieldPath }),
});

const historyEntry = namedObject('TaskHistoryEntry', {
  historyId: z.int(),
  action: z.enum(historyActions),
  fromStatus: taskStatus.nullable(),
  toStatus: taskStatus,
  userId: text.nullable(),
  actor,
  at: instant,
  details: details.partial(),
});

const activityEntry = namedObject('ActivityEntry', {
  ...historyEntry.shape,
  taskId: z.guid(),
  workflow: text,
  taskType: text,
  title: text,
});

const figures = z.object({
  created: z.int(),
  completed: z.int(),
  backlog: z.int(),
  medianMs: z.number().nullable(),
  p90Ms: z.number().nullable(),
  onTime: z.int(),
  missed: z.int(),
  compliance: z.number().nullable(),
});
const range = { from: instant, until: instant };

const insight = namedObject('Insight', {
  ...range,
  timeZone: text,
  bucket: z.enum(bucketSizes),
  total: figures,
  buckets: z.array(figures.extend(range)),
  byTaskType: z.array(figures.extend({ taskType: text, name: text })),
  byPerson: z.array(figures.extend({ userId: text })),
});

const period = { from: dateOrInstant.optional(), until: dateOrInstant.optional() };
const auditFilter = z.object({ ...auditFilterFields, ...period });
const exportedEntries = z.array(activityEntry.extend({ runId: z.guid().optional() }));

export const auditOperations = {
  listTaskHistory: operation('GET /tasks/{taskId}/history', "Read a task's history", {
    rights: rightsFor('view'),
    query: longPageQuery,
    output: pageOf(historyEntry),
  }),
  listActivity: operation('GET /tasks/activity', 'List what has happened to tasks', {
    description: runIdNote,
    rights: rightsFor('view'),
    query: engineInput(auditFilter.extend(pageFields)),
    output: pageOf(activityEntry),
  }),
  exportAudit: operation('GET /tasks/audit', 'Download the audit trail', {
    description: `It is streamed whole. ${runIdNote}`,
    rights: rightsFor('view'),
    query: engineInput(auditFilter.extend({ format: z.enum(['json', 'csv']).default('json') })),
    output: { media: { 'application/json': exportedEntries, 'text/csv': text } },
  }),
  getInsight: operation('GET /insight', 'Read figures by period, task type and person', {
    rights: ['tasks:admin'],
    query: engineInput(insightOptionsSchema.extend(period)),
    output: insight,
  }),
};
