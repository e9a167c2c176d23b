import { expect } from 'vitest';
import { startApp, test } from '../../test/support/app.ts';

const flow = (version) => ({ id: 'flow', version, steps: [{ id: 'end', type: 'complete' }] });
const form = (title) => ({ name: 'note', jsonSchema: { type: 'object', title, properties: {} } });
const conflict = { code: 'version_conflict' };

test('retiring, archiving and activating are changes that a revision notices', async () => {
  const { documents, forms } = (await startApp()).as('erin');
  await documents.publish(flow(1));
  const inUse = await documents.get('flow');
  await documents.retire('flow');
  await expect(documents.publish(flow(2), { revision: inUse.revision })).rejects.toMatchObject(conflict);
  expect(await documents.startable()).toEqual([]);
  await documents.publish(flow(2), { revision: (await documents.get('flow')).revision });

  const read = async () => ({ revision: (await forms.get('note')).revision });
  for (const title of ['One', 'Two']) await forms.publish(form(title));
  const stale = await read();
  await forms.publish(form('Three'));
  await expect(forms.activate('note', 1, stale)).rejects.toMatchObject(conflict);
  const third = await read();
  await forms.archive('note');
  for (const title of ['Three', 'Four'])
    await expect(forms.publish(form(title), third)).rejects.toMatchObject(conflict);
  const archived = await read();
  await forms.activate('note', 1, archived);
  // A call whose answer was lost can be sent again.
  await forms.activate('note', 1, archived);
  expect(await forms.get('note')).toMatchObject({ version: 1, status: 'active' });
});
