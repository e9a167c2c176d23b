import { z } from 'zod';
import { checkDeadline } from '../../calendars/calendars.ts';
import { BatonflowError } from '../../core/errors.ts';
import { type Deadline, requireUnit } from '../../core/time.ts';
import { idSchema, textSchema } from '../../core/validation.ts';
import { hasExpression } from '../../expressions/template.ts';
import { getOwn, isObject, type JsonObject, listOf } from '../../forms/json.ts';
import type { DataPath, Problem } from '../../yaml/problems.ts';
import { eligibleIfSchema } from '../rules/eligibility.ts';
import { type Assignment, priorities } from '../task.ts';
import { maxAlarms, maxQuorum } from './request.ts';

// A task's fields as a document's step or a policy's stage writes them, where a value may be an expression.

export const durationField = z.union([z.number(), z.string()], 'must be text such as "2 days"');
export const expressionField = z.string().regex(/\$\{/, { abort: true });

const names = z.union(
  [z.array(idSchema), expressionField],
  'must be a list, such as [one, another], or an expression that returns one',
);
const priority = z.union([z.enum(priorities), expressionField], `must be one of ${priorities.join(', ')}`);
const people = z.strictObject({ roles: names.optional(), users: names.optional() });
const flag = z.union([z.boolean(), expressionField], 'must be true or false').optional();
const escalation = z.strictObject({
  after: durationField,
  to: people.extend({ assigneeManager: z.boolean().optional() }).optional(),
  priority: priority.optional(),
});

/** Takes one reminder or escalation, or a list of them. */
function alarmsField<Alarm>(alarm: z.ZodType<Alarm>, noun: string): z.ZodType<Alarm | Alarm[]> {
  return z.union([alarm, z.array(alarm).max(maxAlarms)], `must be ${noun}, or a list of up to ${maxAlarms}`);
}

export const writtenTaskFields = {
  taskType: idSchema.optional(),
  title: textSchema.min(1).optional(),
  description: textSchema.optional(),
  priority: priority.optional(),
  dueDate: durationField.optional(),
  assignTo: people.extend({ requesterManager: z.boolean().optional() }).optional(),
  quorum: z
    .union([z.int().min(1).max(maxQuorum), expressionField], `must be a whole number from 1 to ${maxQuorum}`)
    .optional()
    .describe('How many people must approve.'),
  veto: flag,
  exclude: names.optional(),
  excludeRequester: flag,
  eligibleIf: eligibleIfSchema
    .optional()
    .describe('Reads person and contextData, and must hold for whoever answers.'),
  watchers: names.optional(),
  showToRequester: flag,
  delegable: flag,
  remindAfter: alarmsField(durationField, 'a duration such as "2 days"').optional(),
  escalate: alarmsField(
    escalation,
    'a time and whom to add, as in { after: 2 days, to: { roles: [director] } }',
  ).optional(),
  expireAfter: durationField.optional(),
};

/** The rules of its times and escalations that the schema cannot express. */
export function* checkWrittenTask({
  dueDate,
  expireAfter,
  remindAfter,
  escalate,
}: JsonObject): Generator<Problem> {
  yield* checkTime(dueDate, ['dueDate'], checkDeadline);
  yield* checkTime(expireAfter, ['expireAfter'], checkDeadline);
  for (const [after, path] of oneOrEach(remindAfter, ['remindAfter']))
    yield* checkTime(after, path, checkDeadline);
  for (const [escalation, path] of oneOrEach(escalate, ['escalate'])) {
    yield* checkTime(getOwn(escalation, 'after'), [...path, 'after'], checkDeadline);
    if (getOwn(escalation, 'priority') === undefined && !namesAnyone(getOwn(escalation, 'to')))
      yield {
        path,
        message:
          'must name people or a priority. Choose who else is asked, or raise the priority. In YAML, add "to" or "priority"',
      };
  }
}

export function namesAnyone(people: unknown): boolean {
  return isObject(people) && Object.values(people).flat().some(Boolean);
}

const maxNamesLookedUp = 200;

/** Finds the roles and people, among those that are written out, whom work would not reach. */
export async function findUnknownPeople(
  tasks: readonly { path: DataPath; fields: JsonObject }[],
  whyUnknown: (list: keyof Assignment, name: string) => Promise<string | undefined>,
  isExpression: (name: string) => boolean = hasExpression,
): Promise<Problem[]> {
  const assignments = tasks.flatMap(({ path, fields }): [unknown, DataPath][] => [
    [fields.assignTo, [...path, 'assignTo']],
    ...oneOrEach(fields.escalate, [...path, 'escalate']).map(([each, at]): [unknown, DataPath] => [
      getOwn(each, 'to'),
      [...at, 'to'],
    ]),
  ]);
  const problems: Problem[] = [];
  const messages = new Map<string, string | undefined>();
  for (const [people, path] of assignments)
    for (const list of ['roles', 'users'] as const)
      for (const [index, given] of listOf(getOwn(people, list)).entries()) {
        const name = idSchema.safeParse(given).data;
        if (name === undefined || isExpression(name)) continue;
        const key = `${list} ${name}`;
        if (!messages.has(key) && messages.size < maxNamesLookedUp)
          messages.set(key, await whyUnknown(list, name));
        const message = messages.get(key);
        if (message) problems.push({ path: [...path, list, index], message });
      }
  return problems;
}

/** Checks a time that is written out, for its unit and then with `validate`. An expression is checked when it runs. */
export function* checkTime(
  written: unknown,
  path: DataPath,
  validate?: (deadline: Deadline, subject: string) => void,
): Generator<Problem> {
  const deadline = asDuration(written);
  if (deadline === undefined || hasExpression(String(deadline))) return;
  try {
    requireUnit(deadline, '');
    validate?.(deadline, '');
  } catch (error) {
    if (!(error instanceof BatonflowError)) throw error;
    yield { path, message: error.message.trimStart() };
  }
}

/** The schema reports a value of any other type. */
export function asDuration(value: unknown): string | number | undefined {
  return typeof value === 'string' || typeof value === 'number' ? value : undefined;
}

/** The values of a field that takes one or a list, each with its path. */
export function oneOrEach(value: unknown, path: DataPath): [unknown, DataPath][] {
  if (Array.isArray(value)) return value.map((item, index) => [item, [...path, index]]);
  return value === undefined ? [] : [[value, path]];
}
