import { decisionIn } from '../forms/decision.ts';
import { Field } from '../forms/field.ts';
import type { Form } from '../forms/form.ts';
import { attempt, getOwn, isObject, type JsonObject, memoize } from '../forms/json.ts';
import { StepBudget } from '../forms/schema/step-budget.ts';
import { shapeOfAnswer, shapeOfSchema } from '../forms/shapes/schema-shape.ts';
import { anything, either, type Mistake, plain, record, type Shape } from '../forms/shapes/shape.ts';
import { endings } from './step-order.ts';

// What `steps.<id>` holds after each type of step.

/** The values that Batonflow itself supplies, with their names in English. A screen translates them by these keys. */
const builtInLabels = {
  outcome: 'Outcome',
  decidedBy: 'Who answered',
  answeredAt: 'When it was answered',
  signalName: 'Which signal came',
  sentBy: 'Who sent it',
  sentAt: 'When it came',
  timedOut: 'Time ran out',
  errorMessage: 'Error message',
  errorCode: 'Error code',
  result: 'Result',
  firstBranch: 'Branch that finished first',
  requester: 'The requester',
  runId: 'Id of the request',
  tenant: 'Id of the organization',
} as const;

export type BuiltInValue = keyof typeof builtInLabels;

function builtIn(name: BuiltInValue, shape: Shape): Shape {
  return { ...shape, builtIn: name, label: builtInLabels[name] };
}

const text = plain('string');
const someText = plain('string', { missing: 'conditional' });
const object = (fields: Record<string, Shape>, rest?: Partial<Shape>): Shape =>
  record(Object.entries(fields), rest);
const oneOf = (choices: readonly unknown[], rest?: Partial<Shape>): Shape =>
  plain('string', { choices, ...rest });

const person = plain('string', { format: 'person' });

export const runShape = object(
  { requester: builtIn('requester', person), id: builtIn('runId', text), tenant: builtIn('tenant', text) },
  { others: 'any' },
);

const user = object({ kind: oneOf(['user']), userId: builtIn('decidedBy', person), onBehalfOf: someText });
const anyActor = object({
  kind: oneOf(['user', 'service', 'system', 'degraded', 'none']),
  userId: builtIn('sentBy', person),
  serviceId: someText,
  onBehalfOf: someText,
  reason: someText,
});
const timedOut = object({ timedOut: builtIn('timedOut', plain('boolean')) });
const failed = object({
  error: object({ name: text, message: builtIn('errorMessage', text), code: builtIn('errorCode', anything) }),
});

const answers = ['approved', 'rejected', 'completed'];
const allOutcomes = [...answers, 'expired', 'canceled'];

function outcomeShape(choices: readonly string[], whyNever: Shape['whyNever']): Shape {
  const choiceLabels = choices.map((each) => each.replace(/^./, (first) => first.toUpperCase()));
  return builtIn('outcome', oneOf(choices, { choiceLabels, whyNever }));
}

function votesOf(data: Shape, more: Record<string, Shape>): Shape {
  const vote = object(
    { actor: user, outcome: oneOf(answers), data, at: plain('date'), ...more },
    { others: 'unlikely' },
  );
  return plain('array', { item: () => vote });
}

/** A test for an outcome that cannot come is idle, but does no harm. */
function idleTest(value: unknown, advice: string): Mistake | undefined {
  return allOutcomes.includes(value as string) ? { message: advice, isCertain: false } : undefined;
}

/** Undefined if the form cannot be read. */
export const answersTo: (form: Form) => readonly string[] | undefined = memoize((form: Form) =>
  attempt(() => {
    const decision = decisionIn(Field.of(form, new StepBudget(100_000)));
    if (decision?.approve === undefined) return ['completed'];
    return shapeOfAnswer(form).field?.(decision.field).missing ? answers : ['approved', 'rejected'];
  }),
);

export const needsDecision =
  'Make its form an approval. In YAML, add a yes/no field named "approved", or mark another field with "ui:decision"';

export function taskResult(fields: JsonObject, form: Form | undefined, ended: number): Shape {
  const possible = (form && answersTo(form)) ?? answers;
  const outcome = outcomeShape(
    [...possible, ...(fields.onExpiry === undefined ? [] : ['expired'])],
    (value) =>
      value === 'approved' || value === 'rejected'
        ? {
            message: `The step's form has no field that approves or rejects. ${needsDecision}`,
            isCertain: true,
          }
        : idleTest(
            value,
            value === 'expired' ? 'Without onExpiry, a task that expires fails the run' : 'Remove the test',
          ),
  );
  const payload = form ? shapeOfAnswer(form) : plain('object');
  const answered = object({
    outcome,
    payload: { ...payload, label: '' },
    actor: user,
    at: builtIn('answeredAt', plain('date')),
    taskId: text,
    votes: votesOf(payload, {}),
  });
  const results = [
    ...(ended & (endings.next | endings.onRejection) ? [answered] : []),
    ...(ended & endings.onExpiry ? [object({ taskId: text, outcome })] : []),
    ...(ended & endings.onTimeout ? [timedOut] : []),
  ];
  return either(results);
}

export function approvalResult({ onRejection }: JsonObject): Shape {
  const outcome = outcomeShape(onRejection === undefined ? ['approved', 'rejected'] : allOutcomes, (value) =>
    idleTest(value, 'Without onRejection, such an approval fails the run'),
  );
  return object({
    outcome,
    approvalId: text,
    votes: votesOf(plain('object'), { stage: text, taskId: text }),
  });
}

export function callResult(schema: unknown, ended: number): Shape {
  const known = isObject(schema) ? shapeOfSchema(schema) : plain('object', { types: [] });
  const result = known.names.length > 0 ? known : builtIn('result', known);
  if (!(ended & endings.onError)) return result;
  if (!(ended & endings.next)) return failed;
  return either([result.types.length > 0 ? result : plain('object'), failed]);
}

export function signalResult({ signal }: JsonObject, signals: unknown, ended: number): Shape {
  const names = [signal].flat().filter((name) => typeof name === 'string');
  const schemas = names.map((name) => getOwn(signals, name));
  const payload = either(schemas.map((schema) => (isObject(schema) ? shapeOfSchema(schema) : anything)));
  const came = object({
    name: builtIn('signalName', names.length > 0 ? oneOf(names) : text),
    payload: payload.names.length > 0 ? { ...payload, label: '' } : builtIn('result', payload),
    actor: anyActor,
    at: builtIn('sentAt', plain('date')),
  });
  return either([...(ended & endings.next ? [came] : []), ...(ended & endings.onTimeout ? [timedOut] : [])]);
}

export function forkResult({ join }: JsonObject, branches: [string, () => Shape][]): Shape {
  if (join !== 'first_success') return record(branches);
  return record([
    ['branch', builtIn('firstBranch', oneOf(branches.map(([name]) => name)))],
    ['value', () => builtIn('result', either(branches.map(([, result]) => result())))],
  ]);
}
