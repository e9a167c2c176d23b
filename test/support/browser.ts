import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { chromium } from 'playwright-core';
import { test as anyTest, expect, inject, onTestFinished } from 'vitest';

const executablePath = inject('programs').chromium;

export const test = anyTest.skipIf(!executablePath);

export const phone = { viewport: { width: 375, height: 720 }, isMobile: true, hasTouch: true };

const args = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
];

// One browser serves all the tests of a process, and ends with it.
let launched = null;

/**
 * Opens `url` in a browser context of its own. The test fails on any script error, console error or breach
 * of the content security policy, except for what matches `expectedErrors`.
 */
export async function openPage(url, { expectedErrors = undefined, prepare = undefined, ...options } = {}) {
  launched ??= chromium.launch({ executablePath, args });
  const context = await (await launched).newContext({
    locale: 'en-US',
    timezoneId: 'UTC',
    reducedMotion: 'reduce',
    serviceWorkers: 'block',
    ...options,
  });
  context.setDefaultTimeout(30_000);
  await prepare?.(context);
  const page = await context.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  // A form may still ask for its draft as its task closes.
  const isLateForDraft = (message) =>
    message.text().includes('409') && message.location().url.endsWith('/draft');
  page.on(
    'console',
    (message) => message.type() === 'error' && !isLateForDraft(message) && errors.push(message.text()),
  );
  // A library that tries eval and catches the refusal leaves nothing in the console.
  await page.addInitScript(() =>
    addEventListener('securitypolicyviolation', (event) => console.error(`Blocked: ${event.blockedURI}`)),
  );
  onTestFinished(async () => {
    await context.close();
    expect(errors.filter((error) => !expectedErrors?.test(error))).toEqual([]);
  });
  await page.goto(url);
  return page;
}

/** Opens the page of a `batonflow dev` process, and picks the demo user with that name. */
export async function openAs(dev, name, options = {}) {
  const page = await openPage(dev.url, options);
  await press(page, new RegExp(`^${name}`));
  await see(page.getByRole('banner'));
  return page;
}

export const details = (page) => page.getByRole('region', { name: 'Details' });
export const panel = (page, name) => page.getByRole('region', { name, exact: true });
export const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
export const follow = (page, name) => page.getByRole('link', { name }).first().click();

/** Waits until the element, or the text inside it, is visible. */
export function see(within, text = undefined) {
  return (text ? within.getByText(text) : within).filter({ visible: true }).first().waitFor();
}

const axeSource = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
const axeTags = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa', 'best-practice'];

/** Fails on any violation that axe finds on the screen as it stands. */
export async function expectAccessible(page) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(`{ ${axeSource}\n} undefined`);
  const violations = await page.evaluate(async (values) => {
    const finite = document
      .getAnimations()
      .filter(({ effect }) => effect.getTiming().iterations !== Infinity);
    await Promise.allSettled(finite.map(({ finished }) => finished));
    const found = await window.axe.run({ runOnly: { type: 'tag', values }, resultTypes: ['violations'] });
    return found.violations.flatMap(({ id, nodes }) =>
      nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)} ${failureSummary}`),
    );
  }, axeTags);
  expect(violations).toEqual([]);
}

/** Fails if the page or one of its panes scrolls sideways. */
export async function expectNoOverflow(page) {
  // What follows a new size of the window through an observer or a media query is drawn a moment later.
  const wide = () =>
    page.evaluate(() =>
      [document.documentElement, ...document.querySelectorAll('main, main section, [role=dialog]')]
        .filter((element) => element.scrollWidth > element.clientWidth + 1 && element.clientWidth > 1)
        .map((element) => element.cloneNode().outerHTML),
    );
  await expect.poll(wide).toEqual([]);
}

/** Put it in every text that users supply. It must show as it is, and `openPage` fails the test if it runs. */
export const markup = '<img src=x onerror=alert(1)><b>bold</b>';
