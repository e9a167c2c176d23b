import { z } from 'zod';
import { idSchema } from '../core/validation.ts';
import { contentFields, issuesOf } from '../forms/registry/form-shape.ts';
import { segmentsOf } from '../forms/registry/read-form.ts';
import { type Fault, maxIssues } from './faults.ts';
import type { StepOutline } from './outline.ts';

/** What a document's task steps are checked against. */
export interface TaskSurroundings {
  canEncrypt: boolean;
  /** Those of the types that have a definition in the document's scope. */
  knownTaskTypes(wanted: string[]): Promise<string[]>;
  /** A sentence that offers the valid types. */
  offerTaskTypes(): Promise<string>;
}

const formSchema = z.object(contentFields);

/** Finds task types that have no definition, and faults in inline forms. */
export async function checkTasks(steps: readonly StepOutline[], around: TaskSurroundings): Promise<Fault[]> {
  const tasks = steps.filter(({ fields }) => fields.type === 'task');
  return [...(await typeFaults(tasks, around)), ...(await formFaults(tasks, around))];
}

async function typeFaults(tasks: readonly StepOutline[], around: TaskSurroundings): Promise<Fault[]> {
  const typed = tasks.flatMap(({ path, fields }) => {
    const taskType = idSchema.safeParse(fields.taskType).data;
    return taskType === undefined ? [] : { path, taskType };
  });
  if (typed.length === 0) return [];
  const known = new Set(await around.knownTaskTypes(typed.map(({ taskType }) => taskType)));
  const unknown = typed.filter(({ taskType }) => !known.has(taskType));
  const offer = unknown.length > 0 ? await around.offerTaskTypes() : '';
  return unknown.map(({ path, taskType }) => ({
    path,
    message: `The taskType "${taskType}" has no definition. ${offer}`,
  }));
}

async function formFaults(tasks: readonly StepOutline[], { canEncrypt }: TaskSurroundings): Promise<Fault[]> {
  const faults: Fault[] = [];
  for (const { path, fields } of tasks) {
    const form = formSchema.safeParse(fields.form).data;
    if (!form || faults.length >= maxIssues) continue;
    for (const issue of await issuesOf(form, canEncrypt))
      faults.push({ path: [...path, 'form', ...segmentsOf(issue.path)], message: issue.message });
  }
  return faults;
}
