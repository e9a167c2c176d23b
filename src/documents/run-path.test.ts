// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are templates of documents
import { defineService, PermanentError } from 'batonflow';
import { expect } from 'vitest';
import { day, failureOf, hour, serverTest, startTime, test } from '../../test/support/app.ts';
import { no, startInbox, yes } from '../../test/support/inbox.ts';

const bank = defineService('bank', {
  pay: { handle: () => 'paid', openToTenants: true },
  refund: { handle() {}, openToTenants: true },
  refuse: { handle: () => Promise.reject(new PermanentError('No')), openToTenants: true },
});
const documentOf = (steps, more = {}) => ({ id: 'flow', version: 1, signals: { go: true }, steps, ...more });
const wait = (id, more = {}) => ({ id, type: 'wait', signal: 'go', ...more });
/** Each step as "id state exits". */
const linesOf = ({ steps }) => steps.map(({ id, state, exits }) => [id, state, ...exits].join(' '));

test("a run's path has its own version's decisions, loops, branches and failures", async () => {
  const app = await startInbox({ services: [bank] });
  const { documents, runs } = app.as('erin');
  const steps = [
    { id: 'pay', type: 'call', target: 'bank.pay', headers: { 'x-key': 'hush' }, payload: 'hush' },
    wait('hold', { timeout: '1 hour', onTimeout: 'hold' }),
    {
      id: 'size',
      type: 'decision',
      cases: [
        { when: '${input > 100}', next: 'both' },
        { when: '${input > 10}', next: 'both' },
      ],
    },
    {
      id: 'both',
      type: 'fork',
      join: 'first_success',
      branches: {
        broken: [{ id: 'try', type: 'call', target: 'bank.refuse' }],
        slow: [{ id: 'week', type: 'timer', duration: '7 days' }],
        quick: [{ id: 'day', type: 'timer', duration: '1 day' }],
      },
    },
    { id: 'stop', type: 'fail', message: 'Enough' },
  ];
  await documents.publish(documentOf(steps));
  const runId = await app.started('flow', 50);
  await documents.publish(documentOf([wait('other')], { version: 2 }));
  await app.advance(hour);
  await app.idle();
  await runs.signal(runId, 'go');
  await app.idle();

  const during = await runs.path(runId);
  expect(during).toMatchObject({ document: { version: 1 }, round: 1, completed: false, isWhole: true });
  expect(JSON.stringify(during)).not.toContain('hush');
  expect(during.visited).toEqual(['pay', 'hold', 'hold', 'size', 'both', 'try', 'week', 'day']);
  const before = ['pay done next', 'hold done onTimeout next', 'size done cases.1.next'];
  expect(linesOf(during)).toEqual([...before, 'both current', 'try failed', 'week current', 'day current']);

  await app.advance(day);
  await app.idle();
  const after = await runs.path(runId);
  expect(linesOf(after).slice(3)).toEqual([
    'both done next',
    'try failed',
    'week stopped',
    'day done next',
    'stop failed',
  ]);
  expect(after.steps.find(({ id }) => id === 'week')).toMatchObject({
    enteredAt: new Date(startTime + hour),
    leftAt: new Date(startTime + hour + day),
  });

  const elsewhere = app.engine.as({ tenant: 'globex', userId: 'gus' });
  expect((await failureOf(elsewhere.runs.path(runId))).code).toBe('run_not_found');
  expect((await failureOf(runs.path(runId, { round: 2 }))).message).toMatch('has no round 2');
  expect((await failureOf(runs.path((await app.ask()).runId))).message).toMatch('workflow in code');
});

serverTest('each round has its own path, and what a run never took up is not part of it', async () => {
  const app = await startInbox({ services: [bank] });
  const { documents, runs } = app.as('erin');
  const stages = [{ name: 'boss', assignTo: { roles: ['manager'] } }];
  const steps = [
    { id: 'pay', type: 'call', target: 'bank.pay', compensate: 'bank.refund' },
    { id: 'ask', type: 'approval', stages, onRejection: 'sorry' },
    wait('hold'),
    { id: 'sorry', type: 'complete' },
  ];
  await documents.publish(documentOf(steps, { amendable: true, input: { type: 'number' } }));
  const answer = async (runId, data) => {
    const tasks = app.tasksOf('ann', 'manager');
    const { items } = await tasks.list();
    await tasks.complete(items.find((task) => task.runId === runId).taskId, data);
  };
  const runId = await app.started('flow', 1);
  await runs.amend(runId, 2);
  await app.idle();
  await answer(runId, { ...no, reason: 'Too much' });
  await app.idle();
  expect(linesOf(await runs.path(runId, { round: 1 }))).toEqual(['pay done next', 'ask stopped']);
  const latest = await runs.path(runId);
  expect(linesOf(latest)).toEqual(['pay done next', 'ask done onRejection', 'sorry done']);
  expect(latest).toMatchObject({
    round: 2,
    completed: true,
    steps: [{}, { approvalId: expect.any(String) }, {}],
  });

  // With no worker, the answer and the start are still unread when their runs end.
  const answered = await app.started('flow', 3);
  await app.restart({}, { start: false });
  await answer(answered, yes);
  const { runs: later } = app.as('erin');
  const { runId: unstarted } = await later.start('flow', 4);
  expect(await later.path(unstarted)).toMatchObject({ visited: [], isWhole: true });
  for (const each of [answered, unstarted]) await later.terminate(each);
  expect(linesOf(await later.path(answered))).toEqual(['pay done next', 'ask stopped']);
  expect(await later.path(unstarted)).toMatchObject({ visited: [], isWhole: true });
});
