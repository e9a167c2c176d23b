import { expect, test } from 'vitest';
import { TextHistory } from './history.ts';

test('the edits of one event are one step, and a text that cannot be read is left alone', async () => {
  const history = new TextHistory('a: []\n');
  history.edit({ type: 'insert', path: ['a'], index: 0, value: 1 });
  history.edit({ type: 'set', path: ['a', 0], value: 2 });
  await Promise.resolve();
  history.edit({ type: 'rename', path: ['a'], key: 'b' });
  history.undo();
  expect(history.read().text).toBe('a: [2]\n');
  history.undo();
  expect(history.read()).toMatchObject({ text: 'a: []\n', canUndo: false, canRedo: true });

  // An edit that comes before the pause after typing must not bring the earlier text back.
  history.type('a: [', {});
  history.edit({ type: 'set', path: ['c'], value: 1 });
  expect(history.read()).toMatchObject({ text: 'a: [', data: { a: [] }, isReadable: false, canRedo: false });
});
