import { directoryOf } from 'batonflow';
import { expect } from 'vitest';
import { startApp, test } from '../../../../../test/support/app.ts';
import { editableText } from '../../../../yaml/edit.ts';
import { newStep } from '../edits/new-steps.ts';
import { insertStep } from '../edits/structure.ts';
import { idFor } from '../workflow-ids.ts';
import { templatesOf } from './templates.ts';

/** A translation may hold anything that means something in YAML. A stage's name is refused with an expression in it. */
const t = (text) => `${text}: "it's" #1, ${/^(Manager|Second approval)$/.test(text) ? '' : `\${x}`} [ü]`;

const people = [
  { userId: 'erin', manager: 'max' },
  { userId: 'max' },
  { userId: 'fay', roles: ['finance'] },
  { userId: 'ian', roles: ['it'] },
].map((person) => ({ tenant: 'acme', ...person }));
const seats = { first: { requesterManager: true }, second: { roles: ['finance'] }, doer: { users: ['ian'] } };

const requests = {
  'time-off': [{ kind: 'vacation', firstDay: '2030-02-01', lastDay: '2030-02-05' }, ['max'], '2030-02-01'],
  expense: [
    {
      purpose: 'Taxi',
      lines: [499.9, 0.1].map((amount) => ({ amount, category: 'travel', spentOn: '2030-01-02' })),
    },
    ['max', 'fay'],
    'Taxi',
  ],
  purchase: [{ item: 'Desk', amount: 1000, purpose: 'To sit at' }, ['max', 'fay', 'ian'], 'Desk'],
  access: [{ system: 'Payroll', level: 'read', purpose: 'Audit' }, ['max', 'ian'], 'Payroll'],
  blank: [{ subject: 'Hello' }, ['max'], 'Hello'],
};

test('each template is published as it is, and tells the requester a yes, and a no with its reason', async () => {
  const app = await startApp({ directory: directoryOf(people) });
  const as = (id) => app.engine.as(people.find(({ userId }) => userId === id));
  const erin = as('erin');
  async function answer(userId, runId, data) {
    const { tasks } = as(userId);
    const open = async () => (await tasks.list({ runId, status: ['pending'] })).items;
    await expect.poll(open).toHaveLength(1);
    const task = await tasks.get((await open())[0].taskId);
    await tasks.complete(task.taskId, userId === 'ian' ? {} : data);
    return task;
  }
  async function ended(runId) {
    await expect.poll(async () => (await erin.requests.get(runId)).endedAt).toBeTruthy();
    return erin.requests.get(runId);
  }

  await Promise.all(
    templatesOf(t).map(async ({ key: id, name, write }) => {
      const [input, askees, titled] = requests[id];
      let text = editableText(write(t, { id, title: name, currency: 'CHF', people: seats }));
      if (id === 'blank') {
        const surroundings = { t, document: text.data, hasManagers: true };
        // In a branch, a rejection has the longest way to go.
        for (const [type, list] of [
          ['fork', ['steps']],
          ['approval', ['steps', 0, 'branches', 'first']],
        ]) {
          const { edits } = insertStep(t, text.data, { list }, (newId) => newStep(type, surroundings, newId));
          text = edits.reduce((each, edit) => each.edit(edit), text);
        }
      }
      const { issues, warnings = [] } = await erin.documents.check(text.text);
      expect([...issues, ...warnings], id).toEqual([]);
      await erin.documents.publish(text.text);
      if (id === 'time-off')
        await expect(erin.runs.start(id, { ...input, lastDay: '2030-01-31' })).rejects.toThrow(
          /lastDay.*must not be before "First day/,
        );

      const yes = await erin.runs.start(id, input);
      for (const userId of askees) {
        const { title, contextData, contextForm } = await answer(userId, yes.runId, { approved: true });
        expect(title).toContain(titled);
        expect(contextData).toEqual(input);
        expect(Object.keys(contextForm.jsonSchema.properties)).toEqual(
          expect.arrayContaining(Object.keys(input)),
        );
      }
      expect(await ended(yes.runId)).toMatchObject({
        status: 'approved',
        runStatus: 'completed',
        workflowTitle: name,
        title: expect.stringContaining(titled),
      });

      const no = await erin.runs.start(id, input);
      await answer('max', no.runId, { approved: false, reason: 'Not now' });
      expect(await ended(no.runId)).toMatchObject({ status: 'rejected', reason: 'Not now' });
      if (id === 'blank') return;
      expect((await erin.runs.get(yes.runId)).result).toContain('is approved');
      expect((await erin.runs.get(no.runId)).result).toContain(t('was not approved.'));
    }),
  );
});

test('an id is made from any name, and is never one that exists', () => {
  const taken = new Set(['time-off', 'time-off-2', 'workflow']);
  const names = ['Time off', ' Größere Anschaffung (été)! ', '休暇'];
  expect(names.map((name) => idFor(name, taken))).toEqual([
    'time-off-3',
    'grossere-anschaffung-ete',
    'workflow-2',
  ]);
});
