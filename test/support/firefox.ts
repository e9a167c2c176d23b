import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { launch } from 'puppeteer-core';
import { expect, inject, onTestFinished } from 'vitest';
import { scratchDirectory } from './storage.ts';

/** What Firefox would ask of the network by itself. Puppeteer's own profile turns off the updates and the reports. */
const withoutServices = {
  'app.normandy.enabled': false,
  'browser.newtab.preload': false,
  'browser.region.network.url': '',
  'browser.region.update.enabled': false,
  'browser.safebrowsing.update.enabled': false,
  'browser.topsites.contile.enabled': false,
  'dom.push.connection.enabled': false,
  'extensions.blocklist.enabled': false,
  'extensions.systemAddon.update.enabled': false,
  'media.peerconnection.enabled': false,
  'messaging-system.rsexperimentloader.enabled': false,
  'network.captive-portal-service.enabled': false,
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
};

/** Every address but loopback's goes to this proxy, with no way round it. */
const through = (port) => ({
  'network.proxy.type': 1,
  'network.proxy.http': '127.0.0.1',
  'network.proxy.http_port': port,
  'network.proxy.ssl': '127.0.0.1',
  'network.proxy.ssl_port': port,
  'network.proxy.allow_bypass': false,
  'network.proxy.failover_direct': false,
});

/**
 * Starts a stock Firefox, and returns its page. Playwright needs a build of its own, or commands
 * that Debian's lacks. The test fails on a script error, and on a request that is not for loopback.
 */
export async function startFirefox({ locale, timeZone, cookies }) {
  const faults = [];
  const deadEnd = createServer((socket) =>
    socket
      .on('error', () => {})
      .once('data', (request) => {
        faults.push(`Reached for the network: ${String(request).split('\r')[0]}`);
        socket.destroy();
      }),
  ).unref();
  await once(deadEnd.listen(0, '127.0.0.1'), 'listening');
  // The order of a date's parts follows the system's locale at the start. Firefox needs only its name, so any data serves.
  const [home, systemLocale] = [scratchDirectory(), `${locale.replace('-', '_')}.UTF-8`];
  symlinkSync('/usr/lib/locale/C.utf8', join(home, systemLocale));
  const browser = await launch({
    browser: 'firefox',
    executablePath: inject('programs').firefox,
    timeout: 120_000,
    defaultViewport: { width: 1280, height: 900 },
    env: {
      PATH: process.env.PATH,
      HOME: home,
      LOCPATH: home,
      LC_ALL: systemLocale,
      TZ: timeZone,
      // Without this, a release of Firefox ignores `services.settings.server`.
      MOZ_REMOTE_SETTINGS_DEVTOOLS: '1',
    },
    extraPrefsFirefox: {
      ...withoutServices,
      ...through(deadEnd.address().port),
      'dom.ipc.processPrelaunch.enabled': false,
      'intl.accept_languages': locale,
      'intl.regional_prefs.use_os_locales': true,
      'ui.prefersReducedMotion': 1,
    },
  });
  onTestFinished(async () => {
    if (browser.connected) await browser.close();
    deadEnd.close();
    expect(faults).toEqual([]);
  });
  // The first tab leaves the focus in the address bar.
  const context = await browser.createBrowserContext();
  await context.setCookie(...cookies);
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
  return page;
}

/** Waits for a visible element that matches the selector and contains the text. It looks into shadow roots too. */
export async function find(page, selector, text = '') {
  function search(selector, text) {
    const within = (root) =>
      [...root.querySelectorAll('*')].flatMap((one) =>
        one.shadowRoot ? [one, ...within(one.shadowRoot)] : one,
      );
    return within(document).findLast(
      (one) =>
        one.matches(selector) &&
        one.textContent.includes(text) &&
        (one.type === 'file' || one.checkVisibility()),
    );
  }
  let found = null;
  const look = async () => {
    found = (await page.evaluateHandle(search, selector, text)).asElement();
    return !!found;
  };
  await expect.poll(look, { interval: 100, message: `${selector} with "${text}"` }).toBe(true);
  return found;
}

export const click = async (page, selector, text) => (await find(page, selector, text)).click();
