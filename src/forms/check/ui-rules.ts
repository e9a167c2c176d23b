import { z } from 'zod';
import { idSchema } from '../../core/validation.ts';
import { hasExpression } from '../../expressions/template.ts';
import { locate } from '../conditions.ts';
import type { Field } from '../field.ts';
import type { Path } from '../form.ts';
import { entriesOf, isObject, listOf } from '../json.ts';
import type { Report } from './report.ts';

const roles = z.array(idSchema);
const rolesFault = 'must be a list of roles, such as ["finance"]';

/** Checks the value of a guarded key on the field where it stands. */
type Rule = (value: unknown, field: Field, path: Path, report: Report) => void;

function rule(faultOf: (value: unknown, field: Field) => string | false | undefined): Rule {
  return (value, field, path, report) => {
    const fault = faultOf(value, field);
    if (fault) report(path, fault);
  };
}

const notNamed = (field: Field): string | false =>
  typeof field.path.at(-1) !== 'string' &&
  'belongs on a named field or section, not on the whole form or on an item';
const notRoot = (field: Field): string | false =>
  field.parent !== undefined && 'belongs at the top of the uiSchema';
const notBoolean = (value: unknown): string | false => typeof value !== 'boolean' && 'must be true or false';

/** These keys apply to all the items of a list, so they cannot differ by position. */
function inTuple({ parent, path }: Field): string | false {
  if (!parent) return false;
  const byPosition =
    typeof path.at(-1) === 'number' && (Array.isArray(parent.ui.items) || 'additionalItems' in parent.ui);
  return byPosition
    ? 'cannot be used where the items of a list have uiSchemas of their own'
    : inTuple(parent);
}

const source = (value: unknown): string | false =>
  !(typeof value === 'string' && hasExpression(value)) && 'must be one expression that gives a list';

function unlocking(value: unknown, field: Field, name: string): string | false {
  if (value !== false) return notBoolean(value);
  for (let around: Field | undefined = field; around; around = around.parent) {
    const { ui, parts } = around;
    const isSet = [
      ui[`ui:${name}`],
      ...['ui:options', 'ui:globalOptions'].map((key) => Object(ui[key])[name]),
    ].includes(true);
    if (isSet || (name === 'readonly' && parts.some((part) => part.readOnly)))
      return 'cannot unlock what is read-only';
  }
  return false;
}

function checkCondition(condition: unknown, field: Field, path: Path, report: Report): void {
  const keys = entriesOf(condition)
    .map(([key]) => key)
    .sort()
    .join();
  const { field: name, and, or } = isObject(condition) ? condition : ({} as Record<string, unknown>);
  if ((keys === 'and' || keys === 'or') && listOf(and ?? or).length > 0) {
    for (const [index, part] of listOf(and ?? or).entries())
      checkCondition(part, field, [...path, keys, index], report);
  } else if ((keys !== 'field,value' && keys !== 'field,not') || typeof name !== 'string') {
    report(path, 'must be { field, value }, { field, not }, { and: [...] } or { or: [...] }');
  } else {
    const found = locate(field, name);
    const target = found ? [...found.holder.path, ...found.keys] : [];
    if (!found) report([...path, 'field'], `"${name}" is no field beside this one or around it`);
    else if (field.path.every((key, index) => target[index] === key)) {
      report([...path, 'field'], 'must not be the field that it shows, which nobody could then fill in');
    }
  }
}

export const uiRules: Record<string, Rule> = {
  visibleTo: rule(
    (value, field) => notNamed(field) || inTuple(field) || (!roles.safeParse(value).success && rolesFault),
  ),
  contextVisibleTo(value, field, path, report) {
    const fault =
      notRoot(field) ||
      (!isObject(value) && 'must give the roles for each path, such as { "salary": ["hr"] }');
    if (fault) report(path, fault);
    for (const [key, allowed] of entriesOf(value)) {
      if (!roles.safeParse(allowed).success) report([...path, key], rolesFault);
      if (/^contextData\.|[[\]*$]/.test(key))
        report([...path, key], 'must be keys of the context joined by dots, such as "lines.cost"');
    }
  },
  sensitive: rule(notBoolean),
  displayIf(value, field, path, report) {
    const fault = notNamed(field);
    if (fault) report(path, fault);
    else checkCondition(value, field, path, report);
  },
  readonly: rule((value, field) => unlocking(value, field, 'readonly')),
  disabled: rule((value, field) => unlocking(value, field, 'disabled')),
  decision: rule((_value, field) => notRoot(field)),
  optionsFrom: rule(
    (value, field) =>
      source(value) ||
      inTuple(field) ||
      (field.isList && 'belongs under "items" for a list') ||
      (!takes(field, ['string', 'number', 'integer', 'boolean']) &&
        'belongs on a field that takes one plain value'),
  ),
  fieldsFrom: rule(
    (value, field) =>
      source(value) || inTuple(field) || (!takes(field, ['object']) && 'belongs on a field of type "object"'),
  ),
};

function takes({ parts }: Field, types: string[]): boolean {
  return parts.some((part) => types.includes(part.type as string));
}
