import { z } from 'zod';
import { BatonflowError, quote } from '../core/errors.ts';
import { idSchema, nameSchema, textSchema } from '../core/validation.ts';
import { isTemplate, parseTemplate } from '../expressions/template.ts';
import { nearest } from '../forms/check/spelling.ts';
import { entriesOf, getOwn, isObject, type JsonObject, listOf } from '../forms/json.ts';
import type { Priority } from '../tasks/task.ts';
import { checkWrittenTask, namesAnyone, writtenTaskFields } from '../tasks/workflow/written.ts';
import type { DataPath, Problem } from '../yaml/problems.ts';
import { shapeProblems } from '../yaml/shape.ts';
import { numberMistakes } from './numbers.ts';

/** Text with an expression that reads `contextData`. */
type Expression = `${string}\${${string}}${string}`;
type Names = readonly string[] | Expression;
type Flag = boolean | Expression;
/** A duration or an instant, or an expression that returns one. */
type Time = string | number;

interface StageEscalation {
  after: Time;
  to?: { roles?: Names; users?: Names; assigneeManager?: boolean };
  priority?: Priority | Expression;
}

/** One task of an approval. Apart from the first four fields, it has those of any task. */
export interface ApprovalStage {
  /** Shown to people, and unique among the stages. */
  name: string;
  /** One expression that returns true or false. Left out, the stage always applies. */
  when?: string;
  /** Runs it beside the stage before it. */
  parallel?: boolean;
  /** Puts into its mail a link that answers it. Only the host's own stages can turn that on. */
  decideByLink?: boolean;
  /** In place of the built-in form. Its form must say which answer approves. */
  taskType?: string;
  title?: string;
  description?: string;
  priority?: Priority | Expression;
  dueDate?: Time;
  assignTo?: { roles?: Names; users?: Names; requesterManager?: boolean };
  quorum?: number | Expression;
  veto?: Flag;
  exclude?: Names;
  excludeRequester?: Flag;
  eligibleIf?: string;
  watchers?: Names;
  showToRequester?: Flag;
  delegable?: Flag;
  remindAfter?: Time | readonly Time[];
  escalate?: StageEscalation | readonly StageEscalation[];
  expireAfter?: Time;
}

export interface ApprovalRules {
  stages: readonly ApprovalStage[];
  /** With false, one person may decide several stages. */
  distinctApprovers?: boolean;
}

/** Who must approve what. */
export interface ApprovalPolicy extends ApprovalRules {
  name: string;
  /** The title of its tasks, where neither the request nor the stage has one. */
  title?: string;
  description?: string;
  /** Of a system policy: whether a tenant may publish its own under this name. */
  overridable?: boolean;
  /** A typical `contextData`, against which the expressions are checked when a version is published. */
  sample?: Record<string, unknown>;
}

const maxStages = 20;
const maxPolicyLength = 64 * 1024;

export const stageRoots: readonly string[] = ['contextData', 'requester'];

const stageSchema = z.strictObject({
  name: idSchema,
  when: z.string('must be an expression, such as $' + '{contextData.total >= 5000}').optional(),
  parallel: z.boolean().optional().describe('Runs it beside the stage before it.'),
  decideByLink: z.boolean().optional().describe('Puts into its mail a link that answers it.'),
  ...writtenTaskFields,
});

export const rulesFields = {
  stages: z.array(stageSchema).min(1).max(maxStages, `must have at most ${maxStages} stages`),
  distinctApprovers: z.boolean().optional().describe('With false, one person may decide several stages.'),
};

const rulesSchema = z.strictObject(rulesFields);
const policySchema = rulesSchema.extend({
  name: nameSchema,
  title: idSchema.optional(),
  description: textSchema.optional(),
  overridable: z.boolean().optional(),
  sample: z.record(z.string(), z.unknown()).optional(),
});

const innerFields = ['roles', 'users', 'requesterManager', 'assigneeManager', 'after', 'to', 'priority'];

