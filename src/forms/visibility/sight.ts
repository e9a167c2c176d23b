import { LRUCache } from 'lru-cache';
import type { Form } from '../form.ts';
import { entriesOf, listOf, remembered } from '../json.ts';
import { emptyTree, isEmpty, type Tree, treeOf } from '../tree.ts';
import type { Roles } from '../viewer.ts';
import { type ContextFilter, contextFilter } from './context-without.ts';
import { formWithout } from './form-without.ts';
import type { Hidden } from './hidden.ts';

/** What some roles see of a form, whatever the task. */
export interface Sight {
  form: Form;
  hidden: Hidden;
  context: ContextFilter;
}

const maxSightsPerForm = 8;

const limitsOf = remembered(({ uiSchema }: Form) => {
  const fields = treeOf(uiSchema, (ui) => ui['ui:visibleTo']);
  const context = entriesOf(uiSchema['ui:contextVisibleTo']);
  if (isEmpty(fields) && context.length === 0) return undefined;
  const rolesIn = ({ value, children }: Tree<unknown>): unknown[] => [
    ...listOf(value),
    ...[...children.values()].flatMap(rolesIn),
  ];
  const roles = new Set([...rolesIn(fields), ...context.flatMap(([, allowed]) => listOf(allowed))]);
  return { context, roles, sights: new LRUCache<string, { sight?: Sight }>({ max: maxSightsPerForm }) };
});

/** Undefined when nothing is hidden from these roles. */
export function sightOf(form: Form, roles: Roles): Sight | undefined {
  const limits = roles !== 'all' && limitsOf(form);
  if (!limits) return undefined;
  const held = new Set(roles.filter((role) => limits.roles.has(role)));
  const key = JSON.stringify([...held].sort());
  const known = limits.sights.get(key) ?? { sight: findSight(form, held, limits.context) };
  limits.sights.set(key, known);
  return known.sight;
}

function findSight(
  form: Form,
  held: ReadonlySet<unknown>,
  contextLimits: [string, unknown][],
): Sight | undefined {
  const excludes = (allowed: unknown): boolean =>
    allowed !== undefined && !listOf(allowed).some((role) => held.has(role));
  const hidden: Hidden = treeOf(form.uiSchema, (ui) => excludes(ui['ui:visibleTo']) || undefined);
  const withheld = contextLimits.filter(([, allowed]) => excludes(allowed)).map(([path]) => path);
  if (isEmpty(hidden) && withheld.length === 0) return undefined;
  const visible = formWithout(form, hidden);
  return {
    form: visible,
    hidden,
    context: contextFilter(formWithout(form, emptyTree()), visible, hidden, withheld),
  };
}
