import { convertsKey } from '../../core/json-schema.ts';
import { isTemplate } from '../../expressions/template.ts';
import { attempt, entriesOf, getOwn, listOf } from '../json.ts';
import { StepBudget } from '../schema/step-budget.ts';
import { valueErrors } from '../schema/value-keywords.ts';
import { checkTemplate, requireValue, type Use } from './expression-mistakes.ts';
import { shapeOfWritten } from './expression-shape.ts';
import type { Place, Reading } from './findings.ts';
import { anything, memberOf, type Shape } from './shape.ts';
import { choiceLike, cut, kindName, listed, quoted } from './wording.ts';

const maxDepth = 6;
const workPerValue = 40;

/** Checks each template in a written value. */
export function checkTemplatesIn(written: unknown, path: Place, use: Use, reading: Reading): void {
  if (isTemplate(written)) checkTemplate(written, path, use, reading);
  for (const [key, part] of [...listOf(written).entries(), ...entriesOf(written)])
    checkTemplatesIn(part, [...path, key], use, reading);
}

/** Finds where a written value can never be what is `wanted`, or may be missing. `taker` is what wants it. */
export function checkFit(
  written: unknown,
  wanted: Shape,
  path: Place,
  taker: string,
  reading: Reading,
  /** Is given each part that is of the kind which is wanted. */
  compare?: (given: Shape, expected: Shape) => void,
): void {
  const { findings } = reading;
  /** A mistake inside an expression's value belongs to the expression. */
  const placeOf = (keys: Place): Place => {
    let value = written;
    const end = keys.findIndex((key) => {
      value = getOwn(value, key);
      return value === undefined;
    });
    return [...path, ...(end < 0 ? keys : keys.slice(0, end))];
  };

  function visit(given: Shape, expected: Shape, keys: Place): void {
    if (keys.length > maxDepth || !findings.spend(workPerValue)) return;
    if (expected.schemas?.some((schema) => schema[convertsKey])) return;
    const at = placeOf(keys);
    const inside = keys.slice(at.length - path.length).filter((key) => typeof key === 'string');
    const subject = inside.length > 0 ? `its "${cut(inside.join('.'))}" ` : '';
    if (!expected.missing && expected.types.length > 0) requireValue(given, at, reading);
    if (given.types.length === 0 || expected.types.length === 0) return;
    // A date is sent on as text by some, and as it is by others.
    if (!given.types.some((type) => expected.types.includes(type === 'date' ? 'string' : type))) {
      const advice =
        expected.types.includes('array') && !given.types.includes('object')
          ? 'Put it in a list'
          : 'Choose another value';
      const message = `${subject}is ${kindName(given)}, but ${taker} needs ${kindName(expected)} here. ${advice}`;
      findings.add(at, {
        message,
        isCertain: !(given.missing && expected.missing && inside.length > 0),
      });
      return;
    }
    compare?.(given, expected);
    visitChoices(given, expected, at, subject);
    if (String(given.types) === 'object' && expected.types.includes('object'))
      visitFields(given, expected, keys, subject);
    if (String(given.types) !== 'array' || !expected.item) return;
    const items = given.elements?.() ?? [given.item?.() ?? anything];
    for (const [index, item] of items.entries()) visit(item, expected.item(), [...keys, index]);
  }

  function visitChoices({ choices = [] }: Shape, expected: Shape, at: Place, subject: string): void {
    if (!findings.spend(choices.length * (1 + (expected.choices?.length ?? 0) / 16))) return;
    const whyNot = (value: unknown, ignored?: object): string | undefined => {
      if (expected.choices && !expected.choices.includes(value)) {
        const meant = choiceLike(value, expected, findings);
        return meant === undefined
          ? `It takes ${listed(expected.choices)}`
          : `Did you mean ${quoted(meant)}?`;
      }
      const errors = attempt(() =>
        expected.schemas?.flatMap((schema) =>
          valueErrors({ ...schema, ...ignored }, value, new StepBudget(10_000)),
        ),
      );
      return errors?.[0] && `It ${errors[0]}`;
    };
    const refused = choices.flatMap((value) => {
      const reason = whyNot(value);
      return reason ? { value, reason } : [];
    });
    const [first] = refused;
    if (!first) return;
    const message = `${subject}${choices.length > 1 ? 'can be' : 'is'} ${quoted(first.value)}, which ${taker} refuses. ${first.reason}`;
    // A library's own pattern may have flags, and its formats may be wider than those of JSON Schema.
    const isCertain = choices.every((value) => whyNot(value, { pattern: undefined, format: undefined }));
    if (refused.length === choices.length || !(reading.isConditional || reading.tested.size > 0))
      findings.add(at, { message, isCertain });
  }

  function visitFields(given: Shape, expected: Shape, keys: Place, subject: string): void {
    if (!findings.spend((given.names.length * expected.names.length) / 16)) return;
    const unfilled = expected.names.filter((name) => !given.names.includes(name));
    const meant = new Set<string | undefined>();
    const isRequired = (name: string): boolean => {
      const field = expected.field?.(name);
      return (
        !!field &&
        !field.missing &&
        field.types.length > 0 &&
        !field.schemas?.some((schema) => schema[convertsKey])
      );
    };
    for (const name of given.names) {
      const field = memberOf({ ...given, missing: undefined }, name) ?? anything;
      if (expected.names.includes(name)) {
        const origin = field.origin ?? (given.origin && `${given.origin}.${name}`);
        visit({ ...field, origin }, expected.field?.(name) ?? anything, [...keys, name]);
        continue;
      }
      const near = expected.others === 'any' ? undefined : findings.nearest(name, unfilled);
      if (near === undefined && expected.others !== 'none') continue;
      meant.add(near);
      const advice = near === undefined ? `It takes ${listed(expected.names)}` : `Did you mean "${near}"?`;
      const isCertain =
        (expected.others === 'none' && !field.missing) ||
        (near !== undefined && given.others === 'none' && isRequired(near));
      findings.add(placeOf([...keys, name]), {
        message: `${taker} has no field "${cut(name)}". ${advice}`,
        isCertain,
      });
    }
    const lacking =
      given.others === 'none' ? unfilled.filter((name) => !meant.has(name) && isRequired(name)) : [];
    if (lacking.length > 0)
      findings.refuse(
        placeOf(keys),
        `${subject}lacks ${listed(lacking)}, which ${taker} needs. Give ${lacking.length > 1 ? 'each' : 'it'} a value`,
      );
  }

  visit(shapeOfWritten(written, reading.scope), wanted, []);
}
