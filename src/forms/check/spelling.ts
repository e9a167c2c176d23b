/** The keys that protect data, each with how many typos still count as an attempt to write it. */
const guarded: Record<string, number> = {
  visibleTo: 2,
  contextVisibleTo: 3,
  sensitive: 2,
  displayIf: 2,
  readonly: 2,
  disabled: 1,
  decision: 1,
  optionsFrom: 2,
  fieldsFrom: 2,
  lookup: 1,
};

/** The guarded key that this one is, or was probably meant to be. */
export function guardedKeyLike(key: string): string | undefined {
  const letters = key
    .toLowerCase()
    .replace(/^\s*(ui|x-)/, '')
    .replace(/[^a-z]/g, '');
  if (/^(visib|roles$|hiddenfrom$)/.test(letters)) return 'visibleTo';
  return Object.entries(guarded).find(([name, edits]) => isWithin(letters, name.toLowerCase(), edits))?.[0];
}

/** The name that a word was probably meant to be, whatever its case and its hyphens. */
export function nearest(
  word: string,
  names: readonly string[],
  most = word.length > 5 ? 2 : 1,
): string | undefined {
  const bare = (text: string): string => text.toLowerCase().replace(/[^a-z\d]/g, '');
  const [sought, compared] = [bare(word), names.map(bare)];
  for (let edits = 0; edits <= most; edits++) {
    const found = names[compared.findIndex((name) => isWithin(sought, name, edits))];
    if (found) return found;
  }
  return undefined;
}

/** Whether so many letters added, dropped, changed or swapped turn one word into the other. */
function isWithin(one: string, other: string, edits: number): boolean {
  if (edits < 0 || Math.abs(one.length - other.length) > edits) return false;
  if (!one || !other) return true;
  let same = 0;
  while (same < one.length && one[same] === other[same]) same++;
  if (same > 0) return isWithin(one.slice(same), other.slice(same), edits);
  const [restOfOne, restOfOther] = [one.slice(1), other.slice(1)];
  return (
    isWithin(restOfOne, restOfOther, edits - 1) ||
    isWithin(restOfOne, other, edits - 1) ||
    isWithin(one, restOfOther, edits - 1) ||
    (one[0] === other[1] && one[1] === other[0] && isWithin(one.slice(2), other.slice(2), edits - 1))
  );
}
