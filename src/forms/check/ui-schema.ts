import { z } from 'zod';
import { idSchema } from '../../core/validation.ts';
import { isTemplate } from '../../expressions/template.ts';
import { lookupIssue } from '../../lookups/fields.ts';
import { locateField } from '../conditions.ts';
import { decisionOf } from '../decision.ts';
import { type Field, optionsOf, typesOf, uiOption } from '../field.ts';
import type { Form, Path, Report } from '../form.ts';
import { entriesOf, getOwn, isObject, type JsonObject, listOf, objectOf } from '../json.ts';
import { guardedKeyLike } from './spelling.ts';

/** A key that protects data must be spelt correctly and be on a field. Other keys are left to RJSF. */
export function checkUi(
  root: Field,
  { canEncrypt, lookups }: { canEncrypt: boolean; lookups?: readonly string[] },
  report: Report,
): void {
  function checkKey(key: string, value: unknown, field: Field | undefined, path: Path, prefix: string): void {
    const meant = guardedKeyLike(key);
    if (!meant || value === undefined) return;
    const mayBeOption = meant === 'readonly' || meant === 'disabled';
    if (key !== prefix + meant || !(prefix || mayBeOption))
      report(path, `is not known. Write "ui:${meant}" on the field`);
    else if (!field) report(path, 'is not on a field of the jsonSchema, so it would have no effect');
    else if (meant === 'lookup') {
      const issue = inTuple(field) || lookupIssue(value, field, lookups);
      if (issue) report(path, issue);
    } else checkValue(meant, value, field, path, report);
    if (meant === 'sensitive' && value === true && !canEncrypt) {
      report(
        path,
        'marks a field sensitive, but no encryption key is configured. Take the mark off, or ask those who run this application for a key',
      );
    }
  }

  function visit(ui: unknown, field: Field | undefined, path: Path): void {
    for (const [key, value] of entriesOf(ui)) {
      const at = [...path, key];
      const isField = field?.names.has(key) && !key.startsWith('ui:');
      if (key === 'ui:options' || key === 'ui:globalOptions') {
        for (const [name, option] of entriesOf(value)) checkKey(name, option, field, [...at, name], '');
      } else if (key === 'ui:definitions') {
        for (const [reference, shared] of entriesOf(value)) visit(shared, undefined, [...at, reference]);
      } else if (key.startsWith('ui:') || (!isField && guardedKeyLike(key))) {
        checkKey(key, value, field, at, 'ui:');
        if (key.startsWith('ui:') && !guardedKeyLike(key)) checkNested(value, at);
      } else if (Array.isArray(value)) {
        for (const [index, part] of value.entries()) visit(part, field?.under(key, index), [...at, index]);
      } else visit(value, field?.under(key), at);
    }
    if (field && isObject(ui)) checkFileOptions(ui, path, report);
  }

  /** Finds such keys inside another option, as in the cells of `ui:layoutGrid`, where only the browser would see it. */
  function checkNested(value: unknown, path: Path): void {
    for (const [key, part] of Array.isArray(value) ? value.entries() : entriesOf(value)) {
      if (String(key).startsWith('ui:')) checkKey(String(key), part, undefined, [...path, key], 'ui:');
      checkNested(part, [...path, key]);
    }
  }

  visit(root.ui, root, []);
}

function checkFileOptions(ui: JsonObject, path: Path, report: Report): void {
  const [accept, maxBytes] = [uiOption(ui, 'accept'), uiOption(ui, 'maxBytes')];
  if (accept !== undefined && ![accept].flat().every((rule) => typeof rule === 'string')) {
    report([...path, 'ui:options', 'accept'], 'must be text or a list of it, such as ".pdf,image/*"');
  }
  if (maxBytes !== undefined && !(Number.isSafeInteger(maxBytes) && (maxBytes as number) > 0)) {
    report([...path, 'ui:options', 'maxBytes'], 'must be a positive whole number');
  }
}

const roles = z.array(idSchema);
const rolesError = 'must be a list of roles, such as ["finance"]';

/** Checks the value of a guarded key on the field where it stands. */
function checkValue(key: string, value: unknown, field: Field, path: Path, report: Report): void {
  const issue = uiRules[key]?.(value, field);
  if (issue) report(path, issue);
  else if (key === 'displayIf') checkCondition(value, field, path, report);
  if (key !== 'contextVisibleTo') return;
  for (const [name, allowed] of entriesOf(value)) {
    if (!roles.safeParse(allowed).success) report([...path, name], rolesError);
    if (/^contextData\.|[[\]*$]/.test(name))
      report([...path, name], 'must be keys of the context joined by dots, such as "lines.cost"');
  }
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
  if (byPosition) return 'cannot be used where the items of a list have uiSchemas of their own';
  return inTuple(parent);
}

const notSource = (value: unknown): string | false =>
  !isTemplate(value) && 'must be one expression that returns a list';

