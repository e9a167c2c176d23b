import { hasCode } from '../../core/errors.ts';
import { isTemplate } from '../../expressions/template.ts';
import type { Field } from '../field.ts';
import { type FieldTree, treeOf } from '../field-tree.ts';
import type { Form, Path, Report } from '../form.ts';
import { entriesOf, listOf } from '../json.ts';
import { takesParts } from '../present/filter-context.ts';
import { roleViewOf } from '../present/role-view.ts';
import { StepBudget } from '../schema/step-budget.ts';
import { noBranches, partsOf, referenceIndexOf, schemasFor, schemasIn } from '../schema/traversal.ts';
import { valueErrors } from '../schema/value-keywords.ts';
import { readsOf, slotsOf, type TemplateSlot, templateOf } from '../templates.ts';

const maxExpressions = 2000;
const maxTemplatesLength = 100_000;

export function checkTemplates(form: Form, budget: StepBudget, report: Report): void {
  const slots = slotsOf(form, budget);
  const text = slots.map(({ found }) => (typeof found === 'string' ? found : '')).join('');
  if (text.length > maxTemplatesLength || text.split('${').length - 1 > maxExpressions) {
    const limit = `${maxExpressions} expressions or ${maxTemplatesLength} characters`;
    report([], `The form's templates hold more than ${limit}`);
    return;
  }
  for (const { found, kind, path } of slots) {
    if (typeof found !== 'string') continue;
    try {
      const { whole } = templateOf(form, found);
      if (!whole && kind === 'source') report(path, 'must be one expression that returns a list');
    } catch (error) {
      if (!hasCode(error, 'invalid_expression')) throw error;
      report(path, error.message);
    }
  }
}

/** A default that is written out must have its field's type and format. It may be unfinished in other ways. */
export function checkDefaults({ jsonSchema, defaultValues }: Form, budget: StepBudget, report: Report): void {
  const { references } = referenceIndexOf(jsonSchema);

  function visit(value: unknown, schemas: unknown[], path: Path): void {
    const isConverted = value instanceof Date || typeof value === 'bigint' || isTemplate(value);
    if (value === undefined || isConverted || schemas.length === 0) return;
    const parts = partsOf(schemas, references, noBranches, budget);
    const [issue] = parts.flatMap(({ type, format }) =>
      valueErrors({ type, format: value ? format : undefined }, value, budget),
    );
    if (issue) report(path, issue);
    for (const [key, part] of Array.isArray(value) ? value.entries() : entriesOf(value)) {
      const inner = parts.flatMap((schema) => schemasFor(schema, key, budget));
      visit(part, inner, [...path, key]);
    }
  }

  for (const [schema, path] of schemasIn(jsonSchema))
    visit(schema.default, [schema], ['jsonSchema', ...path, 'default']);
  if (Object.keys(defaultValues).length > 0) visit(defaultValues, [jsonSchema], ['defaultValues']);
}

/** In characters of the form, which is looked at once for each kind of viewer. */
const maxWithheldWork = 8_000_000;

const yieldsValues = ({ kind, path }: TemplateSlot): boolean =>
  kind === 'value' || path.at(-1) === 'ui:optionsFrom';

/**
 * Whoever sees a field must be able to read all that its default or its options come from. Otherwise they would
 * submit a value computed from nothing, and read the true one in a colleague's answer.
 */
export function checkWithheld(form: Form, budget: StepBudget, report: Report): void {
  const slots = slotsOf(form, budget).filter(yieldsValues);
  if (slots.length === 0) return;
  const size = JSON.stringify(form, (_key, value) => (typeof value === 'bigint' ? 0 : value)).length;
  const viewBudget = new StepBudget(maxWithheldWork);
  const reported = new Set<TemplateSlot>();
  for (const roles of leastRoles(treeOf(form.uiSchema, (ui) => ui['ui:visibleTo']))) {
    viewBudget.spend(size);
    const view = roleViewOf(form, roles);
    if (!view) continue;
    for (const slot of slotsOf(view.form).filter(yieldsValues)) {
      const shows = (rest: string[]): boolean =>
        rest.length === 0 ||
        (slot.kind === 'value' && (!takesParts(slot.field) || declares(slot.field, rest)));
      const withheld = readsOf(form, slot.found).flatMap((read) =>
        view.context
          .withheldUnder(read)
          .filter(shows)
          .map((rest) => [...read, ...rest]),
      );
      if (withheld.length === 0) continue;
      // Hiding fields may move a definition.
      const alike = slots.filter(({ found }) => found === slot.found);
      const written = alike.find(({ path }) => path.join() === slot.path.join()) ?? alike[0] ?? slot;
      if (reported.has(written)) continue;
      reported.add(written);
      const viewer =
        roles.length > 0 ? `someone with only the roles ${roles.join(', ')}` : 'someone with no role';
      report(
        written.path,
        `reads contextData.${withheld[0]?.join('.')}, which is withheld from ${viewer}, who sees this field. ` +
          'Limit the field with "ui:visibleTo", or read a key that is not withheld and is not named like a hidden field',
      );
    }
  }
}

/** For each field, the smallest sets of roles that see it. More roles never see less. */
function* leastRoles(
  { value, children }: FieldTree<unknown>,
  held: string[] = [],
  seen = new Set<string>(),
): Iterable<string[]> {
  const allowed = listOf<string>(value);
  const sees = value === undefined || allowed.some((role) => held.includes(role));
  for (const roles of sees ? [held] : allowed.map((role) => [...held, role].sort())) {
    const key = JSON.stringify(roles);
    if (!seen.has(key)) yield roles;
    seen.add(key);
    for (const child of children.values()) yield* leastRoles(child, roles, seen);
  }
}

function declares(field: Field, path: string[], lists = 0): boolean {
  const [name, ...rest] = path;
  if (name === undefined) return true;
  if (field.names.has(name)) return declares(field.child(name), rest);
  // A list may hold itself.
  return lists < 4 && field.itemKeys.some((key) => declares(field.child(key), path, lists + 1));
}
