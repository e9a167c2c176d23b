import { environmentOf } from './expand.ts';
import type { Form, JsonSchema, Path } from './form.ts';
import { generatedFor } from './generate.ts';
import { entriesOf, own } from './json.ts';
import { branchAt, isEmpty, type Tree } from './tree.ts';
import type { Roles } from './viewer.ts';
import { answerWithoutCopies } from './visibility/defaults.ts';
import { type Hidden, hidesPath, valueWithout } from './visibility/hidden.ts';
import { sightOf } from './visibility/sight.ts';

// Each function takes the stored form, and not one from `presentForm`.

type Context = Record<string, unknown>;

export function redactContext(form: Form, contextData: Context, roles: Roles): Context {
  const filter = sightOf(form, roles)?.context;
  return filter ? filter.shown(filter.readable(contextData)) : contextData;
}

/** An answer or a draft as someone with these roles may read it. */
export function redactAnswer(form: Form, contextData: Context, roles: Roles, answer: unknown): unknown {
  const sight = sightOf(form, roles);
  if (!sight) return answer;
  const left = valueWithout(answer, hiddenFrom(form, contextData, roles));
  return answerWithoutCopies(sight.form, left, sight.context.readableAt);
}

/** False for a hidden field and all inside it. A section that only holds a hidden field may be seen. */
export function maySee(form: Form, contextData: Context, roles: Roles, path: Path): boolean {
  return !hidesPath(hiddenFrom(form, contextData, roles), path);
}

/** The fields that are limited by role, and those that are generated from context that is. */
function hiddenFrom(form: Form, contextData: Context, roles: Roles): Hidden | undefined {
  const sight = sightOf(form, roles);
  if (!sight) return undefined;
  const all = generatedFor(sight.form, form, environmentOf(contextData, {}));
  if (isEmpty(all)) return sight.hidden;
  const hidden = structuredClone(sight.hidden);
  const compare = (whole: Tree<JsonSchema>, seen: Tree<JsonSchema> | undefined, path: string[]): void => {
    for (const [name] of entriesOf(whole.value?.properties)) {
      if (!own(seen?.value?.properties, name)) branchAt(hidden, [...path, name]).value = true;
    }
    for (const [key, child] of whole.children) compare(child, seen?.children.get(key), [...path, key]);
  };
  compare(all, generatedFor(sight.form, form, environmentOf(sight.context.readable(contextData), {})), []);
  return hidden;
}
