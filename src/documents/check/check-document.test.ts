// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are the documents' own templates
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { z } from 'zod';
import { failureOf, pureTest as test } from '../../../test/support/app.ts';
import { allAtOnce } from '../../core/async.ts';
import { compileDocument } from '../compile.ts';
import { toStandardSchema } from '../data-schema.ts';
import { documentFormat } from '../format.ts';
import { checkDocument } from './check-document.ts';

const mebibyte = 1024 * 1024;
const deps = {
  scope: 'system',
  checkPlan: () => ({
    faults: [],
    requires: [],
    reserved: { actions: ['createHumanTask'], subjectKinds: ['Task'] },
  }),
  canEncrypt: false,
  formOfType: async () => undefined,
  whyUnknown: async () => undefined,
  replacedWorkflow: async () => undefined,
  pace: async (compute) => compute(),
  isPublished: async () => false,
  knownTaskTypes: async (wanted) => wanted,
};
const read = async (given) => (await checkDocument(given, deps)).document;
const of = (...steps) => ({ id: 'flow', version: 1, signals: { go: true }, steps });
const withResult = (yaml) => `id: flow\nversion: 1\nsteps:\n- id: end\n  type: complete\n  result: ${yaml}`;

async function problemsOf(given) {
  const { code, issues } = await read(given).then(
    () => ({ code: 'invalid_document', issues: [] }),
    (error) => error,
  );
  expect(code).toBe('invalid_document');
  return issues.map(({ path, message }) => `${path}: ${message}`);
}

test('the published JSON Schema is current', async () => {
  const schema = z.toJSONSchema(documentFormat, { target: 'draft-7' });
  const format = ['node_modules/@biomejs/biome/bin/biome', 'format', '--stdin-file-path=schema.json'];
  const text = execFileSync(process.execPath, format, {
    input: JSON.stringify(schema, null, 2),
    encoding: 'utf8',
  });
  await expect(text).toMatchFileSnapshot('../../../docs/workflow.schema.json');
});

test('all issues come together, each with its position, though some steps are malformed', async () => {
  const { code, message, issues } = await failureOf(
    read(`id: flow
version: 1
input: { type: string, pattern: a+ }
steps:
  - { id: a, type: call, taget: x.y, next: nowhere }
  - { id: b, type: teleport }
  - 7
  - id: c
    type: wait
    signal: payed
    timeout: 2 months
    state: \${steps.ghost.name}
  - id: d
    type: decision
    cases:
      - { when: "\${input.n >}", next: d }
      - { when: input.n, next: e }
  - { id: e, type: complete }
  - { id: a, type: fail, message: x, message: y }
`),
  );
  expect(code).toBe('invalid_document');
  expect(message).toContain('input.pattern (line 3, column 24): is not a keyword');
  expect(
    issues.map(({ line, column, path, message }) => `${line}:${column} ${path} ${message.slice(0, 40)}`),
  ).toEqual([
    '3:24 input.pattern is not a keyword that a document may use',
    '5:5 steps[0].target This must be filled in',
    '5:26 steps[0].taget is not a known field. Did you mean targe',
    '5:38 steps[0].next "nowhere" is not a step. Choose one of t',
    '6:14 steps[1].type must be one of call, dispatch, wait, tim',
    '7:5 steps[2] must hold settings, each on a line of it',
    '10:5 steps[3].signal "payed" is not a signal of this workflow',
    '11:5 steps[3].timeout "2 months" is not a duration. Give milli',
    '12:5 steps[3].state refers to the step "ghost", which does n',
    '13:5 steps[4] is in a loop that never waits (d). Put a',
    '16:11 steps[4].cases[0].when At character 12: unexpected token. Look ',
    '17:11 steps[4].cases[1].when must be one whole expression, such as ${',
    '19:5 steps[6] is unreachable: no step leads to it. Lea',
    '19:7 steps[6].id is the id of an earlier step. Give each ',
    '19:38 steps[6].message is given twice. Remove one of the two',
  ]);
});

test('a document given as an object has paths and no positions', async () => {
  expect((await failureOf(read(of({ id: 'a', type: 'complete', x: 1 })))).issues).toEqual([
    {
      path: 'steps[0].x',
      message: 'is not a known field. Remove it, or write one of type, id, label, state, result',
    },
  ]);
  expect(await problemsOf(of({ id: 'a', type: 'complete', result: () => 1 }))).toEqual([
    'steps[0].result: is a function',
  ]);
});

