import { expect } from 'vitest';
import { pureTest as test } from '../../test/support/app.ts';
import { editableText } from './edit.ts';
import { startsWith, valueAt } from './edit-data.ts';
import { readYaml } from './read.ts';

const edited = (text, ...edits) => edits.reduce((each, edit) => each.edit(edit), editableText(text)).text;
const set = (path, value) => ({ type: 'set', path, value });

const block = `# About all of it
id:   'leave'   # its name
x-note: kept

steps:
  # First the manager
  - id: ask # beside
    assignTo: { roles: [manager] }
    text: |
      One
      # two

  # Then the end
  - id: done
    type: complete
`;

test('an edit touches only the bytes concerned', () => {
  const change = (edit, before, after) =>
    expect(edited(block, edit)).toBe(block.replace(before, () => after));
  change(set(['id'], 'time off'), "'leave'", "'time off'");
  change(set(['steps', 0, 'id'], 'no'), 'ask', '"no"');
  change(set(['steps', 0, 'assignTo'], { roles: ['manager', 'a, b'] }), '[manager]', '[manager, "a, b"]');
  change(
    set(['steps', 1, 'a', 'b'], 'x\ny'),
    'complete\n',
    'complete\n    a:\n      b: |-\n        x\n        y\n',
  );
  change(set(['steps', 0, 'id'], undefined), 'id: ask # beside\n    ', '');
  change(set(['steps', 1], undefined), /\n {2}# Then.*/s, '');
  change(set(['title'], 'Leave'), 'kept\n', 'kept\ntitle: Leave\n');
  change({ type: 'rename', path: ['steps', 0, 'text'], key: 'title' }, 'text:', 'title:');
  change(
    { type: 'insert', path: ['steps'], index: 1, value: { id: 'a' } },
    '  # Then',
    '  - id: a\n\n  # Then',
  );
  const [, first, second] = /steps:\n(.*\n)\n(.*)/s.exec(block);
  expect(edited(block, { type: 'move', path: ['steps'], from: 0, to: 1 })).toContain(`steps:\n${second}`);
  expect(edited(block, { type: 'move', path: ['steps'], from: 1, to: 0 })).toContain(first);

  const windows = `\uFEFF${block.replaceAll('\n', '\r\n')}`;
  expect(edited(windows, set(['steps', 1, 'a'], 1))).toBe(`${windows}    a: 1\r\n`);
  expect(edited('# Mine', set(['a', 0], { b: [] }))).toBe('# Mine\na:\n  - b: []\n');
  expect(edited('{\n\t"a": 1 // one\n}', set(['b'], { c: 'no' }))).toBe(
    '{\n\t"a": 1, // one\n\t"b": {\n\t\t"c": "no"\n\t}\n}',
  );
  expect(edited('a: b\n', set(['a'], undefined), set(['c'], 'd'))).toBe('c: d\n');
  expect(edited(block, { type: 'moveTo', path: ['id'], target: ['steps', 1], key: '__proto__' })).toBe(block);
  expect(edited('# Mine\n? a\n: 1\nb: 2 # two\n', set(['a'], undefined))).toMatch(/^# Mine\n.*b: 2.*$/s);
  // Quotes that typing made necessary do not stay.
  expect(edited('a: b', set(['a'], 'b '), set(['a'], 'b c'))).toBe('a: b c');
  for (const broken of ['a: b: c', 'a: 1\na: 2', 'a: [', 'a: 1\n---\nb: 2'])
    expect(editableText(broken)).toBe(undefined);
});

test('an anchor and its alias change apart', () => {
  const text = 'a: &who { roles: [x] } # first\nb: *who # second\nc: 1\n';
  expect(edited(text, set(['c'], 2))).toBe(text.replace('1', '2'));
  expect(edited(text, set(['a', 'roles', 0], 'y'))).toBe(
    'a: &who { roles: [y] } # first\nb: # second\n  roles: [x]\nc: 1\n',
  );
  expect(edited(text, set(['b', 'roles', 0], 'y'))).toBe(
    text.replace('*who # second', '# second\n  roles: [y]'),
  );
});

// Each comment names the key or the `id` of the entry that it belongs to. KEEP marks layout that nothing would write.
const texts = [
  `# c:top
KEEP:    1
# c:k1
k1: &one
    k2: 'a' # c:k2
    k3:
    - id: i1 # c:i1
      # c:k4
      k4: >
        folded
        text

    # c:i2
    - { id: i2, k5: [1, "2", three] } # c:i2
    -
      id: i3
      k6:
k7: *one
k8: # c:k8
  - - a
    - b
  - []
k9: {
  k10: 1, # c:k10
  # c:k11
  k11: [a,b],
  k12: {},
  }
# c:top`,
  `// c:top
{
  "KEEP":    1,
  // c:k1
  "k1": {
    "k2": "a", // c:k2
    "k3": [
      /* c:i1 */
      { "id": "i1", "k4": [] },
      {
        "id": "i2",
        "k5": [1, 2]
      } // c:i2
    ]
  },
  "k6": {}
}
`.replaceAll('\n', '\r\n'),
];
const words = [
  'no',
  '007',
  'a: b',
  `\${x}`,
  'a #b',
  '',
  ' ',
  '- a',
  'it\'s "so"',
  'a\nb',
  'a\n\n b\n',
  '\na',
  '1e3',
  '~',
];
words.push(
  'a,b',
  '{',
  'NaN',
  'é\u00a0:\u00a0',
  '```',
  '\t',
  'a\r\nb',
  'x:',
  '*a',
  '\\',
  'plain text',
  '\u2028',
  '---',
  '//',
);

test('any edits give the edited value, and keep the comments of what remains', () => {
  let seed = Number(process.env.TEST_SEED ?? 1);
  const below = (bound) => {
    seed = (seed * 48271) % 2147483647;
    return seed % bound;
  };
  const pick = (list) => list[below(list.length)];
  let keys = 0;
  const newKey = () => `${pick(['n', 'ui:', 'a b', '# ', '0'])}${keys++}x`;
  const some = (make) => Array.from({ length: below(3) }, make);
  const anyValue = (depth = 2) => {
    const kind = below(depth > 0 ? 5 : 3);
    if (kind < 3) return kind ? pick(words) : pick([1.5, -3, true, null]);
    return kind === 3
      ? some(() => anyValue(depth - 1))
      : Object.fromEntries(some(() => [newKey(), anyValue(depth - 1)]));
  };
  const isCollection = (value) => typeof value === 'object' && value !== null;
  const pathsOf = (value, path = []) => [
    path,
    ...Object.keys(isCollection(value) ? value : {}).flatMap((key) =>
      pathsOf(value[key], [...path, Array.isArray(value) ? Number(key) : key]),
    ),
  ];
  const rewrite = (map, change) => {
    const entries = Object.entries(map);
    for (const [key] of entries) delete map[key];
    Object.assign(map, Object.fromEntries(change(entries)));
  };

  /** Makes one edit in `data`, and returns it with what it takes away. */
  function editOf(data) {
    const paths = pathsOf(data).filter(([key]) => key !== undefined && key !== 'KEEP');
    const path = pick(paths) ?? [newKey()];
    const [parent, key, old] = [valueAt(data, path.slice(0, -1)), path.at(-1), valueAt(data, path)];
    const take = () => (Array.isArray(parent) ? parent.splice(key, 1) : delete parent[key]);
    const put = (into, value) => {
      const at = Array.isArray(into) ? below(into.length + 1) : newKey();
      Array.isArray(into) ? into.splice(at, 0, value) : Object.assign(into, { [at]: value });
      return at;
    };
    const [kind, value] = [old === undefined ? 9 : below(8), anyValue()];
    const size = isCollection(old) ? Object.keys(old).length : -1;
    if (kind === 0) return take() && [set(path, undefined), { [key]: old }];
    if (kind <= 2 && size >= 0) {
      const at = put(old, value);
      return [Array.isArray(old) ? { type: 'insert', path, index: at, value } : set([...path, at], value)];
    }
    if (kind <= 4 && size > 1) {
      const [from, to] = [below(size), below(size)];
      const move = (list) => list.toSpliced(from, 1).toSpliced(to, 0, list[from]);
      Array.isArray(old) ? old.splice(0, size, ...move(old)) : rewrite(old, move);
      return [{ type: 'move', path, from, to }];
    }
    const target = pick(paths.filter((each) => isCollection(valueAt(data, each)) && !startsWith(each, path)));
    if (kind <= 5 && target && key !== 'id') {
      const into = valueAt(data, target);
      take();
      return [{ type: 'moveTo', path, target, key: put(into, old) }, undefined, true];
    }
    if (kind === 6 && typeof key === 'string' && key !== 'id') {
      const name = newKey();
      rewrite(parent, (entries) => entries.map(([each, part]) => [each === key ? name : each, part]));
      return [{ type: 'rename', path, key: name }, undefined, true];
    }
    parent[key] = value;
    return [set(path, value), isCollection(old) ? old : undefined];
  }

  const commentsOf = (text) => text.match(/c:\w+/g).sort();
  for (let round = 0; round < 60; round++) {
    let current = editableText(texts[round % 2]);
    let hasLostNames = false;
    let removed = '';
    for (let count = 0; count < 6; count++) {
      const data = JSON.parse(JSON.stringify(current.data));
      const [edit, gone, losesName] = editOf(data);
      const next = current.edit(edit);
      const story = `${current.text}\n${JSON.stringify(edit)}\n${next.text}`;
      const read = readYaml(next.text);
      expect([read.data, next.data, read.problems], story).toEqual([data, data, []]);
      if (edit.type === 'move') expect(JSON.stringify(read.data), story).toBe(JSON.stringify(data));
      expect(next.text, story).toMatch(/KEEP"?: {4}1/);
      if (round % 2) JSON.parse(next.text.replace(/\/\/ c:\w+|\/\* c:\w+ \*\//g, ''));
      if (round % 2) expect(next.text, story).not.toMatch(/[^\r]\n/);
      hasLostNames ||= losesName || edit.path.at(-1) === 'id';
      removed += JSON.stringify(gone);
      const staying = commentsOf(current.text).filter(
        (comment) => !removed.includes(`"${comment.slice(2)}"`),
      );
      if (!gone) expect(commentsOf(next.text), story).toEqual(commentsOf(current.text));
      else if (!hasLostNames) expect(commentsOf(next.text), story).toEqual(expect.arrayContaining(staying));
      current = next;
    }
  }
});
