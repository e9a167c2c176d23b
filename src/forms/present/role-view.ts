import { LRUCache } from 'lru-cache';
import {
  branchAt,
  emptyTree,
  type FieldTree,
  type HiddenFields,
  hidesPath,
  isEmptyTree,
  treeOf,
  valueWithout,
} from '../field-tree.ts';
import type { Form, Path } from '../form.ts';
import { entriesOf, getOwn, heapBytesOf, type JsonObject, listOf, memoize } from '../json.ts';
import { environmentOf } from './expand.ts';
import { answerWithoutCopies, type ContextFilter, contextFilter } from './filter-context.ts';
import { formWithout } from './filter-form.ts';
import { generatedFor } from './generate.ts';
import type { Roles } from './viewer.ts';

/** What a set of roles may see of a form. It does not depend on the task, so it is cached. */
interface RoleView {
  form: Form;
  hidden: HiddenFields;
  context: ContextFilter;
}

/** One for all forms, by a form's number and the roles. Each view is a copy of its form. */
const views = new LRUCache<string, { view?: RoleView }>({ maxSize: 16 * 1024 * 1024 });
let formsSeen = 0;

const limitsOf = memoize((form: Form) => {
  const { uiSchema } = form;
  const fields = treeOf(uiSchema, (ui) => ui['ui:visibleTo']);
  const context = entriesOf(uiSchema['ui:contextVisibleTo']);
  if (isEmptyTree(fields) && context.length === 0) return undefined;
  const rolesIn = ({ value, children }: FieldTree<unknown>): unknown[] => [
    ...listOf(value),
    ...[...children.values()].flatMap(rolesIn),
  ];
  const roles = new Set([...rolesIn(fields), ...context.flatMap(([, allowed]) => listOf(allowed))]);
  return { context, roles, number: ++formsSeen, viewBytes: 2 * heapBytesOf(form) };
});

/** Undefined when nothing is hidden from these roles. */
export function roleViewOf(form: Form, roles: Roles): RoleView | undefined {
  const limits = roles !== 'all' && limitsOf(form);
  if (!limits) return undefined;
  const held = new Set(roles.filter((role) => limits.roles.has(role)));
  const key = JSON.stringify([limits.number, ...[...held].sort()]);
  const known = views.get(key) ?? { view: buildRoleView(form, held, limits.context) };
  views.set(key, known, { size: limits.viewBytes + key.length });
  return known.view;
}

function buildRoleView(
  form: Form,
  held: ReadonlySet<unknown>,
  contextLimits: [string, unknown][],
): RoleView | undefined {
  const excludes = (allowed: unknown): boolean =>
    allowed !== undefined && !listOf(allowed).some((role) => held.has(role));
  const hidden: HiddenFields = treeOf(form.uiSchema, (ui) => excludes(ui['ui:visibleTo']) || undefined);
  const withheld = contextLimits.filter(([, allowed]) => excludes(allowed)).map(([path]) => path);
  if (isEmptyTree(hidden) && withheld.length === 0) return undefined;
  const visible = formWithout(form, hidden);
  const context = contextFilter(formWithout(form, emptyTree()), visible, hidden, withheld);
  return { form: visible, hidden, context };
}

// Each function takes the stored form, and not one from `presentForm`.

export function redactContext(form: Form, contextData: JsonObject, roles: Roles): JsonObject {
  const filter = roleViewOf(form, roles)?.context;
  return filter ? filter.shown(filter.readable(contextData)) : contextData;
}

/** An answer or a draft as someone with these roles may read it. */
export function redactAnswer(form: Form, contextData: JsonObject, roles: Roles, answer: unknown): unknown {
  const view = roleViewOf(form, roles);
  if (!view) return answer;
  const left = valueWithout(answer, hiddenFrom(form, contextData, roles));
  return answerWithoutCopies(view.form, left, view.context);
}

/** False for a hidden field and all inside it. A section that only holds a hidden field may be seen. */
export function maySee(form: Form, contextData: JsonObject, roles: Roles, path: Path): boolean {
  return !hidesPath(hiddenFrom(form, contextData, roles), path);
}

/** The fields that are limited by role, and those that are generated from context that is. */
function hiddenFrom(form: Form, contextData: JsonObject, roles: Roles): HiddenFields | undefined {
  const view = roleViewOf(form, roles);
  if (!view) return undefined;
  const all = generatedFor(view.form, form, environmentOf(contextData, {}));
  if (isEmptyTree(all)) return view.hidden;
  const hidden = structuredClone(view.hidden);
  const compare = (whole: typeof all, seen: typeof all | undefined, path: string[]): void => {
    for (const [name] of entriesOf(whole.value?.properties)) {
      if (!getOwn(seen?.value?.properties, name)) branchAt(hidden, [...path, name]).value = true;
    }
    for (const [key, child] of whole.children) compare(child, seen?.children.get(key), [...path, key]);
  };
  compare(all, generatedFor(view.form, form, environmentOf(view.context.readable(contextData), {})), []);
  return hidden;
}
