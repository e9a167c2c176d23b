import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { BatonflowError } from '../core/errors.ts';
import { createEngine } from '../engine/create-engine.ts';
import { directoryOf } from '../people/directory.ts';
import { consoleLogger } from './console-logger.ts';
import { readDemoUsers } from './demo-users.ts';
import { devApp } from './dev-app.ts';
import { loadConfig, storageOf } from './load-config.ts';

export interface DevOptions {
  config: string;
  port: number;
  dataDir?: string;
}

const loopback = '127.0.0.1';

export async function dev(options: DevOptions): Promise<void> {
  const config = await loadConfig(options.config);
  const users = readDemoUsers(config.demoUsers);
  const { database, dataDir } = storageOf(config, options.dataDir);
  const verifyReplay = config.verifyReplay ?? true;
  const defaults = { logger: consoleLogger, directory: directoryOf(users) };
  const engine = await createEngine({ ...defaults, ...config, database, dataDir, verifyReplay });
  const server = createServer(getRequestListener(devApp(engine, users).fetch));
  try {
    await listen(server, options.port);
    await engine.start();
    const storage = database ? 'a PostgreSQL server' : `the embedded database in ${dataDir}`;
    console.log(
      `\nBatonflow is running on ${storage}.\nOpen http://${loopback}:${(server.address() as AddressInfo).port}\n`,
    );
    await new Promise((stop) => process.once('SIGINT', stop).once('SIGTERM', stop));
  } finally {
    server.close();
    server.closeAllConnections();
    await engine.close();
  }
  // The configuration may have left timers or connections of its own.
  process.exit(0);
}

async function listen(server: Server, port: number): Promise<void> {
  try {
    await once(server.listen(port, loopback), 'listening');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const problem = code === 'EADDRINUSE' ? 'is in use' : `cannot be used (${message})`;
    throw new BatonflowError(
      'invalid_configuration',
      `Port ${port} ${problem}. Choose another with --port or $PORT.`,
    );
  }
}
