// biome-ignore-all lint/suspicious/noTemplateCurlyInString: documents hold expressions
import { defineService, directoryOf } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { day, failureOf, hour, serverTest, startApp, startTime } from '../../test/support/app.ts';

const staff = {
  erin: { manager: 'max', roles: ['finance'] },
  max: {},
  fay: { roles: ['finance', 'hr'], attributes: { limit: 5000 } },
  fred: { roles: ['finance'], attributes: { limit: 100 } },
  flo: { roles: ['finance'], attributes: { limit: 5000 } },
  sam: { attributes: { limit: 5000 } },
};
const directory = directoryOf(
  Object.entries(staff).map(([userId, rest]) => ({ tenant: 'acme', userId, ...rest })),
);

const purchase = {
  id: 'purchase',
  version: 1,
  startableBy: { roles: ['finance'] },
  inputForm: {
    jsonSchema: {
      type: 'object',
      required: ['amount'],
      properties: {
        amount: { type: 'number', title: 'Amount' },
        item: { type: 'string' },
        account: { type: 'string' },
      },
    },
    uiSchema: { item: { 'ui:lookup': 'items' }, account: { 'ui:visibleTo': ['finance'] } },
  },
  steps: [
    {
      id: 'approve',
      type: 'approval',
      contextData: '${input}',
      onRejection: 'no',
      stages: [
        { name: 'Manager', assignTo: { requesterManager: true }, dueDate: '1 business day' },
        { name: 'Board', when: '${contextData.amount > 9000}', assignTo: { users: ['sam'] } },
        {
          name: 'Finance',
          assignTo: { roles: ['finance'] },
          eligibleIf: '${(person.attributes.limit ?? 0) >= contextData.amount}',
        },
      ],
    },
    { id: 'order', type: 'call', target: 'shop.order', payload: { amount: '${input.amount}' } },
    { id: 'file', type: 'task', taskType: 'filing', key: 'weekly', assignTo: { users: ['sam'] } },
    { id: 'done', type: 'complete', result: ['${steps.order.number}', '${steps.file.payload.shelf}'] },
    { id: 'no', type: 'complete' },
  ],
};
const only = (...steps) => ({ id: 'small', version: 1, steps });
const yes = (task, userId) => ({ type: 'answer', task, userId, formData: { approved: true } });

