import fc from 'fast-check';

// Values that readers tend to get wrong.

const awkwardTime = fc.constantFrom(
  ...[
    '0000-01-01T00:00:00Z',
    '0001-01-01T00:00:00Z',
    '0001-01-01T00:00:00+23:59',
    '2030-01-01T00:00:00+16:00',
  ],
  ...[
    '9999-12-31T23:59:59Z',
    '9999-12-31T23:59:59-14:00',
    '+275760-09-13T00:00:00Z',
    '-000001-01-01T00:00:00Z',
  ],
  ...['2030-02-30T00:00:00Z', '2030-01-01T24:00:00+99:99', `2030-01-01T00:00:00.${'0'.repeat(200)}Z`],
  ...['0000-01-01', '9999-12-31', '36500 days', 'P-1D', 'PT0S', '10000 business days', '0 business hours'],
);

export const awkwardText = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.constantFrom('\0', 'a\0b', '\ud800', 'a\udc00', '', '__proto__', 'constructor'),
  },
  {
    weight: 4,
    arbitrary: fc.constantFrom(
      ...[
        ' ',
        '\ufeffa',
        'a\r\nb',
        '😀',
        'İ',
        '%',
        '_',
        '\\',
        "'",
        '"',
        '{a,b}',
        '*',
        '..',
        'toString',
        'null',
        'true',
      ],
      ...['x'.repeat(255), '語'.repeat(255), 'x'.repeat(256), 'x'.repeat(20_000), '9'.repeat(400)],
      ...['0', '-1', '1.5', '1e999', 'NaN', '2147483647', '2147483648', '9007199254740993'],
      ...['0 0 30 2 *', '* * * * * *', 'Etc/GMT+12', '+25:00', 'en-u-', `\${input.a.b}`, `\${`],
      '00000000-0000-0000-0000-000000000000',
    ),
  },
  awkwardTime,
  fc.string({ unit: 'binary', maxLength: 12 }),
);

export const awkwardNumber = fc.constantFrom(
  0,
  -1,
  0.5,
  1e-320,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 53 - 1,
  2 ** 63,
  8.64e15 + 1,
  1e308,
  -1e308,
);

/** JSON text that `JSON.stringify` cannot write. `toJsonText` puts it in its place. */
const rawJson = [
  '1e999',
  '-0',
  `${'['.repeat(70)}${']'.repeat(70)}`,
  `${'['.repeat(20_000)}${']'.repeat(20_000)}`,
  `${'{"a":'.repeat(20_000)}1${'}'.repeat(20_000)}`,
  '{"__proto__":{"polluted":true}}',
  '{"toString":1,"valueOf":1}',
];

export const toJsonText = (value) =>
  JSON.stringify(value)?.replace(/"raw json (\d)"/g, (_, index) => rawJson[index]);

export const awkwardValue = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    { weight: 5, arbitrary: awkwardText },
    { weight: 2, arbitrary: awkwardNumber },
    { weight: 2, arbitrary: fc.nat(rawJson.length - 1).map((index) => `raw json ${index}`) },
    fc.constantFrom(null, true, false, undefined),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(awkwardText, tie('value'), { maxKeys: 2 }),
  ),
})).value;

/** Picks places in a value, and what to put there. */
export const mangling = fc.array(
  fc.record({
    place: fc.noBias(fc.nat()),
    how: fc.constantFrom('alike', 'alike', 'alike', 'alike', 'any', 'any', 'rename'),
    any: awkwardValue,
    text: awkwardText,
    number: awkwardNumber,
    time: awkwardTime,
  }),
  { maxLength: 2 },
);

export function mangle(original, changes) {
  const root = { whole: structuredClone(original) };
  for (const change of changes) {
    const alike =
      change.how === 'alike' ? placesIn(root).filter(([holder, name]) => kindOf(holder[name])) : [];
    const places = alike.length > 0 ? alike : placesIn(root);
    const [holder, name] = places[change.place % places.length];
    const isRenamed = change.how === 'rename' && holder !== root && !Array.isArray(holder);
    const value = isRenamed ? holder[name] : change[alike.length > 0 ? kindOf(holder[name]) : 'any'];
    const field = { value: structuredClone(value), enumerable: true, writable: true, configurable: true };
    Object.defineProperty(holder, isRenamed ? change.text : name, field);
  }
  return root.whole;
}

/** A value of the same kind gets past the first check, and so further in. */
function kindOf(value) {
  if (typeof value === 'number') return 'number';
  if (typeof value === 'string') return /^\d{4}-\d\d-|^\d .*day/.test(value) ? 'time' : 'text';
}

function placesIn(holder) {
  return Object.entries(holder).flatMap(([name, value]) => [
    [holder, name],
    ...(typeof value === 'object' && value !== null ? placesIn(value) : []),
  ]);
}

/** The text with pieces cut out of it and put into it. */
export const spliced = (text, pieces) =>
  fc
    .array(fc.tuple(fc.nat(text.length), fc.nat(8), pieces), { minLength: 1, maxLength: 4 })
    .map((edits) =>
      edits.reduce((edited, [at, cut, piece]) => edited.slice(0, at) + piece + edited.slice(at + cut), text),
    );
