import { expect } from 'vitest';
import { serverTest, startApp, test } from '../../test/support/app.ts';
import { fallbacksOf } from '../../test/support/isolation.ts';

const documentOf = (id, result) => `
id: ${id}
version: 1
signals: { go: true }
steps:
  - { id: wait, type: wait, signal: go }
  - { id: done, type: complete, result: ${result} }`;

serverTest("a tenant's long check lets other tenants' calls through", async () => {
  const app = await startApp({}, { start: false });
  const { documents, forms } = app.engine.asSystem('noisy');
  const dense = `[${'[],'.repeat(60_000)}1`;
  for (const check of [(text) => documents.check(text), (text) => forms.check(text)]) {
    // Loads the checker, so that nothing but the check itself is awaited below.
    await check('a: 1');
    const ended = [];
    await Promise.all([
      check(dense).then(({ issues }) => ended.push(`${issues.length} issue`)),
      app.runs.list().then(() => ended.push('list')),
    ]);
    expect(ended).toEqual(['list', '1 issue']);
  }
  expect(await fallbacksOf(app.engine, 'computation_paced')).toBeGreaterThan(0);
});

test('a long text may hold only a few expressions', async () => {
  const { documents } = (await startApp({}, { start: false })).engine.asSystem('acme');
  const check = (count) =>
    documents.check(documentOf('long', `"${`\${1}`.repeat(count).padEnd(70_000, 'x')}"`));
  expect((await check(32)).issues).toEqual([]);
  expect((await check(33)).issues).toMatchObject([
    { message: expect.stringContaining('at most 32 expressions') },
  ]);
});

serverTest(
  'documents are cached by the memory that they take, and not by the length of their text',
  async () => {
    const app = await startApp({}, { start: false });
    const { documents, runs } = app.engine.asSystem('acme');
    const manyObjects = `[&row [${'{},'.repeat(98)}{}]${',*row'.repeat(900)}]`;
    for (const id of ['one', 'two', 'three']) await documents.publish(documentOf(id, manyObjects));
    const loadsAfter = async (...ids) => {
      for (const id of ids) await Promise.all([runs.start(id), runs.start(id)]);
      return fallbacksOf(app.engine, 'definition_loaded');
    };
    expect(await loadsAfter('one', 'two', 'one', 'two')).toBe(2);
    expect(await loadsAfter('three', 'one')).toBe(4);
  },
);
