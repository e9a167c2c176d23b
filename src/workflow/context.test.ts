import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { day, failureOf, hour, startApp, startTime, test } from '../../test/support/app.ts';

const flow = (run, more = {}) =>
  defineWorkflow({ id: 'flow', version: 1, signals: { go: true }, run, ...more });

test('a run shows its input, data, state and what it waits for', async () => {
  const input = z.object({ item: z.string(), tags: z.array(z.string()).default([]) });
  const app = await startApp({
    workflows: [
      flow(
        async (context) => {
          context.data.set(
            'total',
            `${context.data.get('item')} for ${context.startedBy.userId} at ${context.tenant}`,
          );
          context.data.get('tags').push('urgent');
          context.setState('waiting');
          await context.events.waitFor('go', { timeout: '2 days' });
          return [context.input, context.runId];
        },
        { input, runTitle: ({ item }) => `A ${item}` },
      ),
    ],
  });
  const runId = await app.started('flow', { item: 'desk' });

  expect(await app.runs.get(runId)).toMatchObject({
    status: 'running',
    title: 'A desk',
    state: 'waiting',
    input: { item: 'desk', tags: [] },
    data: { item: 'desk', tags: ['urgent'], total: 'desk for erin at acme' },
    waitingFor: [{ kind: 'event', names: ['go'], until: new Date(startTime + 2 * day) }],
    startedBy: { kind: 'user', userId: 'erin' },
    createdAt: new Date(startTime),
  });
  await app.runs.signal(runId, 'go');
  expect(await app.runs.result(runId)).toEqual([{ item: 'desk', tags: [] }, runId]);
  expect(await app.runs.get(runId)).toMatchObject({
    state: 'waiting',
    data: { total: 'desk for erin at acme' },
    waitingFor: [],
  });
});

test('now, random and uuid repeat on replay, and differ between runs', async () => {
  const seen = [];
  const app = await startApp({
    workflows: [
      flow(async (context) => {
        seen.push([context.now(), context.random(), context.random(), context.uuid()]);
        await context.events.waitFor('go');
        return context.now();
      }),
    ],
  });
  const runId = await app.started('flow');
  await app.started('flow');
  await app.restart();
  await app.advance(hour);
  await app.runs.signal(runId, 'go');

  expect(await app.runs.result(runId)).toEqual(new Date(startTime + hour));
  const [first, other, replayed] = seen;
  expect(replayed).toEqual(first);
  expect(first).toEqual([
    new Date(startTime),
    expect.any(Number),
    expect.any(Number),
    z.uuidv4().parse(first[3]),
  ]);
  expect(new Set([first[1], first[2], other[1]].filter((value) => value >= 0 && value < 1)).size).toBe(3);
  expect(other[3]).not.toBe(first[3]);
});

test('the logger writes each line once, with its run, and nothing for a transition that stalls', async () => {
  const app = await startApp({
    workflows: [
      flow(async ({ logger, events }) => {
        logger.info('before', { step: 1 });
        const { payload } = await events.waitFor('go');
        logger.warn('after');
        return payload.value;
      }),
    ],
  });
  const [good, bad] = [await app.started('flow'), await app.started('flow')];
  await app.restart();
  await app.runs.signal(good, 'go', { value: 1 });
  await app.runs.signal(bad, 'go', null);
  await app.idle();

  const linesOf = (runId) => app.logs.filter((line) => line.runId === runId).map(({ message }) => message);
  await expect
    .poll(() => [linesOf(good), linesOf(bad)])
    .toEqual([
      ['before', 'after'],
      ['before', 'A run stalled'],
    ]);
  expect(app.logs[0]).toEqual({
    level: 'info',
    message: 'before',
    step: 1,
    tenant: 'acme',
    runId: good,
    workflow: 'flow',
  });
});

test('a sleep ends at its time and not before, however long it is', async () => {
  const app = await startApp({ workflows: [flow(async ({ sleep, input }) => sleep(input))] });
  const byDuration = await app.started('flow', '400 days');
  const byInstant = await app.started('flow', new Date(startTime + 400 * day));
  const statuses = () =>
    Promise.all([byDuration, byInstant].map(async (runId) => (await app.runs.get(runId)).status));

  await app.advance(400 * day - 1);
  await app.idle();
  expect(await statuses()).toEqual(['running', 'running']);
  await app.advance(1);
  await app.idle();
  expect(await statuses()).toEqual(['completed', 'completed']);
});

test('durations and instants are read as people type them, or refused with the cause', async () => {
  const app = await startApp({ workflows: [flow(async ({ sleep, input }) => sleep(input))] });
  const spellings = {
    [2 * day]: ['2 days', '2d', ' 2 DAYS\r\n', '2\u00a0days', 'P2D', 'p2d', 'PT48H', '48 hrs', 2 * day],
    [1.5 * hour]: ['90m', '1h 30m', '1h30m', '1.5 hours', '1 hour, 30 minutes', '1 hour and 30 minutes'],
    [3 * hour]: ['2030-01-07T12:00:00Z', '2030-01-07 13:00+01:00', '2030-01-07t12:00z'],
  };
  for (const [ms, texts] of Object.entries(spellings)) {
    for (const text of texts) {
      const { waitingFor } = await app.runs.get(await app.started('flow', text));
      expect(waitingFor[0]?.until, String(text)).toEqual(new Date(startTime + Number(ms)));
    }
  }

  const refused = [
    ['5', /not a duration/],
    ['1 month', /months and years vary/],
    ['P1M', /months and years vary/],
    ['1,5 hours', /not a duration/],
    ['2 dayz', /not a duration/],
    ['', /not a duration/],
    [undefined, /not a duration/],
    [-1, /from 0 to 100 years/],
    ['99999 weeks', /from 0 to 100 years/],
    ['2030-02-30T10:00:00Z', /not a date that exists/],
    ['2030-02-01', /depends on a time zone/],
    ['2030-02-01T10:00', /depends on a time zone/],
  ];
  for (const [text, reason] of refused) {
    const { cause } = await failureOf(app.resultOf('flow', text));
    expect(cause, String(text)).toMatchObject({
      code: 'invalid_duration',
      message: expect.stringMatching(reason),
    });
  }
});

test('a function that needs nothing but an id and a version hands work to a manager', async () => {
  async function review(context) {
    const { taskId } = await context.actions.createHumanTask({
      taskType: 'approval',
      title: 'Check the refund',
      description: 'A customer wants their money back',
      priority: 'high',
      dueDate: '2 days',
      assignTo: { roles: ['manager'], users: [] },
      contextData: { amount: context.data.get('amount'), customerId: context.data.get('customerId') },
    });
    context.data.set('reviewTask', taskId);
    const { payload } = await context.events.waitFor(`Task:${taskId}:Complete`);
    context.setState(payload.approved ? 'approved' : 'rejected');
    context.data.set('why', payload.comments);
  }
  const app = await startApp({
    workflows: [defineWorkflow({ id: 'review', version: 1, run: review })],
    forms: [{ name: 'approval', jsonSchema: { type: 'object' } }],
    taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
  });
  const runId = await app.started('review', { amount: 40 });
  const { tasks } = app.as('ann', ['manager']);
  const [{ taskId }] = (await tasks.list({ runId })).items;
  expect((await tasks.get(taskId)).contextData).toEqual({ amount: 40 });
  await tasks.complete(taskId, { approved: false, comments: 'Too late' });

  expect(await app.runs.result(runId)).toBeUndefined();
  expect(await app.runs.get(runId)).toMatchObject({
    state: 'rejected',
    data: { amount: 40, reviewTask: taskId, why: 'Too late' },
  });
});
