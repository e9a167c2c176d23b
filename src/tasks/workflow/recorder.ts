import { z } from 'zod';
import type { Calendars } from '../../calendars/calendars.ts';
import { groupBy } from '../../core/collections.ts';
import { BatonflowError } from '../../core/errors.ts';
import { systemActor } from '../../core/identity.ts';
import { oneOrMany, pageFields, readCursor, toPage } from '../../core/paging.ts';
import { check, idSchema } from '../../core/validation.ts';
import { join, type Sql, sql, type Transaction } from '../../database/sql.ts';
import { withPlainForm } from '../../forms/standard-schema.ts';
import type { People } from '../../people/people.ts';
import type { Intent, Recorder } from '../../runs/recorder.ts';
import type { RunKey } from '../../runs/run.ts';
import { lockRuns } from '../../runs/storage/commands.ts';
import type { TaskDefinitions } from '../definitions/definitions.ts';
import { storeTemporaries } from '../definitions/temporary-forms.ts';
import { isOpenTask } from '../rules/access-sql.ts';
import { reassign } from '../rules/assignment.ts';
import { TaskChange } from '../rules/change.ts';
import { cancel, expire } from '../rules/ending.ts';
import { isPastExpiry, type TaskState } from '../rules/state.ts';
import { updateFields } from '../rules/update.ts';
import { shownTextSchema } from '../schemas.ts';
import { commitChanges } from '../storage/commit.ts';
import { readTasks } from '../storage/read.ts';
import { cancelTasksOfRuns, type TaskListeners, writeChanges } from '../storage/write.ts';
import { factsOf } from '../summary.ts';
import { isOpen, taskEvents, taskStatuses } from '../task.ts';
import { compositeActions } from './actions.ts';
import { createTask, type TaskActionContext, type TaskEffect } from './create.ts';
import { changeableFields } from './request.ts';

// The actions that a workflow takes on its own tasks, and the recorder that commits them with the run's transition.
// A task is read here without a lock: the write of a change fails if the task has had another since, and is computed again.

const getSchema = z.strictObject({ taskId: z.guid() });
const cancelSchema = getSchema.extend({ reason: shownTextSchema.optional() });
const updateSchema = cancelSchema.extend(changeableFields);
const querySchema = z
  .strictObject({
    ...pageFields,
    status: oneOrMany(z.enum(taskStatuses)).optional(),
    taskType: idSchema.optional(),
  })
  .prefault({});

async function getOwnTask(intent: Intent, context: TaskActionContext): Promise<TaskEffect> {
  return { result: factsOf(await ownTask(intent, context, requestOf(getSchema, intent).taskId)) };
}

/** The oldest first. Those of earlier rounds are left out, since no vote outlives an amendment. */
async function queryOwnTasks(intent: Intent, { db, changed }: TaskActionContext): Promise<TaskEffect> {
  const { status, taskType, limit, cursor } = requestOf(querySchema, intent);
  const after = readCursor(cursor, z.guid());
  const conditions = [
    orKept(intent, sql`t.execution_id = ${intent.runId} and t.round = ${intent.round}`),
    sql`t.task_id <> all(${[...changed.keys()]}::uuid[])`,
    status && sql`t.status = any(${status}::text[])`,
    taskType !== undefined && sql`t.task_type = ${taskType}`,
    after !== undefined && sql`t.task_id > ${after}`,
  ];
  const firstPage = sql`${join(conditions, ' and ')} order by t.task_id limit ${limit + 1}`;
  const stored = await readTasks(db, intent.tenant, firstPage);
  const unstored = [...changed.values()].filter(
    (task) =>
      (status?.includes(task.status) ?? true) &&
      (taskType ?? task.taskType) === task.taskType &&
      task.taskId > (after ?? ''),
  );
  const tasks = [...stored, ...unstored].sort((a, b) => (a.taskId < b.taskId ? -1 : 1));
  return { result: toPage(tasks.map(factsOf), limit, ({ taskId }) => taskId) };
}

function updateOwnTask(intent: Intent, context: TaskActionContext): Promise<TaskEffect> {
  const { taskId, reason, assignTo, dueDate: due, title, ...fields } = requestOf(updateSchema, intent);
  return changeIfOpen(intent, context, taskId, async (change) => {
    const dueDate =
      due == null
        ? due
        : await context.calendars.resolve(context.db, intent.tenant, due, intent.now, 'The dueDate');
    updateFields(change, { ...fields, title: title || undefined, dueDate }, reason);
    if (assignTo) reassign(change, assignTo, reason);
  });
}

function cancelOwnTask(intent: Intent, context: TaskActionContext): Promise<TaskEffect> {
  const { taskId, reason } = requestOf(cancelSchema, intent);
  return changeIfOpen(intent, context, taskId, (change) => cancel(change, reason));
}

