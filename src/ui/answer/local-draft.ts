import type { Draft } from '../../client/tasks.ts';
import type { Form } from '../../forms/form.ts';
import { canonical, isObject, type JsonObject, own } from '../../forms/json.ts';
import { fieldAt } from '../forms/outline.ts';
import { isWithin, keyOf, valueAt, withoutValue, withValue } from '../forms/paths.ts';

/** As in the server's draft, anything but an object is one field, a list too. */
export interface Edit {
  path: string[];
  value: unknown;
}

interface Change {
  userId: string;
  /** It came while the form was open. */
  isNew: boolean;
}

const overlap = (one: string, other: string): boolean => isWithin(one, other) || isWithin(other, one);

/** What one person sees of a draft: the server's fields, under their own edits. Its maps are by a field's key. */
export class LocalDraft {
  data: unknown;
  /** Whether the person has put anything in, now or on an earlier visit. */
  hasOwnEdits = false;
  readonly changedByOthers = new Map<string, Change>();
  readonly #unsaved = new Map<string, Edit>();
  /** The server's value when it was last taken over or written. */
  readonly #known = new Map<string, string>();
  readonly #unseen = new Map<string, string[]>();
  readonly #form: Form;
  readonly #userId: string;
  readonly #onChange: () => void;
  #latest: Draft | undefined;
  #cursor: string | undefined;
  #isShown = false;

  constructor(form: Form, userId: string, onChange: () => void) {
    this.data = form.defaultValues;
    this.#form = form;
    this.#userId = userId;
    this.#onChange = onChange;
  }

  get unsaved(): Edit[] {
    return [...this.#unsaved.values()];
  }

  /** Who else is on the draft. */
  get others(): string[] {
    return this.#latest?.shared ? this.#latest.present.filter((userId) => userId !== this.#userId) : [];
  }

  /** From now on, a colleague's change may slip in unnoticed. */
  markShown(): void {
    this.#isShown = true;
  }

  edit(data: unknown, before: unknown): void {
    this.data = data;
    this.hasOwnEdits = true;
    for (const edit of isObject(data) ? editsBetween(before, data, []) : []) {
      const key = keyOf(edit.path);
      for (const map of [this.#unsaved, this.changedByOthers, this.#unseen]) {
        // A list is one field, and an edit in one row does not show that another row's change was seen.
        if (map === this.#unseen && Array.isArray(edit.value)) continue;
        for (const inner of map.keys()) if (isWithin(inner, key)) map.delete(inner);
      }
      this.#unsaved.set(key, edit);
    }
    this.#onChange();
  }

  /** The field under the cursor takes a colleague's value only once it is left. */
  moveCursor(key: string | undefined): void {
    this.#cursor = key;
    if (this.#merge()) this.#onChange();
  }

  /** `saved` are the edits whose save gave this draft. */
  receive(draft: Draft, saved: readonly Edit[] = []): void {
    for (const edit of saved) {
      const key = keyOf(edit.path);
      if (this.#unsaved.get(key) === edit) this.#unsaved.delete(key);
      this.#known.set(key, canonical(valueAt(draft.data, edit.path)));
    }
    if (draft.version >= (this.#latest?.version ?? 0)) this.#latest = draft;
    this.#merge();
    this.#onChange();
  }

  /** The fields that colleagues have changed since the last call. */
  takeUnseen(): string[][] {
    const paths = [...this.#unseen.values()];
    this.#unseen.clear();
    return paths;
  }

  /** Whether it took anything over. */
  #merge(): boolean {
    const { fields = [], data } = this.#latest ?? {};
    const spared = [...this.#unsaved.keys(), ...(this.#cursor ? [this.#cursor] : [])];
    let hasChanged = false;
    for (const { path, userId, cleared } of fields.toSorted(
      (one, other) => one.path.length - other.path.length,
    )) {
      const [key, value] = [keyOf(path), cleared ? undefined : valueAt(data, path)];
      if (this.#known.get(key) === canonical(value) || spared.some((each) => overlap(each, key))) continue;
      if (cleared)
        for (const inner of this.#known.keys()) if (isWithin(inner, key)) this.#known.delete(inner);
      this.#known.set(key, canonical(value));
      // A cleared field keeps its key so that its default stays away, unless the person had named it too.
      const isGone = cleared && !fieldAt(this.#form, path.slice(0, -1)).names.has(path.at(-1) as string);
      this.data = isGone ? withoutValue(this.data, path) : withValue(this.data, path, value);
      hasChanged = true;
      this.changedByOthers.delete(key);
      this.hasOwnEdits ||= userId === this.#userId;
      if (userId === this.#userId) continue;
      this.changedByOthers.set(key, { userId, isNew: this.#isShown });
      if (this.#isShown) this.#unseen.set(key, path);
    }
    return hasChanged;
  }
}

/** The body of a save, in which null clears a field. */
export function changesOf(edits: readonly Edit[]): JsonObject {
  return edits.reduce<unknown>(
    (changes, { path, value }) => withValue(changes, path, value ?? null),
    {},
  ) as JsonObject;
}

function editsBetween(before: unknown, after: unknown, path: string[]): Edit[] {
  if (!isObject(after)) return canonical(before) === canonical(after) ? [] : [{ path, value: after }];
  const names = new Set([...Object.keys(isObject(before) ? before : {}), ...Object.keys(after)]);
  return [...names].flatMap((name) => editsBetween(own(before, name), own(after, name), [...path, name]));
}
