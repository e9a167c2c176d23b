import { expect } from 'vitest';
import { press, see } from '../../../../test/support/browser.ts';
import { startSite, test } from '../../../../test/support/site.ts';

const text = `id: training
version: 1
title: Training
steps:
  - id: approve
    label: Approve the training request
    type: approval
    title: Training
    onRejection: rejected
    stages:
      - { name: Head of the department, assignTo: { requesterManager: true, roles: [manager] } }
  - { id: done, type: complete, result: Fine }
  - { id: rejected, type: complete }
`;

test('at 800 px a trial shows the whole width of its diagram, with whole names', async () => {
  const site = await startSite({ people: { cora: { name: 'Cora Diaz', rights: ['documents:publish'] } } });
  await site.sessionOf('cora').documents.publish(text);
  const page = await site.visit('cora', '#/definitions/workflows/training', {
    viewport: { width: 800, height: 900 },
  });
  await page.getByRole('link', { name: 'Edit as a new version' }).click();
  await press(page, 'Try it');
  const canvas = page.getByRole('dialog', { name: 'Try it' }).locator('.react-flow');
  await see(canvas, 'Head of the department');
  const cutOff = () =>
    canvas.evaluate((frame) => {
      const { left, right } = frame.getBoundingClientRect();
      return [...frame.querySelectorAll('[data-node]')]
        .filter(
          (card) => card.getBoundingClientRect().left < left || card.getBoundingClientRect().right > right,
        )
        .map((card) => card.textContent);
    });
  await expect.poll(cutOff).toEqual([]);
  const fits = (element) =>
    element.scrollWidth <= element.clientWidth && element.scrollHeight < element.clientHeight + 9;
  for (const name of ['Approve the training request', 'Head of the department'])
    expect(await canvas.getByText(name, { exact: true }).evaluate(fits), name).toBe(true);
  // The only link is the library's credit.
  expect(await canvas.locator('a').allTextContents()).toEqual(['React Flow']);
});
