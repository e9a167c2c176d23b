import type { Field } from '../field.ts';
import type { Form } from '../form.ts';
import { listOf } from '../json.ts';
import { Work } from '../schema/work.ts';
import { type Slot, slotsIn } from '../templates.ts';
import { type Tree, treeOf } from '../tree.ts';
import { readsOf, takesParts } from '../visibility/defaults.ts';
import { sightOf } from '../visibility/sight.ts';
import type { Report } from './report.ts';

/** In characters of the form, which is looked at once for each kind of viewer. */
const maxWork = 8_000_000;

const givesValues = ({ kind, path }: Slot): boolean => kind === 'value' || path.at(-1) === 'ui:optionsFrom';

/**
 * Whoever sees a field must be able to read all that its default or its options come from. Otherwise they would
 * submit a value computed from nothing, and read the true one in a colleague's answer.
 */
export function checkWithheld(form: Form, work: Work, report: Report): void {
  const slots = slotsIn(form, work).filter(givesValues);
  if (slots.length === 0) return;
  const size = JSON.stringify(form, (_key, value) => (typeof value === 'bigint' ? 0 : value)).length;
  const looking = new Work(maxWork);
  const reported = new Set<Slot>();
  for (const roles of leastRoles(
    treeOf(form.uiSchema, (ui) => ui['ui:visibleTo']),
    [],
    new Set(),
  )) {
    looking.spend(size);
    const sight = sightOf(form, roles);
    if (!sight) continue;
    for (const slot of slotsIn(sight.form, new Work(Number.POSITIVE_INFINITY)).filter(givesValues)) {
      const shows = (rest: string[]): boolean =>
        rest.length === 0 ||
        (slot.kind === 'value' && (!takesParts(slot.field) || declares(slot.field, rest)));
      const withheld = readsOf(form, slot.found).flatMap((read) =>
        sight.context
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
  { value, children }: Tree<unknown>,
  held: string[],
  seen: Set<string>,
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
