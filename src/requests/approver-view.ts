import { isDeepStrictEqual } from 'node:util';
import { type Queryable, sql } from '../database/sql.ts';
import { entriesOf, getOwn, isObject, type JsonObject, mapEntries } from '../forms/json.ts';
import { redactContext } from '../forms/present/role-view.ts';
import { changesBetween, type Round, readRounds } from '../rounds/rounds.ts';
import { decidesOn, precedes, readMessages } from '../tasks/collaboration/messages.ts';
import type { Amendment, ApproverView } from '../tasks/progress.ts';
import { describeContext } from '../tasks/request-values.ts';
import { viewerRolesOf } from '../tasks/rules/redaction.ts';
import type { TaskState } from '../tasks/rules/state.ts';
import {
  loadContent,
  readTask,
  readTasks,
  type TaskContent,
  type TaskReader,
} from '../tasks/storage/read.ts';
import { isOpen } from '../tasks/task.ts';
import { readStageSources, type StageSource, toStages } from './stages.ts';

/** What those who may see the task `own` may know of its request. Only those who decide it learn of other tasks. */
export async function readApproverView(reader: TaskReader, own: TaskState): Promise<ApproverView> {
  const { db, caller } = reader;
  const decides = decidesOn(caller, own);
  const ofRequest = isOpen(own) ? sql`true` : sql`t.task_id <= ${own.taskId}`;
  const messages = await readMessages(db, own, {
    withQuestions: decides ? ofRequest : sql`t.task_id = ${own.taskId}`,
    withComments: sql`false`,
  });
  if (!decides) return { stages: [], messages, amendments: [] };
  const isKnown = ({ approval, task }: StageSource): boolean =>
    approval
      ? isOpen(own) || approval.stages.some((stage) => stage.task && precedes(stage.task, own))
      : task.isDeciding && precedes(task, own);
  const sources = (await readStageSources(db, own)).filter(isKnown);
  const stages = await toStages(db, caller, sources);
  // Someone whose part is over sees how the approval went on, but not what later approvers wrote.
  for (const { taskId, votes, canOpen } of stages)
    if (taskId !== null && !canOpen && !precedes({ taskId }, own))
      for (const vote of votes) vote.reason = null;
  return { stages, messages, amendments: own.round > 1 ? await amendmentsFor(reader, own) : [] };
}

/**
 * An approver sees their task's context, and never the input. So they are shown changes only to those parts of the
 * input that the workflow has put into that context as they are, and that the form does not hide from their roles.
 */
async function amendmentsFor(reader: TaskReader, own: TaskState): Promise<Amendment[]> {
  const { db, caller } = reader;
  const rounds = (await readRounds(db, own)).filter(({ round }) => round <= own.round);
  const content = await contentOf(reader, own);
  const latest = rounds.at(-1);
  if (!content || !latest) return [];
  const { form, context } = content;
  const wholeAt = Object.keys(context).find((key) => isDeepStrictEqual(context[key], latest.input));
  const passed = new Set([...passedKeys(context, latest), ...(await removedKeys(reader, own, rounds))]);
  const visibleOf = ({ input }: Round): unknown => {
    const redacted = (values: JsonObject): JsonObject =>
      redactContext(form, withoutUndefined({ ...context, ...values }), viewerRolesOf(caller));
    if (wholeAt !== undefined) return redacted({ [wholeAt]: input })[wholeAt];
    const pick = (from: unknown): JsonObject =>
      Object.fromEntries([...passed].map((key) => [key, getOwn(from, key)]));
    return withoutUndefined(pick(redacted(pick(input))));
  };
  const visible = rounds.map(visibleOf);
  const versions: ContextVersion[] = [];
  for (const [index, { round }] of rounds.entries()) {
    const value = (
      wholeAt === undefined ? visible[index] : withoutUndefined({ [wholeAt]: visible[index] })
    ) as JsonObject;
    versions.push({
      value,
      labels:
        (await describeContext(db, { ...own, round }, value, viewerRolesOf(caller))).contextLabels ?? {},
    });
  }
  const added = await addedValues(reader, own, content, rounds);
  return rounds.slice(1).map(({ round, reason, at, changes: all }, index) => {
    const changes = changesBetween(visible[index], visible[index + 1], []);
    const [before, after] = versions.slice(index) as [ContextVersion, ContextVersion];
    const context = { before: differingFrom(before, after), after: differingFrom(after, before) };
    // A value that is not known for one of the rounds cannot be said to have changed.
    for (const [key, now] of entriesOf(added[index + 1])) {
      const was = getOwn(added[index], key);
      if (was === undefined || isDeepStrictEqual(was, now)) continue;
      context.before.value = { ...context.before.value, [key]: was };
      context.after.value = { ...context.after.value, [key]: now };
    }
    return { round, reason, at, changes, hasHiddenChanges: !isDeepStrictEqual(changes, all), context };
  });
}