/** All that is wrong with a policy by itself, or with the stages that a workflow gives in place of one. */
export function problemsOf(data: unknown, kind: 'policy' | 'rules'): Problem[] {
  if (JSON.stringify(data ?? null).length > maxPolicyLength)
    return [{ path: [], message: `must have at most ${maxPolicyLength} characters as JSON` }];
  const schema = kind === 'policy' ? policySchema : rulesSchema;
  const whyUnknown = (path: DataPath): string => {
    const known =
      path.length > 3 ? innerFields : Object.keys((path.length === 1 ? schema : stageSchema).shape);
    const meant = nearest(
      String(path.at(-1)),
      known.filter((name) => name !== path.at(-1)),
    );
    return `is not a known field${meant ? `. Did you mean ${meant}?` : '. Remove it'}`;
  };
  return [...shapeProblems(schema, data, whyUnknown), ...checkStages(getOwn(data, 'stages'))];
}

/** The rules that the schema cannot express. Paths start at `stages`. */
export function* checkStages(stages: unknown): Generator<Problem> {
  const names = new Set<string>();
  for (const { path: at, fields } of stagesIn(stages)) {
    const name = String(fields.name).trim().toLowerCase();
    const own = [...checkStage(fields)];
    if (fields.name !== undefined && names.has(name))
      own.push({ path: ['name'], message: 'is the name of an earlier stage. Give each stage its own' });
    if (fields.parallel === true && at[1] === 0)
      own.push({ path: ['parallel'], message: 'needs a stage before it. Put it on the second of the two' });
    names.add(name);
    for (const { path, message } of own) yield { path: [...at, ...path], message };
  }
}

/** The stages as they were written, so that a malformed one hides no other problem. */
export function stagesIn(stages: unknown): { path: DataPath; fields: JsonObject }[] {
  return listOf(stages)
    .slice(0, maxStages)
    .flatMap((fields, index) => (isObject(fields) ? { path: ['stages', index], fields } : []));
}

function* checkStage(fields: JsonObject): Generator<Problem> {
  yield* checkWrittenTask(fields);
  if ((fields.taskType === undefined || fields.assignTo !== undefined) && !namesAnyone(fields.assignTo))
    yield {
      path: ['assignTo'],
      message:
        'names no one. Choose who answers it. In YAML, that is roles, users or requesterManager under assignTo',
    };
  for (const name of ['name', 'taskType'])
    if (isTemplate(fields[name]))
      yield { path: [name], message: 'must be written out, and cannot be an expression' };
  for (const { text, path } of expressionsOf(fields)) {
    const refused = numberMistakes(text).filter(({ isCertain }) => isCertain);
    for (const { message } of refused) yield { path, message };
    // The schema parses `eligibleIf`.
    if (refused.length > 0 || path[0] === 'eligibleIf') continue;
    try {
      if (!parseTemplate(text, stageRoots).whole && path[0] === 'when')
        yield { path, message: `must be one whole expression, such as \${contextData.total >= 5000}` };
    } catch (error) {
      if (!(error instanceof BatonflowError)) throw error;
      yield { path, message: error.message };
    }
  }
}

/** Every text of a stage that is read as a template. */
export function* expressionsOf({
  name: _,
  taskType: __,
  when,
  ...fields
}: JsonObject): Generator<{ text: string; path: DataPath }> {
  function* within(value: unknown, path: DataPath): Generator<{ text: string; path: DataPath }> {
    if (isTemplate(value)) yield { text: value, path };
    for (const [index, item] of listOf(value).entries()) yield* within(item, [...path, index]);
    for (const [key, field] of entriesOf(value)) yield* within(field, [...path, key]);
  }
  if (typeof when === 'string') yield { text: when.trim(), path: ['when'] };
  yield* within(fields, []);
}

export function policyNotFound(name: string, advice = '', version?: number): BatonflowError {
  const what = version === undefined ? 'approval policy' : `version ${version} of the approval policy`;
  return new BatonflowError('policy_not_found', `There is no ${what} ${quote(name)}.${advice}`);
}
