import { chromium, type Page } from 'playwright-core';
import { type Setup, scaled, tenant } from '../setup.ts';
import { median } from '../statistics.ts';
import { engineOn } from '../systems/batonflow.ts';
import { longProcess } from './long-process.ts';
import { findChromium, openSite } from './site.ts';

export interface DesignerReading {
  action: string;
  medianMs: number;
  slowestMs: number;
}

const requestFields = 100;
/** As a quick typist. */
const keyPauseMs = 150;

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
  const executablePath = findChromium();
  if (!executablePath) return null;
  const steps = 10 * scaled(setup, options.steps / 10);
  const engine = await engineOn(setup, {});
  await engine.asSystem(tenant).documents.publish(longProcess(steps, requestFields));
  const site = await openSite(engine, () => ({ tenant, userId: 'cora', rights: ['documents:publish'] }));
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
      await page.goto(`${site.url}#/definitions/workflows/long`);
      const edit = page.getByRole('link', { name: 'Edit as a new version' });
      await edit.waitFor();
      return timed(page, 'click', `${card(0)}[aria-pressed]`, () => edit.click());
    });
    await sample('Select a step', 9, (turn) => {
      // Late tasks have the most earlier values to offer. They are out of sight, so the keyboard brings them in.
      const selector = card(steps - 10 + 4 * (turn % 2));
      return timed(page, 'keydown', `${selector}[aria-pressed=true]`, () => page.press(selector, 'Enter'));
    });
    const type = async (action: string, label: string): Promise<void> => {
      await page.getByLabel(label, { exact: true }).focus();
      await sample(action, 20, async () => {
        await page.waitForTimeout(keyPauseMs);
        return timed(page, 'keydown', 'body', () => page.keyboard.press('x'));
      });
    };
    const show = (view: string): Promise<void> =>
      page.getByRole('radiogroup').getByText(view, { exact: true }).click();
    await type('Type a letter of its name', 'Name of the step');
    await show('Side by side');
    await page.locator('.cm-content').waitFor();
    await type('The same, beside the text', 'Name of the step');
    await show('Design');
    await sample('Insert a step', 5, async () => {
      await page.press(card(0), 'a');
      await page.evaluate(`document.querySelector('[data-node][aria-pressed=true]').dataset.before = ''`);
      const inserted = '[data-node][aria-pressed=true]:not([data-before])';
      const ms = await timed(page, 'click', inserted, () => page.getByRole('menuitem').first().click());
      // The new step's name takes the focus a moment later, and would get the next key.
      await page.locator('input:focus').waitFor();
      return ms;
    });
    await sample('Undo that', 5, () =>
      timed(page, 'click', 'body', () => page.getByRole('button', { name: 'Undo', exact: true }).click()),
    );
    await page.mouse.move(500, 450);
    await sample('Pan by a turn of the wheel', 40, () =>
      timed(page, 'wheel', 'body', () => page.mouse.wheel(0, 300)),
    );
    await page.press('[data-node="start:"]', 'Enter');
    await page.getByRole('button', { name: 'Edit the form' }).click();
    await page.getByRole('region', { name: 'Fields' }).getByRole('button', { name: 'Field 50' }).click();
    await type(`Type a letter in a form of ${requestFields} fields`, 'Label');
  } finally {
    await browser.close();
    site.close();
    await engine.close();
  }
  return [...times].map(([action, each]) => ({
    action,
    medianMs: median(each),
    slowestMs: Math.max(...each),
  }));
}
