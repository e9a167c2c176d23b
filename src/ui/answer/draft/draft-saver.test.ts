import { expect, test } from 'vitest';
import { ApiError } from '../../../client/api-error.ts';
import { DraftSaver } from './draft-saver.ts';
import { LocalDraft } from './local-draft.ts';

/** How many requests the draft makes after an answer that is refused with this code. */
async function savesAfter(code) {
  const form = { jsonSchema: { type: 'object' }, uiSchema: {}, defaultValues: {} };
  const storage = { read() {}, write() {} };
  const draft = new LocalDraft(form, { userId: 'ann', storage, onChange() {}, onEdit() {} });
  const saves = [];
  const saver = new DraftSaver(
    draft,
    (save) => new Promise(() => saves.push(save)),
    () => {},
  );
  saver.allow(true);
  await expect(saver.closeWith(() => Promise.reject(new ApiError(code, 'Refused')))).rejects.toThrow(
    'Refused',
  );
  saver.showPresence();
  return saves.length;
}

test('saving goes on after a refused answer, unless the task has closed', async () => {
  expect(await savesAfter('invalid_form_data')).toBe(1);
  expect(await savesAfter('task_closed')).toBe(0);
});
