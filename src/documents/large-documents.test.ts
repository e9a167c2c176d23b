import { expect, onTestFinished, vi } from 'vitest';
import { serverTest, startApp, test } from '../../test/support/app.ts';
import { fallbacksOf } from '../../test/support/isolation.ts';

const documentOf = (id, result) => `
id: ${id}
version: 1
signals: { go: true }
steps:
  - { id: wait, type: wait, signal: go }
  - { id: done, type: complete, result: ${result} }`;

/** Makes the pacer's next pause last until the returned function is called, as the process seems busy and no time passes. */
function prolongPause() {
  const now = vi.spyOn(performance, 'now');
  const load = vi.spyOn(performance, 'eventLoopUtilization').mockImplementation(() => {
    now.mockReturnValue(performance.now());
    return { idle: 0, active: 1, utilization: 1 };
  });
  const end = () => {
    load.mockRestore();
    now.mockRestore();
  };
  onTestFinished(end);
  return end;
}

serverTest("a tenant's long check lets other tenants' calls through", async () => {
  const app = await startApp({}, { start: false });
  const { documents, forms } = app.engine.asSystem('noisy');
  const dense = `[${'[],'.repeat(60_000)}1`;
  for (const check of [(text) => documents.check(text), (text) => forms.check(text)]) {
    // Loads the checker, so that nothing but the check itself is awaited below.
    await check('a: 1');
    const ended = [];
    // A check that never pauses ends first, and one that does waits for the list, however slow the database is.
    const endPause = prolongPause();
    await Promise.all([
      check(dense).then(({ issues }) => ended.push(`${issues.length} issue`)),
      app.runs
        .list()
        .then(() => ended.push('list'))
        .finally(endPause),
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