serverTest(
  'a trial goes from a request to its end, says who can answer and why, and leaves no trace',
  async () => {
    const [ran, askedBy] = [[], new Set()];
    const items = ({ actor }) => askedBy.add(actor.userId) && [{ value: 'desk', label: 'A desk' }];
    const order = {
      openToTenants: true,
      payload: z.object({ amount: z.number().max(2000) }),
      result: z.object({ number: z.string() }),
      handle: () => ran.push('handler'),
    };
    const app = await startApp({
      directory,
      services: [defineService('shop', { order, secret: { handle: () => ran.push('secret') } })],
      lookups: {
        items: { openToTenants: true, search: (call) => ({ items: items(call) }), find: items },
        shelves: { search: () => ran.push('look-up'), find: () => ran.push('look-up') },
      },
      forms: [
        {
          name: 'filing',
          jsonSchema: { type: 'object', properties: { shelf: { type: 'string' } } },
          uiSchema: { shelf: { 'ui:lookup': 'shelves' } },
        },
      ],
      taskDefinitions: [{ taskType: 'filing', name: 'Filing', form: 'filing' }],
      taskHooks: { filing: { openToTenants: true, onAnswer: () => void ran.push('hook') } },
    });
    await app.as('flo').people.setAbsence({ substitute: 'sam', from: '2 hours', until: '2 days' });
    // The version is taken, which is for publishing to settle.
    await app.as('cora').documents.publish({ ...only({ id: 'end', type: 'complete' }), id: 'purchase' });
    await app.idle();
    const before = await app.dump();
    const { documents } = app.as('cora');
    const input = { amount: 900, item: 'desk', account: 'DE12' };
    const after = (moves, more = {}, document = purchase) =>
      documents.try(document, { requester: 'erin', input, moves, ...more });
    const refusalOf = (...given) => failureOf(after(...given));

    const unsent = await documents.try(purchase, { requester: 'max' });
    expect(unsent).toMatchObject({
      status: null,
      startAt: new Date(startTime),
      request: { mayStart: false },
    });
    expect(Object.keys(unsent.request.form.jsonSchema.properties)).toEqual(['amount', 'item']);

    const sent = await after([]);
    expect(sent).toMatchObject({
      status: 'waiting',
      request: { mayStart: true },
      progress: { visited: ['approve'], current: ['approve'] },
      tasks: [{ number: 1, step: 'approve', able: [{ userId: 'max' }], dueAt: new Date(startTime + day) }],
      nextAt: new Date(startTime + 18 * hour),
    });
    expect(sent.view.contextData).toEqual({ amount: 900, item: 'desk' });
    expect(sent.view.contextLabels).toEqual({ item: 'A desk' });
    expect(sent.events).toContainEqual(expect.objectContaining({ kind: 'stage_skipped', subject: 'Board' }));

    const moves = [{ type: 'clock', to: new Date(startTime + 3 * hour) }, yes(1, 'max')];
    const second = await after(moves, { viewAs: { task: 2, userId: 'sam' } });
    expect(second.tasks[0]).toMatchObject({
      able: [
        { userId: 'fay', actingFor: null },
        { userId: 'sam', actingFor: 'flo' },
      ],
      unable: [
        { userId: 'erin', why: 'requester' },
        { userId: 'fred', why: 'not_eligible' },
      ],
    });
    expect(second.stages.map(({ status }) => status)).toEqual(['approved', 'skipped', 'open']);
    expect(second.view.contextData).not.toHaveProperty('account');
    expect((await after(moves)).view).toMatchObject({ userId: 'fay', contextData: input });
    expect(await refusalOf([...moves, yes(2, 'fred')])).toMatchObject({ code: 'not_eligible' });
    expect(await refusalOf([...moves, { ...yes(2, 'fay'), formData: { approved: false } }])).toMatchObject({
      code: 'invalid_form_data',
      issues: [{ path: 'reason' }],
    });

    moves.push(yes(2, 'sam'));
    const [call] = (await after(moves)).calls;
    expect(call).toMatchObject({
      step: 'order',
      payload: { amount: 900 },
      resultSchema: { required: ['number'] },
    });
    const settled = (move) => [...moves, { call: call.number, ...move }];
    expect(await refusalOf(settled({ type: 'result', result: {} }))).toMatchObject({
      code: 'invalid_payload',
    });
    expect(await after(settled({ type: 'failure', message: 'Down', isOutage: true }))).toMatchObject({
      status: 'needs_attention',
      isOver: true,
      problem: { stalls: true, step: 'order', message: 'Down' },
      progress: { visited: ['approve', 'order'], failed: 'order', exits: { approve: ['next'] } },
    });
    expect(await after(moves, { input: { amount: 3000 } })).toMatchObject({
      status: 'failed',
      problem: { stalls: false, step: 'order', code: 'invalid_payload' },
    });

    const ordered = settled({ type: 'result', result: { number: 'PO-1' } });
    expect((await after(ordered)).view.form.uiSchema.shelf).toEqual({});
    const ended = [...ordered, { type: 'answer', task: 3, userId: 'sam', formData: { shelf: 'B' } }];
    expect(await after(ended)).toMatchObject({ status: 'approved', isOver: true, result: ['PO-1', 'B'] });

    // A policy that cannot be applied stalls at its step.
    const stages = [{ name: 'Big', when: '${contextData.total > 1}', assignTo: { users: ['sam'] } }];
    const unappliable = only({ ...purchase.steps[0], stages }, purchase.steps.at(-1));
    expect((await after([], {}, unappliable)).problem).toMatchObject({
      stalls: true,
      step: 'approve',
      code: 'invalid_policy',
    });

    const clock = (ms) => ({ type: 'clock', to: new Date(startTime + ms) });
    const refusals = [
      [[[], { input: { amount: 1, item: 'yacht' } }], 'invalid_input', 'item: is not one of the choices'],
      [[[], { requester: 'nobody' }], 'invalid_argument', 'requester: is not in the directory'],
      [
        [[yes(7, 'max'), yes(1, 'max')]],
        'invalid_argument',
        'Move 1 cannot be made. The trial has no task 7',
      ],
      [[[clock(-1)]], 'invalid_argument', 'The clock cannot go back'],
      [[[...ended, clock(day)]], 'run_ended', 'The trial is over'],
      [[Array(201).fill(clock(0))], 'invalid_argument', 'moves'],
      [
        [[], {}, only({ id: 'peek', type: 'call', target: 'shop.secret' })],
        'invalid_document',
        'shop.secret',
      ],
    ];
    for (const [given, code, text] of refusals)
      expect(await refusalOf(...given)).toMatchObject({ code, message: expect.stringContaining(text) });

    await app.idle();
    expect(await app.dump()).toEqual(before);
    expect(ran).toEqual([]);
    expect([...askedBy]).toEqual(['cora']);
  },
);

serverTest('without a directory, the holders of a role are made up, and each has one vote', async () => {
  const { documents } = (await startApp()).as('cora');
  const stages = [{ name: 'Finance', assignTo: { roles: ['finance'] }, quorum: 2 }];
  const document = only(
    { id: 'ask', type: 'approval', stages, onRejection: 'no' },
    { id: 'no', type: 'complete' },
  );
  const after = (...moves) => documents.try(document, { requester: 'erin', input: {}, moves });
  expect((await after(yes(1, 'trial:1'))).tasks).toMatchObject([
    { approvals: 1, able: [{ userId: 'trial:2' }] },
  ]);
  expect(await failureOf(after(yes(1, 'trial:1'), yes(1, 'trial:1')))).toMatchObject({
    code: 'task_already_answered',
  });
  expect(await after(yes(1, 'trial:1'), yes(1, 'trial:2'))).toMatchObject({ status: 'approved' });
});

serverTest('a trial that would never end is refused', async () => {
  const { documents } = (await startApp()).as('cora');
  const ticking = only({ id: 'tick', type: 'timer', duration: '1 second', next: 'tick' });
  const moves = [{ type: 'clock', to: new Date(startTime + day) }];
  const { message } = await failureOf(documents.try(ticking, { requester: 'erin', input: {}, moves }));
  expect(message).toContain('A trial holds up to 2000 events');
});
