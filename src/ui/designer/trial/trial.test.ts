// biome-ignore-all lint/suspicious/noTemplateCurlyInString: documents hold expressions
import { defineService } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { expectAccessible, panel, press, see } from '../../../../test/support/browser.ts';
import { showView } from '../../../../test/support/designer.ts';
import { startSite, test } from '../../../../test/support/site.ts';

const purchase = (limit) => ({
  id: 'purchase',
  version: 1,
  title: 'Purchase',
  inputForm: {
    jsonSchema: {
      type: 'object',
      required: ['item', 'amount'],
      properties: {
        item: { type: 'string', title: 'Item' },
        amount: { type: 'number', title: 'Amount' },
        quote: { type: 'string', title: 'Quote' },
      },
    },
    uiSchema: { item: { 'ui:lookup': 'items' }, quote: { 'ui:widget': 'file' } },
  },
  steps: [
    {
      id: 'approve',
      type: 'approval',
      contextData: '${input}',
      onRejection: 'rejected',
      stages: [
        {
          name: 'Manager',
          assignTo: { roles: ['manager'] },
          escalate: { after: '1 day', to: { users: ['sam'] } },
        },
        {
          name: 'Second opinion',
          when: `\${contextData.amount > ${limit}}`,
          assignTo: { roles: ['manager'] },
        },
      ],
    },
    {
      id: 'order',
      label: 'Place the order',
      type: 'call',
      target: 'shop.order',
      payload: { item: '${input.item}' },
    },
    { id: 'delivery', type: 'wait', signal: 'delivered' },
    { id: 'done', type: 'complete', result: { orderNumber: '${steps.order.number}' } },
    { id: 'rejected', type: 'complete' },
  ],
  signals: { delivered: true },
});

test('an administrator plays a request to its end, takes a move back, and tries it again after an edit', async () => {
  const items = [{ value: 'desk', label: 'Standing desk' }];
  const order = {
    openToTenants: true,
    result: z.object({ number: z.string() }),
    handle: () => ({ number: 'real' }),
  };
  const site = await startSite({
    services: [defineService('shop', { order })],
    lookups: { items: { openToTenants: true, search: () => ({ items }), find: () => items } },
  });
  const page = await site.visit('cora', '#/definitions/publish/workflow', {
    viewport: { width: 1440, height: 900 },
  });
  const editor = await showView(page, 'Text');
  await editor.fill(JSON.stringify(purchase(500)));
  await press(page, 'Try it');
  const trial = page.getByRole('dialog', { name: 'Try it' });
  const log = panel(trial, 'What has happened');
  await see(trial, 'Nothing here is real');

  await trial.getByLabel('Who sends the request?').fill('Erin');
  await page.getByRole('option', { name: 'Erin Hale' }).click();
  await trial.getByLabel('Item').click();
  await page.getByRole('option', { name: 'Standing desk' }).click();
  await trial.getByLabel('Amount').fill('900');
  await trial
    .locator('input[type=file]')
    .setInputFiles({ name: 'quote.pdf', mimeType: 'application/pdf', buffer: Buffer.alloc(150_000) });
  await see(trial, '150 kB');
  await press(trial, 'Send request');

  const manager = panel(trial, 'Manager');
  await see(manager, 'Standing desk');
  await see(manager, 'quote.pdf');
  await see(log, 'Ann Okafor and Max Berg would be notified.');
  await press(trial, '+1 day');
  await see(log, '“Manager” was escalated to Sam Ito.');
  await press(manager, 'Answer as Max Berg');
  await see(manager.getByRole('button', { name: 'Answer as Max Berg', pressed: true }));
  await expectAccessible(page);
  await press(manager, 'Approve');
  const second = panel(trial, 'Second opinion');
  await see(second, 'Max Berg is excluded, or has decided another stage.');
  await press(second, 'Approve');

  const call = panel(trial, 'Place the order');
  await call.getByText('Pretend that it fails').click();
  await press(call, 'It is down');
  await see(trial, 'The request would be held up at “Place the order”');
  await press(trial, 'Step back');
  await expect.poll(() => call.getByLabel('Number').inputValue()).toBe('example');
  await call.getByLabel('Number').fill('PO-7');
  await press(call, 'Pretend that it succeeds');
  await press(trial, 'Pretend that “Delivered” arrives');
  await see(panel(trial, 'Result'), 'PO-7');
  await see(log, 'Erin Hale would be told the outcome: Approved.');

  await press(trial, 'Close');
  await see(page.getByRole('button', { name: 'Try it' }).and(page.locator(':focus')));
  await editor.fill(JSON.stringify(purchase(1000)));
  await press(page, 'Try it');
  await expect.poll(() => trial.getByLabel('Amount').inputValue()).toBe('900');
  await press(trial, 'Send request');
  await see(log, 'Erin Hale sent the request.');
  await see(log, '“Second opinion” was skipped');
  await see(manager, 'quote.pdf');
  expect([await site.count('runs'), await site.count('task_attachments')]).toEqual([0, 0]);
});
