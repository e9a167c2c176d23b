import { z } from 'zod';
import { fieldError, hasCode } from '../../core/errors.ts';
import { personBehind } from '../../core/identity.ts';
import { check, idSchema, textSchema } from '../../core/validation.ts';
import { contentFields, formIssuesOf } from '../../forms/registry/definition.ts';
import { assignToSchema, prioritySchema } from '../../tasks/schemas.ts';
import type { Outcome } from '../../tasks/task.ts';
// Adds `createHumanTask` to the type of `context.actions`.
import type {} from '../../tasks/workflow/actions.ts';
import { type HumanTaskRequest, ruleFields } from '../../tasks/workflow/request.ts';
import {
  checkWrittenTask,
  durationField,
  expressionField,
  findUnknownPeople,
  namesAnyone,
  writtenTaskFields,
} from '../../tasks/workflow/written.ts';
import { maxIssues, type Problem, parsePath } from '../../yaml/problems.ts';
import { atField, type DocumentRun } from '../document-run.ts';
import { checkNoExpression, checkTimeout, fieldsWithNext, jumpField, timeoutFields } from './fields.ts';
import { askShared, checkShared } from './shared-task.ts';
import {
  defineStepType,
  type Fields,
  type RawStep,
  type StepCheckDependencies,
  type StepResult,
} from './step-type.ts';

const object = z.record(z.string(), z.unknown());

export const contextDataField = z
  .union(
    [object, expressionField],
    'must name the values to show, each on a line of its own as "name: value"',
  )
  .optional();

const schema = z.strictObject({
  type: z.literal('task'),
  ...fieldsWithNext,
  ...timeoutFields,
  ...writtenTaskFields,
  form: z
    .strictObject({
      name: idSchema.optional(),
      jsonSchema: object,
      uiSchema: object.optional(),
      defaultValues: object.optional(),
    })
    .optional()
    .describe("In place of the type's form. Its templates read the task's contextData."),
  contextData: contextDataField,
  expireAfter: durationField.optional().describe('Without onExpiry, passing it is a failure.'),
  onExpiry: jumpField('when the task expires', 'expireAfter'),
  onRejection: jumpField('when the answer is anything but an approval'),
  key: textSchema
    .min(1)
    .optional()
    .describe('Runs that ask with the same taskType and key wait on one task.'),
});

type TaskStep = z.output<typeof schema>;

/** Asks people, and waits for their answer. */
export const taskStep = defineStepType({
  schema,
  templateFields:
    `key title description priority dueDate assignTo contextData quorum veto exclude excludeRequester watchers
    showToRequester delegable remindAfter escalate expireAfter timeout`.split(/\s+/),
  check: checkTask,
  referenceChecks: [checkTypes, checkForms, (tasks, deps) => findUnknownPeople(tasks, deps.whyUnknown)],
  addToPlan(plan, step, { taskType }) {
    if (typeof taskType === 'string') plan.tasks.push({ step, taskType });
  },
  isInstant: () => false,
  run: runTask,
});

async function runTask(step: TaskStep, run: DocumentRun): Promise<StepResult> {
  const { context } = run;
  const request = requestOf(step, run);
  const timeout = run.timeoutOf(step);
  const ask = async (): Promise<StepResult> => {
    if (step.key !== undefined) return askShared(step, request, run);
    const { taskId } = await context.actions.createHumanTask(request);
    try {
      const { payload, actor, at, outcome, votes } = await context.events.waitFor(`Task:${taskId}:Complete`);
      run.markWaited();
      const output = { taskId, payload, actor, at, outcome, votes };
      return { output, jump: jumpAfter(step, outcome, run), via: 'onRejection' };
    } catch (error) {
      if (!hasCode(error, 'task_expired') || step.onExpiry === undefined) throw error;
      run.markWaited();
      return { output: { taskId, outcome: 'expired' }, jump: step.onExpiry, via: 'onExpiry' };
    }
  };
  if (!timeout) return ask();

  // The fork closes the task if its branch loses, so no one can answer after the run has moved on.
  const waits = timeout > context.now();
  const { value: answer } = await context.fork(
    step.id,
    // `allSettled` lets a canceled task end the fork, which a failing branch would not.
    { answer: () => Promise.allSettled([ask()]), timeout: () => context.sleep(timeout) },
    { join: 'first_success' },
  );
  if (!answer) return run.timedOut(step, waits);
  if (answer[0].status === 'rejected') throw answer[0].reason;
  return answer[0].value;
}

function jumpAfter(step: TaskStep, outcome: Outcome, { document }: DocumentRun): string | undefined {
  if (outcome === 'approved') return undefined;
  // Publishing refuses this, but the task's type may have been given a deciding form since.
  if (outcome === 'rejected' && document.format > 1 && document.ignoresRejection(step.id))
    throw Object.assign(new Error(`Step "${step.id}" was rejected, and has no onRejection.`), {
      code: 'rejected',
    });
  return step.onRejection;
}

