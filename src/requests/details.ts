import type { Caller } from '../core/identity.ts';
import type { Database } from '../database/database.ts';
import { type Queryable, sql } from '../database/sql.ts';
import type { Intake } from '../intake/api.ts';
import type { People } from '../people/people.ts';
import { type RoundDependencies, readAllowedChanges } from '../rounds/allowed-changes.ts';
import { readRounds } from '../rounds/rounds.ts';
import { isInternal } from '../runs/internal-runs.ts';
import { type RunKey, runNotFound } from '../runs/run.ts';
import { readCancellation } from '../runs/storage/cancellation.ts';
import { readFiles, toAttachment } from '../tasks/attachments/rows.ts';
import { readMessages } from '../tasks/collaboration/messages.ts';
import { isEngine } from '../tasks/collaboration/requester-notifications.ts';
import type { Amendment } from '../tasks/progress.ts';
import { refusalOf } from '../tasks/rules/access.ts';
import type { Question, TaskState } from '../tasks/rules/state.ts';
import { readHistory } from '../tasks/storage/history.ts';
import { readTasks } from '../tasks/storage/read.ts';
import type { LocaleOptions } from '../tasks/task.ts';
import { withCovers } from './covers.ts';
import { type Requester, type RequestRow, requestColumns, toSummaries } from './list.ts';
import {
  type OpenQuestion,
  type RequestDetails,
  type RequestInput,
  type RequestSummary,
  requestActions,
} from './request.ts';
import { nameOf, readSharedSources, readStageSources, type StageSource, toStages } from './stages.ts';

export interface DetailsDependencies extends RoundDependencies {
  database: Database;
  intake: Pick<Intake, 'get'>;
  people: People;
}

/** `isStarter` is false for a run that was started on the person's behalf, whose input they have never seen. */
type OwnRequest = RequestRow & { isStarter: boolean };

const maxQuestions = 20;

/** Throws unless the person started the run, or has been asked about it as its requester. */
export async function readOwnRequest(
  db: Queryable,
  { tenant, userId }: Requester,
  runId: string,
): Promise<OwnRequest> {
  const [row] = await db.query<OwnRequest>(sql`
    select r.run_id as "runId", ${requestColumns(db, tenant)}, (r.started_by = ${userId}) is true as "isStarter"
      from batonflow.runs r
     where r.tenant = ${tenant} and r.run_id = ${runId}
       and (r.started_by = ${userId} or exists (
             select from batonflow.workflow_tasks t
              where t.tenant = ${tenant} and t.execution_id = ${runId}
                and (t.created_by = ${userId} and t.sent_back is not null) is true))`);
  if (!row) throw runNotFound(runId);
  return row;
}

export async function getRequest(
  deps: DetailsDependencies,
  caller: Caller,
  { isStarter, ...row }: OwnRequest,
  locale: LocaleOptions,
): Promise<RequestDetails> {
  const db = deps.database.reader();
  const { tenant, actor } = caller;
  const run = { tenant, runId: row.runId };
  // Being a substitute grants no access to one's own request, so the caller's covers are not looked up.
  const principal = { ...caller, covers: [] };
  const [summary] = (await toSummaries(db, tenant, [row])) as [RequestSummary];
  const sources = await readStageSources(db, run, row.restartOf !== null);
  const shared = row.endedAt === null ? await readSharedSources(db, run, row.round) : [];
  const stages = await toStages(db, principal, [...sources, ...shared]);
  const asking = await readTasks(
    db,
    tenant,
    sql`t.execution_id = ${run.runId} and (t.awaits_reply and t.status in ('pending', 'claimed')) is true
        order by t.task_id limit ${maxQuestions}`,
  );
  const questions: OpenQuestion[] = [];
  for (const task of asking)
    if (!refusalOf(principal, task, 'reply')) questions.push(await questionOf(db, task));
  const allowed = isStarter ? await readAllowedChanges(deps, db, run) : undefined;
  const isAllowed = {
    reply: questions.length > 0,
    amend: allowed?.canAmend,
    withdraw: allowed?.canWithdraw,
  };
  const rejection = stages.findLast(({ status }) => status === 'rejected');
  return {
    ...summary,
    actions: requestActions.filter((action) => isAllowed[action]),
    input: isStarter && !isInternal(row.workflow) ? await inputOf(deps, row, locale) : null,
    stages: await withCovers(deps.people, db, tenant, stages, [...sources, ...shared]),
    questions,
    messages: await readMessages(db, run, {
      withQuestions: sql`t.created_by = ${actor.userId}`,
      withComments: sql`${actor.userId}::text = any(t.watchers)`,
    }),
    amendments: isStarter && row.round > 1 ? await amendmentsOf(db, run) : [],
    reason: (row.status === 'rejected' && rejection?.votes.at(-1)?.reason) || null,
    cancellation: await cancellationOf(db, run, row, sources),
  };
}

async function inputOf(
  { intake }: DetailsDependencies,
  { workflow, runId }: RequestRow,
  locale: LocaleOptions,
): Promise<RequestInput> {
  const { form, sent, files } = await intake.get(workflow, { ...locale, runId });
  return { data: sent?.data, form, labels: sent?.labels ?? {}, files: files.filter(({ kept }) => kept) };
}

async function questionOf(db: Queryable, task: TaskState): Promise<OpenQuestion> {
  const { tenant, taskId, createdBy } = task;
  const { by, at, until, count } = task.question as Question;
  const asked = await readHistory(db, task, sql`h.action = 'sent_back'`, count);
  const isUnsent = sql`a.task_id = ${taskId} and a.uploaded_by = ${createdBy} and a.status = 'stored'`;
  const files = (await readFiles(db, tenant, isUnsent)).filter(({ path }) => path.length === 0);
  return {
    taskId,
    stage: nameOf(task),
    userId: by,
    text: asked.at(-1)?.details.reason ?? '',
    at: new Date(at),
    until: new Date(until),
    files: files.map((file) => toAttachment(db, file)),
  };
}

async function amendmentsOf(db: Queryable, run: RunKey): Promise<Amendment[]> {
  const [, ...amended] = await readRounds(db, run);
  return amended.map(({ round, reason, at, changes }) => ({
    round,
    reason,
    at,
    changes,
    hasHiddenChanges: false,
  }));
}

async function cancellationOf(
  db: Queryable,
  run: RunKey,
  { status, round }: RequestRow,
  sources: readonly StageSource[],
): Promise<RequestDetails['cancellation']> {
  if (status !== 'canceled' && status !== 'withdrawn') return null;
  const ofRun = await readCancellation(db, run);
  if (ofRun) return { actor: ofRun.actor, reason: ofRun.reason, at: ofRun.at };
  const canceled = sources.flatMap(({ task }) =>
    task?.isDeciding && task.status === 'canceled' && task.round === round ? task : [],
  );
  for (const task of canceled.toReversed()) {
    const [entry] = await readHistory(db, task, sql`h.action = 'canceled'`, 1);
    if (entry && !isEngine(entry.actor))
      return { actor: entry.actor, reason: entry.details.reason ?? null, at: entry.at };
  }
  return null;
}