/** For each round, what its approvers were given under the keys of `ui:context`, as far as the reader may see it. */
async function addedValues(
  reader: TaskReader,
  own: TaskState,
  content: TaskContent,
  rounds: readonly Round[],
): Promise<JsonObject[]> {
  const roles = viewerRolesOf(reader.caller);
  const visible = redactContext(content.form, content.context, roles);
  const { contextForm } = await describeContext(reader.db, own, visible, roles);
  const keys = entriesOf(contextForm?.uiSchema['ui:context']).map(([key]) => key);
  if (keys.length === 0) return [];
  const values: JsonObject[] = [];
  for (const { round } of rounds) {
    const task =
      round === own.round
        ? own
        : ((await sameStageIn(reader.db, own, round)) ?? (await firstDecidingIn(reader.db, own, round)));
    const given = task === own ? content : task && (await contentOf(reader, task));
    const shown =
      given && redactContext(content.form, redactContext(given.form, given.context, roles), roles);
    values.push(withoutUndefined(Object.fromEntries(keys.map((key) => [key, getOwn(shown, key)]))));
  }
  return values;
}

async function firstDecidingIn(db: Queryable, own: TaskState, round: number): Promise<TaskState | undefined> {
  const isFirst = sql`t.execution_id = ${own.runId} and t.round = ${round} and t.is_deciding order by t.task_id limit 1`;
  return (await readTasks(db, own.tenant, isFirst))[0];
}

type ContextVersion = NonNullable<Amendment['context']>['before'];

function differingFrom({ value, labels }: ContextVersion, other: ContextVersion): ContextVersion {
  const differing = Object.entries(value).filter(
    ([key, part]) => !isDeepStrictEqual(part, getOwn(other.value, key)),
  );
  return { value: Object.fromEntries(differing), labels };
}

function passedKeys(context: JsonObject, { input }: Round): string[] {
  return isObject(input)
    ? Object.keys(input).filter((key) => isDeepStrictEqual(getOwn(context, key), input[key]))
    : [];
}

/** The keys that the input no longer has, and that the same stage was given in an earlier round. */
async function removedKeys(reader: TaskReader, own: TaskState, rounds: readonly Round[]): Promise<string[]> {
  const isGone = (key: string): boolean => getOwn(rounds.at(-1)?.input, key) === undefined;
  const keys: string[] = [];
  for (const round of rounds.slice(0, -1)) {
    if (!isObject(round.input) || !Object.keys(round.input).some(isGone)) continue;
    const earlier = await sameStageIn(reader.db, own, round.round);
    const content = earlier && (await contentOf(reader, earlier));
    if (content) keys.push(...passedKeys(content.context, round).filter(isGone));
  }
  return keys;
}

async function sameStageIn(db: Queryable, own: TaskState, round: number): Promise<TaskState | undefined> {
  const isSame = sql`t.execution_id = ${own.runId} and t.round = ${round} and t.task_type = ${own.taskType}
    and t.stage is not distinct from ${own.stage}::text order by t.task_id desc limit 1`;
  return (await readTasks(db, own.tenant, isSame))[0];
}

async function contentOf(
  { db, forms }: TaskReader,
  { tenant, taskId }: TaskState,
): Promise<TaskContent | undefined> {
  const task = await readTask(db, tenant, taskId);
  return task && loadContent(db, forms, task);
}

function withoutUndefined(values: JsonObject): JsonObject {
  return mapEntries(values, (value) => value);
}