const computedSchema = z.object({
  title: textSchema.optional(),
  description: textSchema.optional(),
  priority: prioritySchema.optional(),
  assignTo: assignToSchema.refine(namesAnyone, 'must name a role or a user').optional(),
  contextData: object.optional(),
  ...ruleFields,
});

/** Rules that would fall back to a laxer default if their expression had no value. */
const strictRules = ['quorum', 'veto', 'exclude', 'excludeRequester', 'delegable'] as const;

/** The step's fields with their expressions filled in. The `${...}` in a form belong to the form. */
function requestOf(step: TaskStep, run: DocumentRun): HumanTaskRequest {
  const { taskType, form, priority, assignTo, contextData, watchers, showToRequester } = step;
  const text = (source: string | undefined): string | undefined =>
    (source && run.text(source).trim()) || undefined;
  const time = (field: string, written: string | number | undefined): unknown =>
    written === undefined ? undefined : atField(step, field, () => run.calendarDeadline(written));
  const dueDate = time('dueDate', step.dueDate);
  const expireAfter = time('expireAfter', step.expireAfter);
  const remindAfter = [step.remindAfter ?? []].flat().map((after) => time('remindAfter', after));
  const escalations = [step.escalate ?? []].flat();
  const escalationTimes = escalations.map(({ after }) => time('escalate', after));

  const computed = atField(step, 'its task', () => {
    const rules = Object.fromEntries(strictRules.map((rule) => [rule, step[rule]]));
    const written = { ...rules, priority, assignTo, contextData, watchers, showToRequester };
    const data = run.evaluate(written) as Record<string, unknown>;
    const lost = strictRules.filter((rule) => step[rule] !== undefined && data[rule] === undefined);
    if (lost.length > 0) {
      const issues = lost.map((path) => ({ path, message: 'gave a missing value' }));
      throw fieldError('invalid_task', 'The request is not valid', issues);
    }
    const escalate = escalations.map(({ after: _, ...rest }, index) => ({
      ...(run.evaluate(rest) as object),
      after: escalationTimes[index],
    }));
    const texts = { title: text(step.title), description: text(step.description) };
    // A rule that the step leaves out comes from the task's definition.
    const alarms = {
      remindAfter: step.remindAfter === undefined ? undefined : remindAfter,
      escalate: step.escalate === undefined ? undefined : escalate,
    };
    const request = { ...data, ...texts, ...alarms, expireAfter, eligibleIf: step.eligibleIf };
    return check(computedSchema, request, 'invalid_task', 'The request');
  });
  const namesRequester = computed.assignTo?.users.includes(personBehind(run.context.startedBy) as string);
  if (run.document.format === 1 && namesRequester) computed.excludeRequester ??= false;
  return { ...computed, taskType, dueDate, ...(form && { form }) } as HumanTaskRequest;
}

const formSchema = z.object(contentFields);

function* checkTask(fields: Fields): Generator<Problem> {
  const { taskType, form, expireAfter, onExpiry } = fields;
  yield* checkNoExpression(fields, 'taskType');
  yield* checkShared(fields);
  if (taskType === undefined && form === undefined)
    yield {
      path: ['taskType'],
      message: 'is required without a form. Choose a task type, or give the step a form',
    };
  if (onExpiry !== undefined && expireAfter === undefined)
    yield {
      path: ['onExpiry'],
      message:
        'needs a time limit. Say when the task expires, or remove this. In YAML, that time is expireAfter',
    };
  yield* checkWrittenTask(fields);
  yield* checkTimeout(fields);
}

/** Finds task types that have no definition. */
async function checkTypes(tasks: readonly RawStep[], deps: StepCheckDependencies): Promise<Problem[]> {
  const typed = tasks.flatMap(({ path, fields }) => {
    const taskType = idSchema.safeParse(fields.taskType).data;
    return taskType === undefined ? [] : { path, taskType };
  });
  if (typed.length === 0) return [];
  const known = new Set(await deps.knownTaskTypes(typed.map(({ taskType }) => taskType)));
  const unknown = typed.filter(({ taskType }) => !known.has(taskType));
  const validTypes = unknown.length > 0 ? await deps.describeTaskTypes() : '';
  return typed.flatMap(({ path, taskType }) => {
    const message = known.has(taskType)
      ? deps.whyClosed?.(taskType)
      : `The taskType "${taskType}" has no definition. ${validTypes}`;
    return message ? { path: [...path, 'taskType'], message } : [];
  });
}

/** Finds errors in inline forms. */
async function checkForms(tasks: readonly RawStep[], deps: StepCheckDependencies): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const { path, fields } of tasks) {
    const form = formSchema.safeParse(fields.form).data;
    if (!form || problems.length >= maxIssues) continue;
    for (const issue of await formIssuesOf(form, deps.canEncrypt, { pace: deps.pace, lookups: deps.lookups }))
      problems.push({ path: [...path, 'form', ...parsePath(issue.path)], message: issue.message });
  }
  return problems;
}
