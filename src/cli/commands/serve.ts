import { setTimeout as delay } from 'node:timers/promises';
import { parseDuration } from '../../core/time.ts';
import { isDiskFull } from '../../database/failures.ts';
import { openEngine, type WiredEngine } from '../../engine/create-engine.ts';
import { createMonitoringHandler } from '../../http/monitoring-handler.ts';
import { openControlSocket } from '../admin/control-socket.ts';
import type { Config } from '../config.ts';
import { stopSignal, usageError } from '../exit.ts';
import { Listener } from '../listener.ts';
import { loadConfig, refuseMisspeltKeys } from '../load-config.ts';
import { type Storage, storageOf } from '../storage.ts';

export interface ServeOptions {
  config: string;
  dataDir?: string;
  /** Where the API and the inbox listen. `batonflow worker` has neither. */
  api?: { host: string; port: number };
  worker: boolean;
  monitorHost: string;
  monitorPort?: number;
  grace: string;
}

const defaultMonitorPort = 9464;
const maxGraceMs = 3_600_000;
const fullDiskPauseMs = 5000;

/** Runs until a signal, and then drains. If it throws, the caller ends the process. */
export async function serve(options: ServeOptions): Promise<void> {
  const stopped = stopSignal();
  const graceMs = parseGrace(options.grace);
  // Until the engine has started it holds no work, so a signal need not wait for anything.
  const opened = await Promise.race([open(options), stopped]);
  if (typeof opened === 'string') return;
  const { wired, api, monitor, http, storage } = opened;
  const { engine, logger } = wired;
  let closeControlSocket: (() => Promise<void>) | undefined;
  let deadline = 0;
  try {
    const handler = http && (await import('../../http/handler.ts')).createHandler(engine, http);
    const monitoring = createMonitoringHandler(engine);
    if (!storage.database) closeControlSocket = await openControlSocket(wired, storage.dataDir);
    if (options.worker) await engine.start();
    if (api && handler) api.handler = handler;
    monitor.handler = monitoring;
    if (options.monitorPort === undefined && monitor.port !== defaultMonitorPort)
      logger.warn({ port: monitor.port }, `Port ${defaultMonitorPort} is in use, so monitoring took another`);
    const database = storage.database ? 'server' : 'embedded';
    logger.info({ url: api?.url, monitorUrl: monitor.url, worker: options.worker, database }, 'Ready');

    const signal = await stopped;
    deadline = performance.now() + graceMs;
    monitor.handler = (request) =>
      new URL(request.url).pathname === '/readyz'
        ? notReady('The process is stopping.')
        : monitoring(request);
    logger.info({ signal, graceMs }, 'Stopping');
  } finally {
    const leftMs = (): number => Math.max(0, Math.round(deadline - performance.now()));
    // Requests in flight need the engine, so it closes after them.
    await Promise.all([api?.close(leftMs()), closeControlSocket?.()]);
    await engine.close({ grace: leftMs() });
    await monitor.close(0);
  }
  logger.info({}, 'Stopped');
}

/** Validates the configuration and takes the ports before it touches the database. */
async function open(options: ServeOptions): Promise<{
  wired: WiredEngine;
  storage: Storage;
  monitor: Listener;
  api?: Listener;
  http: Config['http'];
}> {
  const config = await loadConfig(options.config);
  const http = options.api && (await requireHttpOptions(config));
  const storage = storageOf(config, options.dataDir, { mustBeNamed: true });
  const api =
    options.api &&
    (await Listener.open({ ...options.api, flags: { host: '--host', port: '--port or $PORT' } }));
  const monitor = await Listener.open({
    host: options.monitorHost,
    port: options.monitorPort ?? defaultMonitorPort,
    fallbackPorts: options.monitorPort === undefined ? 31 : 0,
    flags: { host: '--monitor-host', port: '--monitor-port' },
  });
  // A long migration must not look like a dead process.
  monitor.handler = ({ url }) =>
    new URL(url).pathname === '/healthz'
      ? Response.json({ alive: true })
      : notReady('The process is starting.');
  return { wired: await openOnceThereIsRoom({ ...config, ...storage }), api, monitor, http, storage };
}

/** A process that ended here would only be started again, with ever longer pauses. */
async function openOnceThereIsRoom(options: object): Promise<WiredEngine> {
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await openEngine(options);
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      if (isFirst) console.error(`${(error as Error).message} The process waits for that.`);
      await delay(fullDiskPauseMs);
    }
  }
}

export async function requireHttpOptions({ http }: Config): Promise<Config['http']> {
  if (!http) {
    throw usageError(
      'batonflow serve needs authentication: set one of authenticate, bearer, oidc and apiKeys in the ' +
        'configuration\'s "http", or try the workflows with "batonflow dev".',
    );
  }
  const { checkHandlerOptions, handlerOptionsSchema } = await import('../../http/options.ts');
  refuseMisspeltKeys(handlerOptionsSchema, http, 'The HTTP configuration');
  checkHandlerOptions(http);
  return http;
}

function parseGrace(text: string): number {
  // A bare number could be seconds or milliseconds.
  if (/^\s*[\d.]+\s*$/.test(text) && Number(text) !== 0)
    throw usageError(`--grace needs a unit, as in ${text.trim()}s.`);
  const graceMs = Number(text) === 0 ? 0 : parseDuration(text, '--grace');
  if (graceMs <= maxGraceMs) return graceMs;
  throw usageError('--grace can be at most 1 hour.');
}

function notReady(reason: string): Response {
  return Response.json({ ready: false, reason }, { status: 503 });
}