test.each([
  [{ type: 'timer' }, 'must have either duration or until'],
  [{ type: 'timer', until: '2030-02-30T00:00Z' }, 'until: "2030-02-30T00:00Z" is not a date that exists'],
  [{ type: 'timer', until: 'noon' }, 'until: must be an instant'],
  [{ type: 'wait', signal: 'go', onTimeout: 'a' }, 'onTimeout: needs a timeout'],
  [{ type: 'wait', signal: ['go', 'stop'] }, 'signal[1]: "stop" is not a signal'],
  [{ type: 'task', taskType: '${input.kind}' }, 'taskType: must be written out'],
  [{ type: 'task' }, 'taskType: is required without a form'],
  [{ type: 'task', assignTo: { roles: ['r'] }, form: { jsonSchema: { type: 'text' } } }, 'form.jsonSchema'],
  [{ type: 'task', taskType: 't', quorum: 26 }, 'quorum: '],
  [{ type: 'task', taskType: 't', remindAfter: ['1d', 'soon'] }, 'remindAfter[1]: "soon"'],
  [{ type: 'task', taskType: 't', escalate: { after: '1d' } }, 'escalate: must name people or a priority'],
  [{ type: 'task', taskType: 't', exclude: '${steps.gone}' }, 'exclude: refers to the step "gone"'],
  [{ type: 'task', taskType: 't', expireAfter: '1d', onExpiry: 'gone' }, 'onExpiry: "gone" is not a step'],
  [{ type: 'task', taskType: 't', priority: 'asap' }, 'priority: must be one of'],
  [{ type: 'call', target: 'x.y', timeout: '2 days' }, 'timeout: must be from 1 ms to 24 hours'],
  [{ type: 'call', target: 'x.y', retry: { maxDelay: 'soon' } }, 'retry.maxDelay: "soon" is not a duration'],
  [{ type: 'call', target: 'x.y', headers: { note: 'a\nb' } }, 'headers.note: holds a line break'],
  [{ type: 'call', target: 'x.y', id: 'createHumanTask' }, 'id: is the name of a built-in action'],
  [{ type: 'dispatch', target: 'x.y', onError: 'a' }, 'onError: is not a known field'],
  [{ type: 'complete', result: ['${steps[input.id]}'] }, 'result[0]: must name a step'],
  [{ type: 'complete', result: '${run.secret}' }, 'result: can read only run.id'],
  [{ type: 'complete', id: '__proto__' }, 'id: is reserved'],
  [{ type: 'fork', branches: {} }, 'branches: must have a branch'],
  [{ type: 'fork', branches: { 'a b': [{ id: 'b', type: 'complete' }] } }, 'branches.a b: must be made of'],
  [
    { type: 'fork', branches: { x: [{ id: 'b', type: 'timer', duration: '1 ms', next: 'a' }] } },
    'is in another list',
  ],
])('%j is refused', async (step, words) => {
  expect(await problemsOf(of({ id: 'a', ...step }))).toEqual([expect.stringContaining(words)]);
});

const waits = [{ id: 'w', type: 'wait', signal: 'go' }];
const passes = [{ id: 'p', type: 'complete' }];
const mayPass = [{ id: 'm', type: 'decision', cases: [{ when: '${true}', next: 'p' }] }, ...waits, ...passes];

test.each([
  [true, { type: 'call', target: 'x.y' }],
  [true, { type: 'task', taskType: 't' }],
  [true, { type: 'timer', duration: '1s' }],
  [true, { type: 'timer', duration: '${input.delay}' }],
  [true, { type: 'wait', signal: 'go', timeout: 0 }],
  [true, { type: 'fork', branches: { waits, passes } }],
  [
    true,
    {
      type: 'fork',
      join: 'first_success',
      branches: { waits, fails: [{ id: 'f', type: 'fail', message: '' }] },
    },
  ],
  [false, { type: 'dispatch', target: 'x.y' }],
  [false, { type: 'timer', duration: '0s' }],
  [false, { type: 'timer', until: '2030-01-01T00:00Z' }],
  [false, { type: 'wait', signal: 'go', timeout: 0, onTimeout: 'a' }],
  [false, { type: 'fork', branches: { mayPass } }],
  [false, { type: 'fork', join: 'first_success', branches: { waits, passes } }],
])('a loop is accepted (%s) around %j', async (accepted, step) => {
  const problems = await problemsOf(of({ id: 'a', next: 'a', ...step }));
  expect(problems).toEqual(accepted ? [] : [expect.stringContaining('never waits')]);
});

