import { checkDeadline } from '../../calendars/calendars.ts';
import type { Deadline } from '../../core/time.ts';
import { isTemplate } from '../../expressions/template.ts';
import { entriesOf, getOwn, type JsonObject, listOf } from '../../forms/json.ts';
import { checkTemplate } from '../../forms/shapes/expression-mistakes.ts';
import { expressionsIn, inferenceIn, shapeOfWritten } from '../../forms/shapes/expression-shape.ts';
import type { Findings, Reading } from '../../forms/shapes/findings.ts';
import { checkFit, checkTemplatesIn } from '../../forms/shapes/fit.ts';
import { shapeOfSchema } from '../../forms/shapes/schema-shape.ts';
import { anything, plain, record, type Shape } from '../../forms/shapes/shape.ts';
import { kindName, listed, quoted } from '../../forms/shapes/wording.ts';
import type { DataPath } from '../../yaml/problems.ts';
import { priorities } from '../task.ts';
import { maxQuorum } from './request.ts';
import { checkTime, namesAnyone, oneOrEach } from './written.ts';

// The mistakes in a written task that only its values, its type or the directory show. Only publishing looks for them.

const noTime = /^\s*0+(\.0+)?[a-z\s]+$/i;
const names = plain('array', { item: () => plain('string') });
const quorumShape = shapeOfSchema({ type: 'integer', minimum: 1, maximum: maxQuorum });
const role = plain('string', { format: 'role' });
const userId = plain('string', { format: 'person' });
const person = record(
  Object.entries({ id: userId, userId, roles: plain('array', { item: () => role }), attributes: anything }),
  { others: 'any' },
);

/** Checks the rules and times of a task or a stage. `context` is its `contextData`. */
export function checkTaskValues(fields: JsonObject, path: DataPath, context: Shape, reading: Reading): void {
  const { findings, isStrict } = reading;
  const checkRule = (written: unknown, wanted: Shape, at: DataPath, isNeeded: boolean): void => {
    // The format's own check has seen what is written out.
    if (![written].flat().some(isTemplate)) return;
    checkTemplatesIn(written, at, 'value', reading);
    checkFit(
      written,
      isNeeded || isStrict ? wanted : { ...wanted, missing: 'optional' },
      at,
      'a task',
      reading,
    );
  };
  const people = (written: unknown, list: 'roles' | 'users', at: DataPath, isNeeded: boolean): void => {
    checkRule(written, names, at, isNeeded);
    for (const [each, place] of oneOrEach(written, at)) {
      if (!isTemplate(each) || !findings.spend(each.length)) continue;
      const shape = shapeOfWritten(each, reading.scope);
      const items = shape.types.includes('array') ? shape.item?.() : shape;
      for (const name of items?.choices ?? []) findings.mention(list, name, place);
    }
  };
  const assignment = (written: unknown, at: DataPath): void => {
    for (const list of ['roles', 'users'] as const) {
      const hasOthers = namesAnyone(Object.fromEntries(entriesOf(written).filter(([key]) => key !== list)));
      people(getOwn(written, list), list, [...at, list], !hasOthers);
    }
  };
  const priority = (written: unknown, at: DataPath): void => {
    checkRule(written, plain('string'), at, false);
    const { choices = [] } = isTemplate(written) ? shapeOfWritten(written, reading.scope) : {};
    const known: readonly string[] = priorities;
    const refused = choices.filter(
      (each) => typeof each === 'string' && !known.includes(each.trim().toLowerCase()),
    );
    const message = `can be ${quoted(refused[0])}, which is no priority. The priorities are ${listed(priorities)}`;
    if (refused.length > 0) findings.add(at, { message, isCertain: refused.length === choices.length });
  };

  assignment(fields.assignTo, [...path, 'assignTo']);
  priority(fields.priority, [...path, 'priority']);
  checkRule(fields.quorum, quorumShape, [...path, 'quorum'], true);
  for (const name of ['veto', 'excludeRequester', 'delegable', 'showToRequester'])
    checkRule(fields[name], plain('boolean'), [...path, name], name !== 'showToRequester');
  for (const name of ['exclude', 'watchers']) {
    people(fields[name], 'users', [...path, name], name === 'exclude');
    for (const [index, each] of listOf(fields[name]).entries())
      if (!isTemplate(each)) findings.mention('users', each, [...path, name, index]);
  }
  for (const name of ['dueDate', 'expireAfter', 'remindAfter'])
    for (const [time, at] of oneOrEach(fields[name], [...path, name]))
      checkTimeValue(time, at, checkDeadline, reading);
  if (typeof fields.expireAfter === 'string' && noTime.test(fields.expireAfter))
    findings.refuse(
      [...path, 'expireAfter'],
      'is zero, so no one would have time to answer. Allow more time, or remove this',
    );
  for (const [escalation, at] of oneOrEach(fields.escalate, [...path, 'escalate'])) {
    checkTimeValue(getOwn(escalation, 'after'), [...at, 'after'], checkDeadline, reading);
    assignment(getOwn(escalation, 'to'), [...at, 'to']);
    priority(getOwn(escalation, 'priority'), [...at, 'priority']);
  }
  if (typeof fields.eligibleIf === 'string') {
    const scope = record(Object.entries({ person, contextData: context }));
    checkTemplate(fields.eligibleIf.trim(), [...path, 'eligibleIf'], 'condition', {
      ...reading,
      scope,
      isStrict: true,
    });
  }
}