function unlocking(value: unknown, field: Field, name: string): string | false {
  if (value !== false) return notBoolean(value);
  for (let around: Field | undefined = field; around; around = around.parent) {
    const { ui, parts } = around;
    const settings = [ui[`ui:${name}`], getOwn(ui['ui:options'], name), getOwn(ui['ui:globalOptions'], name)];
    if (settings.includes(true) || (name === 'readonly' && parts.some((part) => part.readOnly)))
      return 'cannot unlock what is read-only';
  }
  return false;
}

/** The keys of each kind, sorted. */
const comparisons = ['field,value', 'field,not', 'above,field', 'below,field'];

function checkCondition(condition: unknown, field: Field, path: Path, report: Report): void {
  const written = objectOf(condition);
  const keys = Object.keys(written).sort().join();
  const { field: name, and, or } = written;
  if ((keys === 'and' || keys === 'or') && listOf(and ?? or).length > 0) {
    for (const [index, part] of listOf(and ?? or).entries())
      checkCondition(part, field, [...path, keys, index], report);
  } else if (!comparisons.includes(keys) || typeof name !== 'string') {
    report(
      path,
      'must be { field, value }, { field, not }, { field, above }, { field, below }, { and: [...] } or { or: [...] }',
    );
  } else {
    const found = locateField(field, name);
    const target = found ? [...found.holder.path, ...found.keys] : [];
    if (!found)
      report(
        [...path, 'field'],
        `"${name}" is not a field beside this one or around it. Choose another field`,
      );
    else if (field.path.every((key, index) => target[index] === key)) {
      report(
        [...path, 'field'],
        'must not be the field that it shows, which nobody could then fill in. Choose another field',
      );
    } else if ('above' in written || 'below' in written) {
      const compared = found.keys.reduce((holder, key) => holder.child(key), found.holder);
      const limit = 'above' in written ? 'above' : 'below';
      if (typeof written[limit] !== 'number') report([...path, limit], 'must be a number');
      else if (!typesOf(compared).some((type) => type === 'number' || type === 'integer'))
        report([...path, 'field'], `"${name}" is not a number, so it cannot be ${limit} one`);
    }
  }
}

/** What is wrong with each guarded key's value or position, if anything. */
const uiRules: Record<string, (value: unknown, field: Field) => string | false> = {
  visibleTo: (value, field) =>
    notNamed(field) || inTuple(field) || (!roles.safeParse(value).success && rolesError),
  contextVisibleTo: (value, field) =>
    notRoot(field) || (!isObject(value) && 'must give the roles for each path, such as { "salary": ["hr"] }'),
  sensitive: notBoolean,
  displayIf: (_value, field) => notNamed(field),
  readonly: (value, field) => unlocking(value, field, 'readonly'),
  disabled: (value, field) => unlocking(value, field, 'disabled'),
  decision: (_value, field) => notRoot(field),
  optionsFrom: (value, field) =>
    notSource(value) ||
    inTuple(field) ||
    (field.isList && 'belongs under "items" for a list') ||
    (!takes(field, ['string', 'number', 'integer', 'boolean']) &&
      'belongs on a field that takes one plain value'),
  fieldsFrom: (value, field) =>
    notSource(value) ||
    inTuple(field) ||
    (!takes(field, ['object']) && 'belongs on a field of type "object"'),
};

function takes({ parts }: Field, types: string[]): boolean {
  return parts.some((part) => types.includes(part.type as string));
}

export function checkDecision(form: Form, root: Field, report: Report): void {
  const named = form.uiSchema['ui:decision'];
  const reportDecision = (message: string): void => report(['ui:decision'], message);
  const isWellFormed =
    typeof getOwn(named, 'field') === 'string' &&
    entriesOf(named).every(([key]) => key === 'field' || key === 'approve');
  if (named !== undefined && typeof named !== 'string' && !isWellFormed) {
    reportDecision('must be the name of a field, or { field, approve }');
    return;
  }
  const decision = decisionOf(form);
  if (!decision) return;
  const { field: name, approve } = decision;
  if (!root.names.has(name)) {
    reportDecision(`"${name}" is not a top-level field`);
    return;
  }
  const field = root.child(name);
  const choices = optionsOf(field);
  if (choices.length === 0 || choices.some((choice) => typeof choice === 'object' && choice !== null)) {
    reportDecision(`"${name}" must be a boolean, or list its values with enum or oneOf`);
  } else if (getOwn(named, 'approve') === null || (approve !== undefined && !choices.includes(approve))) {
    reportDecision(`"approve" must be one of the values of "${name}"`);
  }
  // An outcome shows in lists, history and notifications, and everyone who answers must be able to give one.
  if (field.ui['ui:visibleTo'])
    report([name, 'ui:visibleTo'], 'cannot limit the field that holds the decision. Let everyone see it');
  if (field.ui['ui:sensitive'])
    report([name, 'ui:sensitive'], 'cannot mark the field that holds the decision');
  if (root.ui['ui:sensitive']) report(['ui:sensitive'], 'cannot mark a whole form that holds a decision');
}