test('files as people save them give the same document', async () => {
  const document = of({
    id: 'a',
    type: 'complete',
    result: { url: 'http://x/*y*/', lines: 'one\ntwo\n', no: 'no' },
  });
  const [yaml, json] = [stringify(document), JSON.stringify(document, null, '\t')];
  const texts = [
    `# A note\n---\n${yaml}...\n`,
    `%YAML 1.1\n---\n${yaml}---\n`,
    `// A note\n${json.replace('{', '{ /* "and" another */')}`,
    json.replace(/^/gm, '\t'),
    json.replaceAll('\t', '\u00a0'),
    `\`\`\`yaml\n${yaml}\`\`\``,
    `\n~~~~ json\n${json}\n~~~~\n\n`,
  ];
  for (const text of [yaml, json, ...texts]) {
    for (const saved of [text, `\uFEFF${text.replaceAll('\n', '\r\n')}`]) {
      expect(JSON.stringify(await read(saved))).toBe(JSON.stringify(document));
    }
  }
  expect((await read(withResult('[&a {x: &b 1}, &b 2, *a, *b]'))).steps[0].result).toEqual([
    { x: 1 },
    2,
    { x: 1 },
    2,
  ]);
});

test('broken JSON and pasted text are refused with their cause and place', async () => {
  const json = JSON.stringify(of({ id: 'a', type: 'complete', result: { amount: 0 } }), null, 2);
  const issuesOf = async (text) => (await failureOf(read(text))).issues;
  for (const [written, path, words] of [
    ['NaN', 'amount', 'is NaN'],
    ['[-Infinity]', 'amount[0]', 'is -Infinity'],
    ['None', 'amount', 'no JSON value'],
    ['12,50', '50', 'without commas'],
  ]) {
    expect(await issuesOf(json.replace('"amount": 0', `"amount": ${written}`))).toMatchObject([
      { path: `steps[0].result.${path}`, message: expect.stringContaining(words), line: 12 },
    ]);
  }
  for (const [text, words, line, column] of [
    [withResult('1').replace('id: ', 'id:\u00a0'), 'U+00A0', 1, 4],
    [withResult('\n    amount:\u00a05'), 'U+00A0', 7, 12],
    [withResult('\n    -\u30005'), 'U+3000', 7, 6],
    [withResult('\n  \u00a0\u00a0amount: 5'), 'U+00A0', 7, 3],
    [withResult('5\u200b'), 'U+200B', 6, 12],
    [withResult('"a"\u00a0'), 'U+00A0', 6, 14],
    ['{\n  "a": "b" "c"\n}\n]', 'the comma that is missing', 2, 12],
    [`Try this\n\`\`\`yaml\n${withResult('1')}\n\`\`\``, 'Markdown fence', 2, 1],
    [`\`\`\`yaml\n${withResult('.inf')}\n\`\`\``, 'finite', 7, 3],
  ])
    expect(await issuesOf(text)).toMatchObject([{ message: expect.stringContaining(words), line, column }]);
});

test('YAML that only looks like those errors keeps its meaning', async () => {
  for (const [yaml, result] of [
    ['None', 'None'],
    ['Infinity', 'Infinity'],
    ['{ "ui:widget": radio, none: }', { 'ui:widget': 'radio', none: null }],
    ['5\u00a0kg', '5\u00a0kg'],
    ['"a:\u00a0"', 'a:\u00a0'],
    ['|\n    ```\n    a:\u00a0b\n    ```\n', '```\na:\u00a0b\n```\n'],
  ])
    expect((await read(withResult(yaml))).steps[0].result).toEqual(result);
});

const doublings = Array.from({ length: 40 }, (_, at) => `&a${at + 1} [*a${at}, *a${at}]`);

test.each([
  ['a leading zero', '01234', 'would lose digits'],
  ['a long integer', '12345678901234567890', 'would lose digits'],
  ['a long decimal', '99999999999999.99', 'would lose digits'],
  ['a long hexadecimal', '0x112210f47de98115', 'would lose digits'],
  ['infinity', '.inf', 'must be a finite number'],
  ['a tag', '!!js/function x', 'read as a tag'],
  ['a merge key', '{ <<: { a: 1 } }', 'is a merge key'],
  ['a prototype', '{ __proto__: { a: 1 } }', 'is reserved'],
  ['an escaped NUL', '"\\0"', 'NUL'],
  ['a raw NUL', '\0', 'NUL'],
  ['a second document', '1\n---\nid: other', 'A second document'],
  ['an unknown alias', '*a', 'alias of no anchor'],
  ['an alias of itself', '&a [*a]', '64 levels'],
  ['aliases that double', `[&a0 1, ${doublings}]`, '100000 values'],
  ['aliases of long text', `[&a ${'x'.repeat(600_000)}, *a]`, 'aliases included'],
  ['brackets without end', '['.repeat(1_000_000), '64 levels'],
  ['a flood of values', `[${'1,'.repeat(400_000)}]`, 'more than 200000'],
  ['a flood of errors', `"${'\\q'.repeat(400_000)}"`, 'A backslash'],
])('%s is refused', async (_name, yaml, words) => {
  expect(await problemsOf(withResult(yaml))).toEqual([expect.stringContaining(words)]);
});

