import { checkDeadline } from '../calendars/calendars.ts';
import { BatonflowError, fieldError } from '../core/errors.ts';
import { type Deadline, requireUnit } from '../core/time.ts';
import { check } from '../core/validation.ts';
import { type Environment, EvaluationBudget, neutralLocale } from '../expressions/environment.ts';
import { evaluateWithout } from '../expressions/partial.ts';
import { MissingValue } from '../expressions/strict.ts';
import { isTemplate, type Template, templateParser } from '../expressions/template.ts';
import { isMissing } from '../expressions/values.ts';
import { nearest } from '../forms/check/spelling.ts';
import type { InlineForm } from '../forms/form.ts';
import { getOwn, isObject, mapEntries, memoize } from '../forms/json.ts';
import { requestSchema, type TaskDetails } from '../tasks/workflow/request.ts';
import { namesAnyone } from '../tasks/workflow/written.ts';
import type { StageOutline } from './approval.ts';
import { type ApprovalRules, type ApprovalStage, stageRoots } from './policy.ts';
import { noRequester, type Requester } from './requester.ts';

/** The form of a stage that names no task type. */
export const builtInForm = {
  name: 'Approval',
  jsonSchema: {
    type: 'object',
    required: ['approved'],
    properties: {
      approved: { type: 'boolean', title: 'Approve' },
      reason: { type: 'string', title: 'Reason', maxLength: 2000 },
    },
    if: { required: ['approved'], properties: { approved: { const: false } } },
    // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
    then: { required: ['reason'] },
  },
  uiSchema: { reason: { 'ui:widget': 'textarea' } },
} as const satisfies InlineForm;

/** A stage for one request, with its expressions filled in. */
export interface PlannedStage extends StageOutline {
  /** Missing if it does not apply. */
  task?: TaskDetails & { taskType?: string };
}

const parsersOf = memoize<ApprovalRules, Record<'strict' | 'lenient', (source: string) => Template>>(() => ({
  strict: templateParser(stageRoots, { strict: true }),
  lenient: templateParser(stageRoots),
}));

/** A value that a stage needs is missing, or cannot be used. */
export class StageError extends BatonflowError {
  readonly index: number;
  readonly field: string | undefined;
  /** A sentence without the stage's name. */
  readonly problem: string;

  constructor(stage: ApprovalStage, index: number, field: string | undefined, problem: string) {
    const path = `stages[${index}]${field ? `.${field}` : ''}`;
    super(
      'invalid_policy',
      `${field ? `The ${field === 'when' ? 'condition' : field} of the` : 'The'} stage "${stage.name}" cannot be worked out. ${problem}`,
      {
        issues: [{ path, message: problem }],
      },
    );
    this.index = index;
    this.field = field;
    this.problem = problem;
  }
}

/**
 * Works out every stage before the first is asked. A policy that cannot be applied then stalls its run before a version
 * is pinned, and so can be corrected.
 */
export function planStages(
  rules: ApprovalRules,
  contextData: Record<string, unknown>,
  now: number,
  requester?: Requester,
): PlannedStage[] {
  const environment = environmentOf(contextData, now, requester);
  // Whether a stage applies among those that this one would run beside.
  let hasCompany = false;
  return rules.stages.map((stage, index) => {
    const task = planStage(rules, index, environment);
    hasCompany &&= stage.parallel === true;
    const parallel = hasCompany && task !== undefined;
    hasCompany ||= task !== undefined;
    const { roles = [], users = [], ...others } = task?.assignTo ?? {};
    return {
      name: stage.name,
      applies: task !== undefined,
      parallel,
      quorum: task?.quorum ?? 1,
      assignTo: task?.assignTo ? { roles, users, ...others } : null,
      task,
    };
  });
}

export function environmentOf(
  contextData: Record<string, unknown>,
  now: number,
  requester = noRequester,
): Environment {
  return {
    values: { contextData, requester },
    now: new Date(now),
    budget: new EvaluationBudget(),
    ...neutralLocale,
  };
}

/** Undefined if the stage does not apply. */
export function planStage(
  rules: ApprovalRules,
  index: number,
  environment: Environment,
): PlannedStage['task'] {
  const stage = rules.stages[index] as ApprovalStage;
  const { name: _, parallel: __, when, title, description, taskType, eligibleIf, ...fields } = stage;
  const { strict, lenient } = parsersOf(rules);
  const at = <Value>(field: string | undefined, compute: () => Value): Value => {
    try {
      return compute();
    } catch (error) {
      if (!(error instanceof BatonflowError)) throw error;
      throw new StageError(stage, index, field, explain(error, environment));
    }
  };
  const fill = (written: unknown): unknown => {
    if (isTemplate(written)) return requirePresent(strict(written).value(environment), written);
    return Array.isArray(written)
      ? written.map(fill)
      : isObject(written)
        ? mapEntries(written, fill)
        : written;
  };
  const shown = (text: string | undefined): string | undefined =>
    (text && lenient(text).display(environment).trim()) || undefined;

  if (when !== undefined && !at('when', () => strict(when.trim()).condition(environment))) return undefined;
  const filled: TaskDetails = mapEntries(fields, (written, field) => at(field, () => fill(written)));
  const task = { ...filled, taskType, eligibleIf, title: shown(title), description: shown(description) };
  at(undefined, () => requireUsable(task));
  // No one would be eligible, and by then the version would be pinned.
  if (eligibleIf !== undefined) at('eligibleIf', () => evaluateWithout('person', eligibleIf, environment));
  return mapEntries(task, (value) => value);
}

/** A rule would otherwise fall back to its laxer default. */
function requirePresent(value: unknown, written: string): unknown {
  if (isMissing(value)) throw new MissingValue(written, []);
  return value;
}

function requireUsable(task: TaskDetails): void {
  const request = check(requestSchema, { ...task, form: builtInForm }, 'invalid_task', 'Its task');
  if (request.assignTo && !namesAnyone(request.assignTo))
    throw fieldError('invalid_task', 'Its task is not valid', [
      { path: 'assignTo', message: 'names no one' },
    ]);
  const { dueDate, expireAfter, remindAfter = [], escalate = [] } = request;
  for (const time of [dueDate, expireAfter, ...remindAfter, ...escalate.map(({ after }) => after)]) {
    if (time === undefined) continue;
    requireUnit(time, 'A time');
    checkDeadline(time as Deadline, 'A time');
  }
}

/** It names fields, and never their values. */
function explain(error: BatonflowError, { values }: Environment): string {
  if (!(error instanceof MissingValue)) return error.message;
  if (error.path.join('.') === 'requester.roles')
    return `${error.message} The directory does not know the requester. Add them to it.`;
  const meant = nearPath(error.path, values);
  return meant
    ? `${error.message} Did you mean ${meant}?`
    : `${error.message} If it may be left out, give it a default with ??, or ask for it with == null.`;
}

/** The path in `values` that one which leads nowhere was probably meant to be. */
export function nearPath(path: readonly string[], values: unknown): string | undefined {
  let holder = values;
  for (const [depth, key] of path.entries()) {
    if (!isObject(holder)) return undefined;
    if (!Object.hasOwn(holder, key)) {
      const meant = nearest(key, Object.keys(holder));
      return meant && path.with(depth, meant).join('.');
    }
    holder = getOwn(holder, key);
  }
  return undefined;
}
