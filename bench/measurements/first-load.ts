import assert from 'node:assert/strict';
import { type Browser, chromium } from 'playwright-core';
import { type Setup, scaled, tenant } from '../setup.ts';
import { median } from '../statistics.ts';
import { answerWith, expensesOn, startTask } from './expenses.ts';
import { inTurn, rounds } from './rounds.ts';
import { findChromium, openSite } from './site.ts';

export interface Moment {
  /** Since the navigation began. */
  ms: number;
  /** Received by then, as they were sent: compressed, and with their headers. */
  bytes: number;
  requests: number;
}

export interface FirstLoad {
  listed: Moment;
  answerable: Moment;
}

/** Lighthouse's phone on slow 4G. Throughputs are in bytes a second. */
const network = {
  offline: false,
  latency: 150,
  downloadThroughput: 1_600_000 / 8,
  uploadThroughput: 750_000 / 8,
};
const cpuSlowdown = 4;
const phone = {
  viewport: { width: 412, height: 823 },
  deviceScaleFactor: 1.75,
  isMobile: true,
  hasTouch: true,
};

/** Runs in the page, so that no time is lost between its painting the task's row and the tap on it. */
function visitScript(taskId: string): string {
  return `window.visit = (async () => {
    const painted = (find) => new Promise((resolve) => {
      const look = () => find() ? setTimeout(resolve) : requestAnimationFrame(look);
      requestAnimationFrame(look);
    });
    const moment = () => {
      const received = ['navigation', 'resource'].flatMap((type) => performance.getEntriesByType(type));
      const bytes = received.reduce((sum, { transferSize }) => sum + transferSize, 0);
      return { ms: performance.now(), bytes, requests: received.length };
    };
    const has = (selector, text) => [...document.querySelectorAll(selector)].some((each) => each.textContent.trim().startsWith(text));
    const row = () => document.querySelector('a[href*="${taskId}"]');
    await painted(row);
    const listed = moment();
    row().click();
    await painted(() => has('label', 'Pay on') && has('button:enabled', 'Approve'));
    return { listed, answerable: moment() };
  })()`;
}

/** Opens the inbox with an empty cache, opens the task, and approves it. */
async function visit(browser: Browser, url: string, taskId: string): Promise<FirstLoad> {
  const page = await browser.newPage(phone);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Network.enable');
  await devtools.send('Network.emulateNetworkConditions', network);
  await devtools.send('Emulation.setCPUThrottlingRate', { rate: cpuSlowdown });
  await page.addInitScript(visitScript(taskId));
  await page.goto(url, { waitUntil: 'commit' });
  const reading = await page.evaluate<FirstLoad>(
    `Promise.race([window.visit, new Promise((_, fail) => setTimeout(() => fail(new Error('The page stopped at: ' + document.body.innerText)), 60_000))])`,
  );

  await devtools.send('Emulation.setCPUThrottlingRate', { rate: 1 });
  const answered = page.waitForResponse((response) => response.url().endsWith('/complete'));
  await Promise.all([answered, page.getByRole('button', { name: 'Approve', exact: true }).tap()]);
  await page.close();
  return reading;
}

/** The median of three visits. Null without Chromium. */
export async function measure(setup: Setup): Promise<FirstLoad | null> {
  const executablePath = findChromium();
  if (!executablePath) return null;
  // The form comes filled in, so that one tap answers it.
  const { approved: _, ...filledIn } = answerWith(100) as Record<string, unknown>;
  const engine = await expensesOn(setup, filledIn);
  await engine.start();
  const ann = { tenant, userId: 'ann', roles: ['approver'], rights: ['tasks:work', 'runs:start'] } as const;
  const requester = engine.as({ tenant, userId: 'requester' });
  const start = (): ReturnType<typeof startTask> =>
    startTask(requester, engine.as(ann), {
      taskType: 'expense',
      title: 'Expense report',
      assignTo: { roles: ['approver'] },
    });
  const waiting = await inTurn(20, start);

  const site = await openSite(engine, () => ann);
  const browser = await chromium.launch({ executablePath });
  try {
    const visits = await inTurn(Math.min(rounds, scaled(setup, rounds)), async () => {
      const { runId, taskId } = waiting.shift() as (typeof waiting)[number];
      const reading = await visit(browser, site.url, taskId);
      assert.deepEqual(await requester.runs.result(runId), {
        outcome: 'approved',
        data: answerWith(100),
        by: 'ann',
      });
      return reading;
    });
    const typical = (at: keyof FirstLoad): Moment => {
      const of = (key: keyof Moment): number => median(visits.map((each) => each[at][key]));
      return { ms: of('ms'), bytes: of('bytes'), requests: of('requests') };
    };
    return { listed: typical('listed'), answerable: typical('answerable') };
  } finally {
    await browser.close();
    site.close();
    await engine.close();
  }
}
