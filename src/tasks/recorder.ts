import { v7 as timeOrderedUuid } from 'uuid';
import { z } from 'zod';
import { fieldError } from '../core/errors.ts';
import { personBehind } from '../core/identity.ts';
import { type Deadline, resolveDeadline } from '../core/instant.ts';
import { limits } from '../core/limits.ts';
import { check, fitText, idSchema } from '../core/validation.ts';
import { encodeOwn } from '../database/codec.ts';
import type { FormRegistry } from '../forms/registry.ts';
import type { Intent, Prepared, Recorder } from '../runs/recorder.ts';
import { assignmentSchema, prioritySchema, type TaskDefinitions } from './definitions.ts';
import type { Lifecycle } from './lifecycle.ts';
import { type Assignment, type Priority, taskEventName, taskEvents } from './task.ts';
import { cancelTasksOfRuns, insertTasks, type NewTask } from './write.ts';

export interface HumanTaskRequest {
  taskType: string;
  /** The definition's name unless set. */
  title?: string;
  description?: string;
  priority?: Priority;
  dueDate?: Deadline;
  assignTo?: Partial<Assignment>;
  /** What the person is shown beside the form. It is all that they learn of the run. */
  contextData?: Record<string, unknown>;
}

export interface CreatedTask {
  taskId: string;
  status: 'pending';
  formId: string;
  assignment: Assignment;
}

declare module '../workflow/context.ts' {
  interface BuiltInActions {
    /** Hands work to people. Wait for `Task:<taskId>:Complete` to get the answer. */
    createHumanTask(request: HumanTaskRequest): Promise<CreatedTask>;
  }
  interface BuiltInEvents {
    [name: `Task:${string}:${(typeof taskEvents)[number]}`]: Record<string, unknown>;
  }
}

const shownTextSchema = z.string().transform((text) => fitText(text.trim(), limits.maxTextLength));

const requestSchema = z.strictObject({
  taskType: idSchema,
  title: shownTextSchema.optional(),
  description: shownTextSchema.optional(),
  priority: prioritySchema.optional(),
  dueDate: z.custom<Deadline>().optional(),
  assignTo: assignmentSchema.optional(),
  contextData: z.record(z.string(), z.unknown()).default({}),
});

/** Plugs tasks into runs: a task is created in the transition that asks for it, and closed when its run ends. */
export function taskRecorder(
  definitions: TaskDefinitions,
  forms: FormRegistry,
  lifecycle: () => Lifecycle,
): Recorder<NewTask> {
  return {
    name: 'tasks',
    actions: ['createHumanTask'],
    subject: {
      kind: 'Task',
      events: taskEvents,
      abandon: (tx, subjects) =>
        lifecycle().abandon(
          tx,
          subjects.map(({ id, ...run }) => ({ ...run, taskId: id })),
        ),
    },
    prepare: (intent) => prepareTask(definitions, forms, intent),
    write: insertTasks,
    closeRuns: cancelTasksOfRuns,
  };
}

function prepareTask(
  definitions: TaskDefinitions,
  forms: FormRegistry,
  { tenant, runId, payload, startedBy, now }: Intent,
): Prepared<NewTask> {
  const request = check(requestSchema, payload, 'invalid_task', 'The request of createHumanTask');
  const definition = definitions.get(request.taskType);
  const assignment = request.assignTo ?? definition.defaultAssignment;
  if (assignment.roles.length + assignment.users.length === 0) {
    throw fieldError('invalid_task', 'No one could take this task', [
      { path: 'assignTo', message: 'must name a role or a user' },
    ]);
  }
  const due = request.dueDate ?? (definition.defaultSlaDays && `${definition.defaultSlaDays} days`);
  const task: NewTask = {
    ...forms.current(definition.form),
    tenant,
    taskId: timeOrderedUuid(),
    runId,
    taskType: request.taskType,
    title: request.title || definition.name,
    description: request.description ?? definition.description,
    priority: request.priority ?? definition.defaultPriority,
    dueDate: due === null ? undefined : resolveDeadline(due, now, 'The dueDate'),
    contextData: encodeOwn(request.contextData),
    assignment,
    createdAt: now,
    createdBy: personBehind(startedBy),
  };
  const { taskId, formId } = task;
  return {
    effect: task,
    result: { taskId, status: 'pending', formId, assignment } satisfies CreatedTask,
    events: [{ name: taskEventName(taskId, 'Created'), payload: encodeOwn({ taskId }) }],
  };
}