const samplesByFormat = new Map<unknown, string>([
  ['date', '2030-01-31'],
  ['date-time', '2030-01-31T12:00:00Z'],
  ['time', '12:00:00'],
]);

/** Tries a time that has expressions with values such as they can give. */
export function checkTimeValue(
  written: unknown,
  path: DataPath,
  validate: (deadline: Deadline, subject: string) => void,
  reading: Reading,
): void {
  const { findings } = reading;
  if (!isTemplate(written) || !findings.spend(written.length)) return;
  checkTemplate(written, path, 'needed', reading);
  const { parts = [], isWhole } = expressionsIn(written) ?? {};
  const [part] = parts;
  if (!part || parts.length > 1) return;
  const shape = inferenceIn(reading.scope)(part.node);
  const type = String(shape.types);
  if (isWhole && type === 'number' && !shape.choices?.includes(0)) {
    findings.refuse(path, `is a number without a unit. Add one, as in "${written.trim()} days"`);
    return;
  }
  if (isWhole && ['boolean', 'array', 'object'].includes(type)) {
    findings.refuse(path, `is ${kindName(shape)}, but must be a time, such as "2 days" or a date`);
    return;
  }
  const typical = type === 'number' ? 2 : samplesByFormat.get(shape.format);
  const samples = (shape.choices ?? (typical === undefined ? [] : [typical])).slice(0, 20);
  const [before, after] = [
    written.slice(0, part.offset - 2),
    written.slice(written.indexOf('}', part.offset + part.node.end) + 1),
  ];
  // A number may be any part of a date.
  if (type === 'number' && !shape.choices && (before !== '' || !/^\s*[a-z][a-z\s]*$/i.test(after))) return;
  const refusals = samples.flatMap((sample) => [
    ...checkTime(isWhole ? sample : `${before}${sample}${after}`, path, validate),
  ]);
  if (refusals[0])
    findings.add(path, {
      message: `gives a time that cannot be used. ${refusals[0].message}`,
      isCertain: refusals.length === samples.length,
    });
}

/** `typeHasAssignee` is undefined if that is not known. With `mayBeReplaced`, a tenant's own type may have one. */
export function checkAssignees(
  { assignTo, taskType, escalate, quorum, exclude }: JsonObject,
  path: DataPath,
  { typeHasAssignee, mayBeReplaced }: { typeHasAssignee: boolean | undefined; mayBeReplaced: boolean },
  findings: Findings,
): void {
  const gainsPeople = oneOrEach(escalate, []).some(([each]) => namesAnyone(getOwn(each, 'to')));
  const usesDefault = assignTo === undefined && taskType !== undefined;
  if (usesDefault ? typeHasAssignee === false : !namesAnyone(assignTo)) {
    const message =
      'is given to no one, so no one would see it. Choose who answers it. In YAML, that is roles, users or requesterManager under assignTo';
    const isCertain = assignTo !== undefined || (!gainsPeople && !(usesDefault && mayBeReplaced));
    findings.add([...path, 'assignTo'], { message, isCertain });
    return;
  }
  const [roles, users] = [getOwn(assignTo, 'roles') ?? [], getOwn(assignTo, 'users')];
  if (gainsPeople || !Array.isArray(roles) || roles.length > 0 || !Array.isArray(users)) return;
  const excluded = new Set(listOf(exclude));
  const left =
    new Set(users.filter((each) => !excluded.has(each))).size +
    Number(getOwn(assignTo, 'requesterManager') === true);
  if (left === 0)
    findings.refuse([...path, 'exclude'], 'excludes everyone who is asked. Ask someone else as well');
  else if (typeof quorum === 'number' && quorum > left)
    findings.warn(
      [...path, 'quorum'],
      `is ${quorum}, but only ${left} can be asked. Name more people, or lower the number`,
    );
}
