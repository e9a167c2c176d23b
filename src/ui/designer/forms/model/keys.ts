/** A boolean named `approved` is a decision. The others mean something to a uiSchema or to JavaScript. */
const reserved = new Set([
  ...'approved oneOf anyOf additionalItems additionalProperties classNames length'.split(' '),
  ...Object.getOwnPropertyNames(Object.prototype),
]);

const maxKeyLength = 40;

/** A name that an expression can read after a dot: `costCentre` for "Cost centre". It keeps the label's script. */
export function keyFor(label: string, isTaken: (key: string) => boolean, fallback = 'field'): string {
  const words =
    label
      .normalize('NFKC')
      .replace(/['’\p{Cf}]/gu, '')
      .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
      .toLowerCase()
      .match(/[\p{L}\p{Mn}\p{Mc}\p{Nd}]+/gu) ?? [];
  const joined = words.map((word, index) =>
    index ? word.replace(/^./u, (first) => first.toUpperCase()) : word,
  );
  const letters = [...joined.join('')].filter((letter) => /\p{ID_Continue}/u.test(letter));
  const short = letters.slice(0, maxKeyLength).join('');
  const base = isIdentifier(short) ? short : fallback + short;
  let key = base;
  for (let number = 2; isReserved(key) || isTaken(key); number++) key = base + number;
  return key;
}

export function isIdentifier(key: string): boolean {
  return /^[\p{ID_Start}_]\p{ID_Continue}{0,99}$/u.test(key);
}

export function isReserved(key: string): boolean {
  return reserved.has(key) || key.startsWith('__');
}
