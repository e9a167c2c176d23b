import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { serve } from '@hono/node-server';
import { chromium, type Page } from 'playwright-core';
import { createHandler } from '../../dist/http/index.js';
import { findProgram } from '../../test/support/programs.ts';
import { type Setup, scaled, tenant } from '../setup.ts';
import { median } from '../statistics.ts';
import { engineOn } from '../systems/batonflow.ts';

export interface DesignerReading {
  action: string;
  medianMs: number;
  slowestMs: number;
}

/** Conditions that skip ahead, approvals that share one end for a rejection, and pauses. */
function documentOf(length: number): object {
  const stages = [{ name: 'Manager', assignTo: { roles: ['manager'] } }];
  const stepAt = (index: number): object => {
    if (index % 5 === 1) return { type: 'approval', stages, onRejection: 'refused' };
    if (index % 5 !== 0 || index + 2 >= length) return { type: 'timer', duration: '1 day' };
    return { type: 'decision', cases: [{ when: `\${input.amount < ${index}}`, next: `step-${index + 2}` }] };
  };
  const steps = Array.from({ length }, (_, index) => ({ id: `step-${index}`, ...stepAt(index) }));
  const ends = ['done', 'refused'].map((id) => ({ id, type: 'complete' }));
  const input = { type: 'object', required: ['amount'], properties: { amount: { type: 'number' } } };
  return { id: 'long', version: 1, input, steps: [...steps, ...ends] };
}

/** From the first input event that `act` causes to the painted frame in which `selector` matches. */
async function timed(
  page: Page,
  event: string,
  selector: string,
  act: () => Promise<unknown>,
): Promise<number> {
  await page.evaluate(`window.painted = new Promise((resolve) => addEventListener('${event}', ({ timeStamp }) => {
    const look = () => document.querySelector(${JSON.stringify(selector)})
      ? setTimeout(() => resolve(performance.now() - timeStamp))
      : requestAnimationFrame(look);
    requestAnimationFrame(look);
  }, { once: true, capture: true })); undefined`);
  await act();
  return page.evaluate('window.painted');
}

/** Null without Chromium. */
export async function measure(setup: Setup, options: { steps: number }): Promise<DesignerReading[] | null> {
  const executablePath = findProgram([
    'chromium-headless-shell',
    'chromium',
    'chromium-browser',
    'google-chrome',
  ]);
  if (!executablePath) return null;
  const steps = Math.max(12, scaled(setup, options.steps));
  const engine = await engineOn(setup, {});
  await engine.asSystem(tenant).documents.publish(JSON.stringify(documentOf(steps - 2), null, 2));
  const handler = createHandler(engine, {
    authenticate: () => ({ tenant, userId: 'cora', rights: ['documents:publish'] }),
  });
  const server = serve({ fetch: (request) => handler(request), hostname: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  const browser = await chromium.launch({ executablePath });
  const times = new Map<string, number[]>();
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    const sample = async (
      action: string,
      count: number,
      take: (turn: number) => Promise<number>,
    ): Promise<void> => {
      const taken: number[] = [];
      for (let turn = 0; turn < count; turn++) taken.push(await take(turn));
      times.set(action, taken);
    };
    const card = (index: number): string => `[data-node="step:step-${index}"]`;

    await sample('Open, in a new page', 3, async () => {
      await page.goto('about:blank');
      await page.goto(
        `http://127.0.0.1:${(server.address() as AddressInfo).port}/#/definitions/workflows/long`,
      );
      const edit = page.getByRole('link', { name: 'Edit as a new version' });
      await edit.waitFor();
      return timed(page, 'click', `${card(0)}[aria-pressed]`, () => edit.click());
    });
    await sample('Select a step', 9, (turn) => {
      const selector = card(2 - (turn % 2));
      return timed(page, 'click', `${selector}[aria-pressed=true]`, () => page.click(selector));
    });
    await page.getByLabel('Name of the step').focus();
    await sample('Type a letter of its name', 20, (turn) =>
      timed(page, 'keydown', `${card(2)} [title*="${'x'.repeat(turn + 1)}"]`, () => page.keyboard.press('x')),
    );
    await sample('Insert a step', 5, async () => {
      await page.getByRole('button', { name: 'Add a step after Request' }).click();
      await page.evaluate(`document.querySelector('[data-node][aria-pressed=true]').dataset.before = ''`);
      const inserted = '[data-node][aria-pressed=true]:not([data-before])';
      return timed(page, 'click', inserted, () => page.getByRole('menuitem').first().click());
    });
    await page.mouse.move(500, 450);
    await sample('Pan by a turn of the wheel', 40, () =>
      timed(page, 'wheel', 'body', () => page.mouse.wheel(0, 300)),
    );
  } finally {
    await browser.close();
    server.close();
    await engine.close();
  }
  return [...times].map(([action, each]) => ({
    action,
    medianMs: median(each),
    slowestMs: Math.max(...each),
  }));
}
