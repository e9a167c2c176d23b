// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are templates of documents
import { defineService } from 'batonflow';
import { expect } from 'vitest';
import { day, hour } from '../../../../../test/support/app.ts';
import { expectAccessible, markup, panel, see } from '../../../../../test/support/browser.ts';
import { no, yes } from '../../../../../test/support/inbox.ts';
import { startSite, test } from '../../../../../test/support/site.ts';

const purchase = {
  id: 'purchase',
  version: 1,
  input: { type: 'object', required: ['amount'], properties: { amount: { type: 'number', title: 'Total' } } },
  steps: [
    { id: 'size', type: 'decision', cases: [{ when: '${input.amount < 100}', next: 'order' }] },
    {
      id: 'both',
      type: 'fork',
      label: 'Prepare',
      branches: {
        stock: [{ id: 'reserve', type: 'call', target: 'shop.order' }],
        cooling: [{ id: 'cool-off', type: 'timer', duration: '5 hours' }],
      },
    },
    {
      id: 'review',
      type: 'approval',
      label: `Review ${markup}`,
      stages: [
        { name: 'manager', assignTo: { users: ['ann'] } },
        { name: 'finance', assignTo: { users: ['max'] } },
      ],
      onRejection: 'refused',
    },
    { id: 'order', type: 'call', target: 'shop.order' },
    { id: 'ordered', type: 'complete' },
    { id: 'refused', type: 'complete' },
  ],
};

test('an operator follows a run on its diagram, and sees in its timeline where the time went', async () => {
  const shop = defineService('shop', { order: { handle() {}, openToTenants: true } });
  const site = await startSite({ services: [shop] });
  await site.sessionOf('cora').documents.publish(purchase);
  const runId = await site.started('purchase', { amount: 900 });
  const pass = (ms) => site.advance(ms).then(() => site.idle());
  const answer = async (userId, data) => {
    const { tasks } = site.sessionOf(userId);
    await tasks.complete((await tasks.list()).items[0].taskId, data);
    await site.idle();
  };
  await pass(5 * hour);
  await pass(day);
  await answer('ann', yes);
  await pass(day);

  const page = await site.visit('olga', `#/runs/${runId}`, { viewport: { width: 1440, height: 1500 } });
  const diagram = panel(page, 'Diagram');
  const card = (name) => diagram.getByRole('button', { name });
  const line = (hasText) => panel(page, 'Timeline').getByRole('listitem').filter({ hasText });
  await see(card(/Manager Approved Finance Waiting For 2 days .*In progress/), markup);
  await see(card(/^Cool off .* 5 hours Pause, Done/));
  await see(card(/^Order .*Not reached/));
  await see(diagram, 'Total is less than 100');
  await see(line('Stages: manager and finance'), 'Waiting');
  await see(panel(page, 'Timeline'), /With people 2 days.*Timers and events 5 hours/);
  await expectAccessible(page);

  // The wheel is the page's until the diagram is entered, and the keyboard has one stop in it.
  const viewport = () => diagram.locator('.react-flow__viewport').getAttribute('style');
  const before = await viewport();
  const wheel = () =>
    card(/^Review/).evaluate((element) =>
      element.dispatchEvent(new WheelEvent('wheel', { deltaY: -40, bubbles: true, cancelable: true })),
    );
  expect([await wheel(), await viewport()]).toEqual([true, before]);
  await diagram.locator('[data-node][tabindex="0"]').focus();
  expect(await wheel()).toBe(false);
  const focused = () => diagram.locator(':focus').innerText();
  for (const [key, name] of [
    ['ArrowDown', /^Order\n/],
    ['Home', /^Request\n/],
    ['ArrowDown', /^Size\n/],
    ['ArrowDown', /^Prepare\n/],
    ['ArrowDown', /^Reserve\n/],
    ['End', /^Refused\n/],
    ['ArrowUp', /^Review/],
  ]) {
    await page.keyboard.press(key);
    await expect.poll(focused).toMatch(name);
  }

  await answer('max', { ...no, reason: 'Too much' });
  await see(card(/Manager Approved Finance Rejected 2 days .*Done/));
  await see(card(/^Refused .*Done/));
  await see(diagram.locator('[data-look="taken"]'), 'Rejected');
  await see(diagram.locator('[data-look="plain"]'), 'Approved');
  await see(line('Stages: manager and finance'), 'Rejected');
  await see(line('manager: '), 'Approved');
  await see(line('finance: '), 'Rejected');
  const [first, second] = await Promise.all(
    ['manager: ', 'finance: '].map((name) => line(name).locator('[data-time=people]').boundingBox()),
  );
  expect(second.width).toBeCloseTo(first.width, 0);
  expect(second.x - first.x).toBeGreaterThan(first.width * 0.9);
});
