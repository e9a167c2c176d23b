import { chromium } from 'playwright-core';
import { afterAll, test as anyTest, expect, inject, onTestFinished } from 'vitest';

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

let launched = null;
afterAll(async () => (await launched)?.close());

/**
 * Opens `url` in a browser context of its own. The test fails on any script error, console error or breach
 * of the content security policy, except for what matches `expectedErrors`.
 */
export async function openPage(url, { expectedErrors = undefined, ...options } = {}) {
  launched ??= chromium.launch({ executablePath, args });
  const context = await (await launched).newContext({ locale: 'en-US', ...options });
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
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
  await see(page.getByRole('navigation'));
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
