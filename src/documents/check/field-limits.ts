import type { JsonSchema } from '../../forms/form.ts';
import { entriesOf, getOwn, listOf, memoize } from '../../forms/json.ts';
import type { Findings, Place } from '../../forms/shapes/findings.ts';
import type { Shape } from '../../forms/shapes/shape.ts';
import { listed } from '../../forms/shapes/wording.ts';
import type { Fields } from '../steps/step-type.ts';

// Finds the fields that accept what the operation that they feed refuses. Such a request fails after it is approved.

interface Gap {
  advice: string;
  /** Whether the form is known to accept such a value, and the designer has a setting against it. */
  isProven: boolean;
}

interface Survey {
  /** Where each schema of the document's own forms is written. */
  places: Map<object, Place>;
  /** Whether some condition could keep a value from a step. What it tests is not followed. */
  hasConditions: boolean;
}

const conditionKeys = new Set([
  'cases',
  'eligibleIf',
  'if',
  'not',
  'anyOf',
  'dependencies',
  'dependentSchemas',
]);
const maxDepth = 40;

const surveyOf = memoize((document: Fields): Survey => {
  const survey: Survey = { places: new Map(), hasConditions: false };
  const visit = (value: unknown, path: Place, isSchema: boolean): void => {
    if (typeof value !== 'object' || value === null || path.length > maxDepth) return;
    if (isSchema) survey.places.set(value, path);
    for (const [key, part] of [...listOf(value).entries(), ...entriesOf(value)]) {
      const isChoice = key === 'oneOf' && listOf(part).every((each) => getOwn(each, 'const') !== undefined);
      if (conditionKeys.has(String(key)) || (key === 'oneOf' && !isChoice)) survey.hasConditions = true;
      if (typeof part === 'object')
        visit(
          part,
          [...path, key],
          isSchema || key === 'jsonSchema' || (key === 'input' && path.length === 0),
        );
    }
  };
  visit(document, [], false);
  return survey;
});

/** Returns the function that compares a value in the payload of `step` with what its operation takes there. */
export function limitComparer(
  document: Fields,
  step: Fields,
  findings: Findings,
): (given: Shape, wanted: Shape) => void {
  return (given, wanted) => {
    // A field with choices is compared by those.
    if (!given.schemas || given.choices) return;
    const gaps = gapsBetween(given, wanted);
    if (gaps.length === 0) return;
    const { places, hasConditions } = surveyOf(document);
    const [path] = given.schemas.flatMap((schema) => (places.has(schema) ? [places.get(schema)] : []));
    if (!path) return;
    const isTyped = document.inputForm !== undefined && path[0] !== 'steps';
    const isUnguarded = isTyped && !hasConditions && step.onError === undefined;
    const problem = `This field accepts values that "${step.target}" refuses, so a request could fail there`;
    for (const { advice, isProven } of gaps)
      findings.add(path, { message: `${problem}. ${advice}`, isCertain: isProven && isUnguarded });
  };
}

function gapsBetween(given: Shape, wanted: Shape): Gap[] {
  const type = String(given.types);
  if (type === 'number') return numberGaps(given, wanted);
  const advice: string[] = [];
  const compare = (keyword: string, sign: 1 | -1, usual: number, say: (limit: number) => string): void => {
    const limit = tightest(wanted, keyword, sign);
    if (limit > Math.max(usual, tightest(given, keyword, sign))) advice.push(say(sign * limit));
  };
  if (type === 'array') {
    compare('minItems', 1, 0, (limit) => `Ask for at least ${limit} in the list`);
    compare('maxItems', -1, -Infinity, (limit) => `Allow at most ${limit} in the list`);
  }
  // A date or a person has a length of its own.
  if (type === 'string' && given.format === undefined) {
    if (wanted.choices) advice.push(`Make it a choice of ${listed(wanted.choices)}`);
    // A form takes empty text for no answer.
    compare('minLength', 1, 1, (limit) => `Set its minimum length to ${limit}`);
    compare('maxLength', -1, -Infinity, (limit) => `Set its maximum length to ${limit}`);
  }
  return advice.map((each) => ({ advice: each, isProven: false }));
}

function numberGaps(given: Shape, wanted: Shape): Gap[] {
  if (wanted.choices) return [{ advice: `Make it a choice of ${listed(wanted.choices)}`, isProven: false }];
  const isMoney = given.format === 'money';
  const unit = unitOf(given) ?? (isMoney ? 0.01 : 0.001);
  const gaps: Gap[] = [];
  for (const sign of [1, -1] as const) {
    const [closed, open] = sign === 1 ? ['minimum', 'exclusiveMinimum'] : ['maximum', 'exclusiveMaximum'];
    const isOpen = tightest(wanted, open, sign) >= tightest(wanted, closed, sign);
    const limit = tightest(wanted, isOpen ? open : closed, sign);
    // Libraries give every integer these limits.
    if (Math.abs(limit) >= Number.MAX_SAFE_INTEGER) continue;
    const units = rounded(limit / unit);
    const firstRefused = rounded((isOpen ? Math.floor(units) : Math.ceil(units) - 1) * unit);
    if (firstRefused < tightest(given, closed, sign) || firstRefused <= tightest(given, open, sign)) continue;
    const [lowest, highest] = isOpen
      ? [`Set its lowest value above ${limit}`, `Set its highest value below ${-limit}`]
      : [`Set its lowest value to ${limit}`, `Set its highest value to ${-limit}`];
    gaps.push({ advice: sign === 1 ? lowest : highest, isProven: true });
  }
  if (unitOf(wanted) === 1 && !Number.isInteger(unit))
    gaps.push({ advice: 'Make it a number field that takes whole numbers only', isProven: !isMoney });
  return gaps;
}

/** The tightest of a shape's limits by this keyword. An upper limit is negated, so that higher is always tighter. */
function tightest({ schemas = [] }: Shape, keyword: string, sign: 1 | -1): number {
  const limits = schemas.map((schema) => schema[keyword]).filter((limit) => typeof limit === 'number');
  return limits.reduce((most, limit) => Math.max(most, sign * limit), -Infinity);
}

/** What each value is a multiple of. */
function unitOf(shape: Shape): number | undefined {
  const isInteger = ({ type }: JsonSchema): boolean => [type].flat().includes('integer');
  const unit = Math.max(tightest(shape, 'multipleOf', 1), shape.schemas?.some(isInteger) ? 1 : 0);
  return unit > 0 ? unit : undefined;
}

function rounded(value: number): number {
  return Number(value.toPrecision(15));
}
