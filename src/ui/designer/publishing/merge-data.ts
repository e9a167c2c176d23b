import { canonicalJson, getOwn, isObject, objectOf } from '../../../forms/json.ts';

// Merges two people's changes setting by setting.

/** A setting that both changed, each in another way. A value is undefined on the side that removed it. */
export interface Overlap {
  /** The same whatever is chosen. */
  id: string;
  mine: unknown;
  theirs: unknown;
}

export interface Sides<Value = unknown> {
  base: Value;
  mine: Value;
  theirs: Value;
}

type Items = Map<string, unknown>;

/** Half of each person's choice of people would be a choice that neither made. */
const wholeSettings = new Set(['assignTo', 'startableBy']);
/** Lists of a form's fields, which grow and shrink with the form. */
const fieldLists = new Set(['required', 'ui:order']);
/** What tells apart the items that have no id. */
const itemKeys = new Map([
  ['stages', 'name'],
  ['cases', 'next'],
]);
const itemMark = '[]';

/** Takes mine at each overlap, apart from those whose ids are in `yielded`. */
export function mergeData(
  sides: Sides,
  yielded: readonly string[] = [],
): { data: unknown; overlaps: Overlap[] } {
  const overlaps: Overlap[] = [];
  function choose<Value>(path: string[], mine: Value, theirs: Value): Value {
    const id = JSON.stringify(path);
    overlaps.push({ id, mine, theirs });
    return yielded.includes(id) ? theirs : mine;
  }

  function merge(path: string[], { base, mine, theirs }: Sides): unknown {
    if (isSame(base, theirs) || isSame(mine, theirs)) return mine;
    if (isSame(base, mine)) return theirs;
    const setting = path.at(-1) ?? '';
    // Two steps, stages or fields that were each added under one name are not one thing.
    const areRivals = base === undefined && [itemMark, 'properties'].includes(path.at(-2) ?? '');
    if (isObject(mine) && isObject(theirs) && !wholeSettings.has(setting) && !areRivals) {
      const entries = Object.keys({ ...mine, ...theirs }).map((key) => [
        key,
        merge([...path, key], {
          base: getOwn(base, key),
          mine: getOwn(mine, key),
          theirs: getOwn(theirs, key),
        }),
      ]);
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    }
    const lists = itemsOf(setting, { base, mine, theirs });
    return lists ? mergeItems(path, lists) : choose(path, mine, theirs);
  }

  function mergeItems(path: string[], { base, mine, theirs }: Sides<Items>): unknown[] {
    // It holds what is kept, and what a choice could keep.
    const merged: Items = new Map();
    for (const key of new Set([...mine.keys(), ...theirs.keys()])) {
      const count = overlaps.length;
      const item = merge([...path, itemMark, key], {
        base: base.get(key),
        mine: mine.get(key),
        theirs: theirs.get(key),
      });
      if (item !== undefined || overlaps.length > count) merged.set(key, item);
    }
    const [original = [], own = [], other = []] = [base, mine, theirs].map((items) =>
      [...items.keys()].filter((key) => merged.has(key)),
    );
    const [iMoved, theyMoved] = [own, other].map(
      (keys) => !isSame(among(keys, original), among(original, keys)),
    );
    const [myOrder, theirOrder] = [weave(own, other), weave(other, own)];
    const isClear = iMoved !== theyMoved || isSame(myOrder, theirOrder) || fieldLists.has(path.at(-1) ?? '');
    const [myItems, theirItems] = [myOrder, theirOrder].map((keys) =>
      keys.map((key) => mine.get(key) ?? theirs.get(key)),
    );
    const takesTheirs = isClear ? theyMoved && !iMoved : choose(path, myItems, theirItems) === theirItems;
    return (takesTheirs ? theirOrder : myOrder)
      .map((key) => merged.get(key))
      .filter((item) => item !== undefined);
  }

  return { data: merge([], sides), overlaps };
}

/** Each side's items by what they are known by. Undefined if they cannot be told apart. */
function itemsOf(setting: string, sides: Sides): Sides<Items> | undefined {
  const field = itemKeys.get(setting) ?? 'id';
  const [base, mine, theirs] = [sides.base, sides.mine, sides.theirs].map((given): Items | undefined => {
    const list = given ?? (setting === 'required' ? [] : undefined);
    if (!Array.isArray(list)) return undefined;
    const keys = list.map((item) => (fieldLists.has(setting) ? item : getOwn(item, field)));
    const areDistinct = keys.every((key) => typeof key === 'string') && new Set(keys).size === keys.length;
    return areDistinct ? new Map(keys.map((key, index) => [key, list[index]])) : undefined;
  });
  if (!base || !mine || !theirs) return undefined;
  if (!itemKeys.has(setting)) return { base, mine, theirs };
  return { base, mine: underOldKeys(base, mine, field), theirs: underOldKeys(base, theirs, field) };
}

/** An item that differs in nothing but its key from one that is gone was renamed. */
function underOldKeys(base: Items, items: Items, field: string): Items {
  const restOf = (item: unknown): string => canonicalJson({ ...objectOf(item), [field]: null });
  const gone = new Map(
    [...base].filter(([key]) => !items.has(key)).map(([key, item]) => [restOf(item), key]),
  );
  return new Map(
    [...items].map(([key, item]) => {
      const old = base.has(key) ? undefined : gone.get(restOf(item));
      if (old !== undefined) gone.delete(restOf(item));
      return [old ?? key, item];
    }),
  );
}

/** The first order, with each key that only the second has after the one that it follows there. */
function weave(first: string[], second: string[]): string[] {
  const woven = [...first];
  second.forEach((key, index) => {
    if (first.includes(key)) return;
    let position = index === 0 ? 0 : woven.indexOf(second[index - 1] as string) + 1;
    while (position < woven.length && !second.includes(woven[position] as string)) position++;
    woven.splice(position, 0, key);
  });
  return woven;
}

function among(keys: string[], others: string[]): string[] {
  return keys.filter((key) => others.includes(key));
}

function isSame(one: unknown, other: unknown): boolean {
  return canonicalJson(one) === canonicalJson(other);
}