test('a syntax error leaves the limit on stack traces as it was', async () => {
  const { stackTraceLimit } = Error;
  await problemsOf('[,,]');
  expect(Error.stackTraceLimit).toBe(stackTraceLimit);
});

test('each limit accepts its edge and refuses one more', async () => {
  await read(withResult('').padEnd(mebibyte, 'x'));
  expect(await failureOf(read(withResult('é').padEnd(mebibyte, 'x')))).toMatchObject({
    code: 'payload_too_large',
  });

  const nested = (levels) => withResult(`${'['.repeat(levels - 3)}1${']'.repeat(levels - 3)}`);
  const named = (length) => of({ id: 'x'.repeat(length), type: 'complete' });
  const long = (length) =>
    of(...Array.from({ length }, (_, at) => ({ id: `s${at}`, type: 'timer', duration: '1 ms' })));
  const described = (length) => ({
    ...named(1),
    input: { title: 'x'.repeat(length - '{"title":""}'.length) },
  });
  for (const [make, edge] of [
    [nested, 64],
    [named, 255],
    [long, 1000],
    [described, 65_536],
  ]) {
    expect(await problemsOf(make(edge))).toEqual([]);
    expect(await problemsOf(make(edge + 1))).toEqual([expect.stringContaining(String(edge))]);
  }
});

test('a schema checks own fields, and refuses data that would take too long', () => {
  const { validate, jsonSchema } = toStandardSchema({
    required: ['constructor'],
    properties: { toString: { type: 'string' } },
  })['~standard'];
  expect(validate({})).toEqual({ issues: [{ path: ['constructor'], message: 'is required' }] });
  expect(validate({ constructor: new Date(0) })).toEqual({
    value: { constructor: '1970-01-01T00:00:00.000Z' },
  });
  expect(jsonSchema.input().required).toEqual(['constructor']);

  const wide = toStandardSchema({ items: { required: Array.from({ length: 5000 }, (_, at) => `k${at}`) } });
  expect(wide['~standard'].validate(Array(100_000).fill({})).issues).toEqual([
    { message: expect.stringContaining('too many values') },
  ]);
});

test('every text returns a document that compiles, or a coded refusal', async () => {
  const sample = {
    ...of(
      {
        id: 'a',
        type: 'call',
        target: 'x.y',
        compensate: 'x.z',
        retry: { maxAttempts: 2 },
        headers: { h: 'v' },
      },
      { id: 'f', type: 'fork', join: 'all', branches: { mayPass } },
      { id: 't', type: 'task', taskType: 't', timeout: '1d', onTimeout: 'a', assignTo: { roles: ['r'] } },
      { id: 'z', type: 'timer', duration: '${steps.a.delay}', state: 'Late' },
    ),
    input: { type: 'object', properties: { n: { enum: [1, 2] } } },
  };
  const pieces = [
    ...'{}[]:,-?&*!|>#"\'\\\n\t %@0.',
    '${',
    'null',
    '[]',
    '{}',
    '*a',
    '&a ',
    '---\n',
    '\n  ',
    '\ud800',
    '',
  ];
  const edits = fc.array(fc.tuple(fc.nat(2000), fc.nat(8), fc.constantFrom(...pieces)), {
    minLength: 1,
    maxLength: 3,
  });
  const edited = fc
    .tuple(fc.constantFrom(stringify(sample), JSON.stringify(sample)), edits)
    .map(([text, changes]) =>
      changes.reduce(
        (all, [at, cut, piece]) => all.slice(0, at % all.length) + piece + all.slice((at % all.length) + cut),
        text,
      ),
    );
  const swapped = fc.tuple(fc.nat(70), fc.jsonValue({ maxDepth: 2 })).map(([at, value]) => {
    let count = 0;
    return JSON.stringify(sample, (_key, field) => (count++ === at ? value : field));
  });
  await fc.assert(
    fc.asyncProperty(fc.oneof(edited, swapped, fc.string({ unit: 'binary' })), async (text) => {
      await read(text).then(
        (document) => allAtOnce(compileDocument(document)),
        (error) => {
          expect(error).toMatchObject({ code: 'invalid_document' });
          expect(error.issues[0].line).toBeGreaterThan(0);
        },
      );
    }),
    { seed: 1, numRuns: 5000 },
  );
});