async function changeIfOpen(
  intent: Intent,
  context: TaskActionContext,
  taskId: string,
  apply: (change: TaskChange) => void | Promise<void>,
): Promise<TaskEffect> {
  const change = new TaskChange(await ownTask(intent, context, taskId), systemActor('workflow'));
  if (isOpen(change.task)) await (isPastExpiry(change.task, intent.now) ? expire(change) : apply(change));
  return { result: factsOf(change.task), change: change.entries.length > 0 ? change : undefined };
}

async function ownTask(
  intent: Intent,
  { db, changed }: TaskActionContext,
  taskId: string,
): Promise<TaskState> {
  const { tenant, runId, now, action } = intent;
  const isOwn = orKept(intent, sql`t.execution_id = ${runId}`);
  const task =
    changed.get(taskId) ?? (await readTasks(db, tenant, sql`t.task_id = ${taskId} and ${isOwn}`))[0];
  if (task) return { ...task, now };
  throw new BatonflowError(
    'invalid_task',
    `${action} names the task ${taskId}, which this run did not create.`,
  );
}

/** A restarted run also has the tasks that it has taken over. They have ended, so it can change none. */
function orKept({ restarted }: Intent, isOwn: Sql): Sql {
  return restarted ? sql`(${isOwn} or t.task_id = any(${[...restarted.keptTasks]}::uuid[]))` : isOwn;
}

function requestOf<Request>(schema: z.ZodType<Request>, { action, payload }: Intent): Request {
  return check(schema, payload, 'invalid_task', `The request of ${action}`);
}

type Prepare = (intent: Intent, context: TaskActionContext) => Promise<TaskEffect>;

const actions: Record<string, Prepare> = {
  createHumanTask: createTask,
  create_task_with_inline_form: createTask,
  getHumanTask: getOwnTask,
  queryHumanTasks: queryOwnTasks,
  updateHumanTask: updateOwnTask,
  cancelHumanTask: cancelOwnTask,
};

interface TaskRecorderDependencies extends TaskListeners {
  taskDefinitions: TaskDefinitions;
  calendars: Calendars;
  people: People;
}

/** The effects of one transition share `changed`. */
type RecordedEffect = Omit<TaskEffect, 'result'> & Pick<TaskActionContext, 'changed'>;

const recorderName = 'tasks';

/** Whether a transition with these effects leaves open a deciding task that it has created or changed. */
export function asksForDecision(effects: readonly { recorder: string; effect: unknown }[]): boolean {
  const last = effects.findLast(({ recorder }) => recorder === recorderName)?.effect as
    | RecordedEffect
    | undefined;
  return [...(last?.changed.values() ?? [])].some((task) => task.isDeciding && isOpen(task));
}

/** Plugs tasks into runs: a task is created or changed in the transition that asks for it, and closed when its run ends. */
export function taskRecorder(deps: () => TaskRecorderDependencies): Recorder<RecordedEffect> {
  return {
    name: recorderName,
    actions: Object.keys(actions),
    compositeActions,
    subject: {
      kind: 'Task',
      events: taskEvents,
      abandon: (tx, subjects) => abandonTasks(tx, deps(), subjects),
    },
    toStored: withPlainForm,
    label(action, { taskType }) {
      if (actions[action] !== createTask) return undefined;
      return typeof taskType === 'string' ? `a task of type "${taskType}"` : 'a task with an inline form';
    },
    async prepare(intent, { db, earlier }) {
      const { taskDefinitions, calendars, people } = deps();
      const changed = earlier.at(-1)?.changed ?? new Map<string, TaskState>();
      const prepare = actions[intent.action] as Prepare;
      const { result, change, temporary } = await prepare(intent, {
        db,
        taskDefinitions,
        calendars,
        hasDirectory: people.hasDirectory,
        changed,
      });
      if (change) changed.set(change.task.taskId, change.task);
      return { effect: { change, temporary, changed }, result, events: change?.events };
    },
    async write(tx, effects) {
      const temporaries = effects.flatMap(({ temporary }) => temporary ?? []);
      if (temporaries.length > 0) await storeTemporaries(tx, temporaries);
      const changes = effects.flatMap(({ change }) => change ?? []);
      await writeChanges(tx, deps(), changes);
    },
    closeRuns: (tx, runs) => cancelTasksOfRuns(tx, deps(), runs),
  };
}

/** Cancels the open tasks of branches that have lost a race. `tx` holds their runs. */
async function abandonTasks(
  tx: Transaction,
  listeners: TaskListeners,
  tasks: readonly (RunKey & { id: string })[],
): Promise<void> {
  for (const [tenant, own] of groupBy(tasks, (task) => task.tenant)) {
    const taskIds = own.map(({ id }) => id);
    const open = await readTasks(tx, tenant, sql`t.task_id = any(${taskIds}::uuid[]) and ${isOpenTask}`);
    if (open.length === 0) continue;
    const changes = open.map((task) => new TaskChange(task, systemActor('branch closed')));
    for (const change of changes) cancel(change, 'The workflow went on without it.');
    const runs = [...new Map(open.map((task) => [task.runId, task])).values()];
    await commitChanges(tx, listeners, await lockRuns(tx, runs, 'wait'), changes);
  }
}
