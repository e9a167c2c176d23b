import { once } from 'node:events';
import { call, defineService, defineWorkflow, dispatch, PermanentError } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, latch, minute, serverTest, startApp, test } from '../../test/support/app.ts';

/** An app whose action `book` runs until the test settles `finish`. `events` tells what became of it. */
async function booking({ run = ({ actions }) => actions.book(), kind = call, ...options } = {}) {
  const [events, entered, aborted, finish] = [[], latch(), latch(), latch()];
  const book = async (_payload, { signal }) => {
    entered.open(signal);
    once(signal, 'abort').then(aborted.open);
    const answer = await finish.opened;
    events.push('returned');
    return answer();
  };
  const actions = { book: kind(book, { compensate: ({ result }) => void events.push(`undo ${result}`) }) };
  const app = await startApp({
    workflows: [defineWorkflow({ id: 'flow', version: 1, signals: { stop: true }, actions, run })],
    ...options,
  });
  const start = async (startOptions) => {
    const { runId } = await app.runs.start('flow', null, startOptions);
    return { runId, signal: await entered.opened };
  };
  return { app, events, start, aborted: aborted.opened, finish: finish.open };
}

test.each([
  ['a result', () => 'seat', 'undo seat'],
  ['an error', () => Promise.reject(new Error('Aborted')), 'undo undefined'],
  ['a refusal', () => Promise.reject(new PermanentError('Aborted')), 'undo undefined'],
])('a cancel aborts the handler, and undoes its step once it has ended with %s', async (_, answer, undo) => {
  const { app, events, start, aborted, finish } = await booking();
  const { runId, signal } = await start();
  await app.runs.cancel(runId);
  await aborted;
  expect([signal.reason.name, (await app.runs.get(runId)).status]).toEqual(['AbortError', 'compensating']);
  finish(answer);
  expect((await failureOf(app.runs.result(runId))).code).toBe('run_canceled');
  expect([events, app.logs.filter(({ level }) => level === 'warn')]).toEqual([['returned', undo], []]);
});

const racing = ({ race, actions, events }) => race([() => actions.book(), () => events.waitFor('stop')]);
const failing = ({ actions, events }) =>
  Promise.all([actions.book(), events.waitFor('stop').then(() => Promise.reject(new Error('No')))]);
const dispatching = ({ actions, events }) => actions.book().then(() => events.waitFor('stop'));
const stop = (app, runId) => app.runs.signal(runId, 'stop');

test.each([
  ['a termination', {}, (app, runId) => app.runs.terminate(runId)],
  ["the run's deadline", {}, (app) => app.advance(minute)],
  ['a lost race', { run: racing }, stop],
  ['a failure beside it', { run: failing }, stop],
  [
    'the cancel of a compensable dispatch',
    { run: dispatching, kind: dispatch },
    (app, runId) => app.runs.cancel(runId),
  ],
])('%s aborts the handler', async (_, options, act) => {
  const { app, start, aborted, finish } = await booking({ ...options, lease: '1 hour' });
  const { runId, signal } = await start({ deadline: '1 minute' });
  await act(app, runId);
  await aborted;
  expect(signal.reason.message).toBe('The run no longer needs this step.');
  finish(() => {});
  await expect.poll(() => app.count('outbox')).toBe(0);
});

serverTest.each(['cancel', 'terminate'])(
  'a %s in another process aborts it without a poll',
  async (repair) => {
    const { app, start, aborted } = await booking({ pollInterval: '1 hour' });
    const other = await app.open({}, { start: false });
    const { runId, signal } = await start();
    await app.listeners(1);
    await other.asSystem('acme').runs[repair](runId);
    await aborted;
    expect(signal.aborted).toBe(true);
  },
);

test('a plain dispatch, and a step with an undo in another process, are left to finish', async () => {
  const [signals, finish] = [{}, latch()];
  const hold = (name, { signal }) => {
    signals[name] = signal;
    return finish.opened;
  };
  const actions = {
    tell: dispatch(hold),
    book: call('far.work', { compensate: () => {} }),
    ask: call('far.work'),
  };
  const run = ({ actions }) => Promise.all(['tell', 'book', 'ask'].map((name) => actions[name](name)));
  const app = await startApp({
    services: [defineService('far', { work: {} })],
    destinations: { far: { deliver: (_target, name, delivery) => hold(name, delivery) } },
    workflows: [defineWorkflow({ id: 'flow', version: 1, actions, run })],
  });
  const { runId } = await app.runs.start('flow');
  await expect.poll(() => Object.keys(signals)).toHaveLength(3);
  await app.runs.cancel(runId);
  await expect.poll(() => signals.ask.aborted).toBe(true);
  expect([signals.tell.aborted, signals.book.aborted]).toEqual([false, false]);
  finish.open();
  expect((await failureOf(app.runs.result(runId))).code).toBe('run_canceled');
});
