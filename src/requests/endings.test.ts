import { call, defineService, defineWorkflow, directoryOf, PermanentError } from 'batonflow';
import { createTestEngine } from 'batonflow/testing';
import { expect, onTestFinished } from 'vitest';
import { pureTest, serverTest } from '../../test/support/app.ts';
import { device, vapidKeys } from '../../test/support/channels.ts';
import { startOffice } from '../../test/support/collaboration.ts';

const shop = defineService('shop', {
  place: {
    handle({ item }, { attempt }) {
      if (item === 'Unicorn') throw attempt < 9 ? new Error('Busy') : new PermanentError('Sold out');
    },
  },
});

const order = defineWorkflow({
  id: 'order',
  version: 1,
  runTitle: ({ item }) => item,
  actions: { place: call(shop.place) },
  async run({ actions, input }) {
    const stages = [
      {
        name: 'Boss',
        when: `\${contextData.amount > 5}`,
        assignTo: { users: ['max'] },
        showToRequester: true,
      },
    ];
    const { outcome } = await actions.requestApproval({ stages, title: input.item, contextData: input });
    if (outcome === 'approved') await actions.place(input);
  },
});

pureTest(
  'a requester is mailed and pushed what concerns them, and never "approved" for a run that fails',
  async () => {
    const engine = await createTestEngine({
      workflows: [order],
      services: [shop],
      directory: directoryOf(
        ['Erin', 'Max', 'Olga'].map((name) => {
          const userId = name.toLowerCase();
          return { tenant: 'acme', userId, name: `${name} Smith`, email: `${userId}@acme.test` };
        }),
      ),
      notifications: {
        inboxUrl: 'https://tasks.acme.test/',
        email: { smtp: 'smtp://127.0.0.1:1', from: 'tasks@acme.test' },
        push: vapidKeys(),
        webhook: true,
      },
      events: { all: { handle() {}, payloads: true } },
    });
    onTestFinished(() => engine.close());
    const [erin, max, olga] = ['erin', 'max', 'olga'].map((userId) => engine.as({ tenant: 'acme', userId }));
    await erin.notifications.addPushSubscription(device('https://push.acme.test/erin').subscription);
    await erin.notifications.setWebhook({ url: 'https://chat.acme.test/erin' });
    const send = async (item, amount = 10) => (await erin.runs.start('order', { item, amount })).runId;
    const taskOfMax = async () => (await max.tasks.list()).items[0].taskId;
    const mailsTo = (userId) => engine.messages({ channel: 'email', userId });
    let known = 0;
    async function newMails(time = '1 minute') {
      await engine.advance(time);
      const mails = mailsTo('erin').slice(known);
      known += mails.length;
      return mails;
    }

    const pen = await send('Pen', 1);
    expect(await newMails()).toMatchObject([
      {
        subject: 'Approved: Pen',
        text: expect.stringContaining(`https://tasks.acme.test/#/requests/${pen}`),
      },
    ]);

    await send('Unicorn');
    const taskId = await taskOfMax();
    await max.tasks.sendBack(taskId, { reason: 'What <b>for</b>?' });
    const [question] = await newMails();
    expect(question.subject).toBe('Your reply is needed: Unicorn');
    expect(question.text).toContain('By Max Smith · What <b>for</b>?');
    expect(question.html).not.toContain('<b>');
    await erin.tasks.reply(taskId, { text: 'Riding' });
    await max.tasks.comment(taskId, 'I see');
    expect(await newMails()).toMatchObject([{ subject: 'New comment: Unicorn' }]);
    expect(mailsTo('max').at(-1).subject).toBe('The requester has replied: Unicorn');
    await max.tasks.complete(taskId, { approved: true });
    expect(await newMails('2 hours')).toMatchObject([
      {
        subject: 'Could not be completed: Unicorn',
        text: expect.stringContaining('It was approved, but a later step'),
      },
    ]);

    await olga.runs.cancel(await send('Desk'), { reason: 'Budget freeze' });
    expect(await newMails()).toMatchObject([
      { subject: 'Canceled: Desk', text: expect.stringContaining('By Olga Smith · Budget freeze') },
    ]);
    expect(engine.messages({ channel: 'webhook' }).at(-1)).toMatchObject({
      tasks: [],
      requests: [{ kind: 'cancellation', title: 'Desk', causedBy: 'olga', reason: 'Budget freeze' }],
    });
    await erin.runs.withdraw(await send('Sofa'));
    expect(await newMails()).toEqual([]);

    await erin.notifications.setPreferences({ outcome: { email: false } });
    await send('Ink', 1);
    await send('Clip', 1);
    expect(await newMails()).toEqual([]);
    expect(engine.messages({ channel: 'push', userId: 'erin' }).at(-1)).toMatchObject({
      title: 'News of 2 of your requests',
      body: 'Clip\nInk',
    });
    expect(engine.events('all').filter(({ type }) => /sent_back|replied/.test(type))).toMatchObject([
      { type: 'batonflow.task.sent_back', data: { payload: { reason: 'What <b>for</b>?' } } },
      { type: 'batonflow.task.replied', data: { actor: { userId: 'erin' }, payload: { text: 'Riding' } } },
    ]);
  },
);

serverTest(
  'the live stream of someone who follows no tasks has the news of their requests alone',
  async () => {
    const { app, ask, max } = await startOffice();
    const taskId = await ask();
    await ask({ assignTo: { users: ['erin'] }, excludeRequester: false });
    const stream = app.as('erin').changes({ tasks: false })[Symbol.asyncIterator]();
    onTestFinished(() => void stream.return());
    expect((await stream.next()).value).toEqual({ reload: true, unread: [] });
    await max.tasks.sendBack(taskId, { reason: 'Why?' });
    expect((await stream.next()).value).toMatchObject({
      runs: true,
      unread: [{ kind: 'sent_back', taskId }],
    });
  },
);
