import { isTemplate } from '../../expressions/template.ts';
import { Field } from '../field.ts';
import type { Form, JsonSchema } from '../form.ts';
import { attempt, entriesOf, getOwn, isObject, listOf, memoize } from '../json.ts';
import { isLocked } from '../locks.ts';
import { StepBudget } from '../schema/step-budget.ts';
import { noBranches, partsOf, referenceIndexOf, schemasIn } from '../schema/traversal.ts';
import { valueErrors } from '../schema/value-keywords.ts';
import { slotsOf } from '../templates.ts';
import { checkTemplate } from './expression-mistakes.ts';
import { checkField, type FormWalk } from './field-mistakes.ts';
import type { Findings, Place, Reading } from './findings.ts';
import { anything } from './shape.ts';
import { choiceLike, cut, listed, quoted } from './wording.ts';

// What a valid form can still get wrong. Paths start at the form. One that is not valid is left to its own check.

const maxSteps = 100_000;
const maxDepth = 8;

/** Finds the rules that no answer could meet and the defaults that their fields refuse, and notes the roles that it names. */
export function checkFormRules(form: Form, placeOf: (path: Place) => Place, findings: Findings): void {
  const budget = new StepBudget(maxSteps);
  attempt(() => {
    const places = new Map(schemasIn(form.jsonSchema));
    const { references } = referenceIndexOf(form.jsonSchema);
    const inSchema = (schema: JsonSchema, ...keys: Place): Place =>
      placeOf(['jsonSchema', ...(places.get(schema) ?? []), ...keys]);

    const certainOf: FormWalk['certainOf'] = memoize(({ parent, path }: Field) => {
      const key = path.at(-1) as string | number;
      const schemas = parent
        ? certainOf(parent).map((part) => (key === 0 ? part.items : getOwn(part.properties, key)))
        : [form.jsonSchema];
      return partsOf(schemas, references, noBranches, budget);
    });
    const inUi: FormWalk['inUi'] = ({ path }, ...keys) =>
      placeOf(['uiSchema', ...path.map((key) => (key === 0 ? 'items' : key)), ...keys]);
    const walk = { findings, inSchema, inUi, certainOf };

    function visit(field: Field, preset: unknown): void {
      const certain = certainOf(field);
      checkRequired(field, inSchema, findings);
      checkField(field, preset, walk);
      for (const part of certain)
        if ('default' in part)
          checkDefault(part.default, field, certain, inSchema(part, 'default'), budget, findings);
      checkDefault(preset, field, certain, placeOf(['defaultValues', ...field.path]), budget, findings);
      if (field.path.length >= maxDepth) return;
      // An expression for a section may give a value to any of its fields.
      for (const key of [...field.names, ...(field.isList && field.tupleLength === 0 ? [0] : [])])
        visit(field.child(key), isTemplate(preset) ? preset : getOwn(preset, key));
    }
    visit(Field.of(form, budget), form.defaultValues);
  });
  mentionRoles(form.uiSchema, ['uiSchema'], placeOf, findings);
}

function checkRequired(
  { parts, names, ui }: Field,
  inSchema: (schema: JsonSchema, ...keys: Place) => Place,
  findings: Findings,
): void {
  const isOpen = parts.some(
    (part) => part.additionalProperties || part.patternProperties || part.unevaluatedProperties,
  );
  if (names.size === 0 || isOpen || ui['ui:fieldsFrom']) return;
  for (const part of parts)
    for (const [index, name] of listOf(part.required).entries()) {
      if (typeof name !== 'string' || names.has(name)) continue;
      const meant = findings.nearest(name, [...names]);
      const advice =
        meant === undefined ? 'Add the field, or take it off this list' : `Did you mean "${meant}"?`;
      const message = `"${cut(name)}" is required, but is not one of the fields, so no one could fill it in. ${advice}`;
      findings.refuse(inSchema(part, 'required', index), message);
    }
}

function checkDefault(
  value: unknown,
  field: Field,
  schemas: readonly JsonSchema[],
  path: Place,
  budget: StepBudget,
  findings: Findings,
): void {
  // An empty default is where a person starts from.
  if (!['string', 'number'].includes(typeof value) || value === '' || isTemplate(value)) return;
  for (const { type, format, pattern, minLength, ...limits } of schemas) {
    // The form's own check reports a wrong type or format.
    if (valueErrors({ type, format }, value, budget).length > 0) return;
    const options = listOf(limits.oneOf ?? limits.anyOf);
    const isChoice = options.length > 0 && options.every((option) => isObject(option) && 'const' in option);
    const choices = isChoice ? options.map((option) => getOwn(option, 'const')) : listOf(limits.enum);
    if (choices.length > 0 && !choices.includes(value)) {
      const choiceLabels = isChoice ? options.map((option) => String(getOwn(option, 'title') ?? '')) : [];
      const meant = choiceLike(value, { ...anything, choices, choiceLabels }, findings);
      const advice =
        meant === undefined ? `Choose one of ${listed(choices)}` : `Did you mean ${quoted(meant)}?`;
      findings.refuse(path, `${quoted(value)} is not one of the field's choices. ${advice}`);
      return;
    }
    const [beyond] = valueErrors(limits, value, budget);
    // The beginning of a text, or a zero, may be meant to be completed.
    const [unfinished] = valueErrors({ pattern, minLength }, value, budget);
    const isCertain = (beyond !== undefined && value !== 0) || isLocked(field, field.parts);
    const message = `${quoted(value)} would be refused by its own field, which ${beyond ?? unfinished}. Change the default, or the field's limit`;
    if (beyond ?? unfinished) {
      findings.add(path, { message, isCertain });
      return;
    }
  }
}

function mentionRoles(ui: unknown, path: Place, placeOf: (path: Place) => Place, findings: Findings): void {
  const mention = (roles: unknown, at: Place): void => {
    for (const [index, role] of listOf(roles).entries())
      findings.mention('roles', role, placeOf([...at, index]));
  };
  for (const [key, value] of [...listOf(ui).entries(), ...entriesOf(ui)]) {
    if (key === 'ui:visibleTo') mention(value, [...path, key]);
    else if (key === 'ui:contextVisibleTo')
      for (const [name, roles] of entriesOf(value)) mention(roles, [...path, key, name]);
    else if (typeof value === 'object') mentionRoles(value, [...path, key], placeOf, findings);
  }
}

/** Checks what a form's templates read of the `contextData` in `reading.scope`. */
export function checkFormTemplates(form: Form, placeOf: (path: Place) => Place, reading: Reading): void {
  for (const { found, kind, path } of attempt(() => slotsOf(form, new StepBudget(maxSteps))) ?? [])
    if (typeof found === 'string')
      checkTemplate(found, placeOf(path), kind === 'text' ? 'shown' : 'preset', reading);
}
