import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo, Server } from 'node:net';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { type Causes, hostileTenant } from './causes.ts';

// The package has no types.
const { SMTPServer } = createRequire(import.meta.url)('smtp-server');

/** Each as `host:port`. */
export interface EndpointHosts {
  mail: string;
  webhook: string;
}

export interface Endpoints {
  hosts: EndpointHosts;
  webhookOf(tenant: string, userId: string): string;
  hasReceived(channel: keyof EndpointHosts, tenant: string, userId: string): boolean;
  close(): void;
}

export function addressOf(tenant: string, userId: string): string {
  return `${userId}@${tenant}.test`;
}

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A mail server and a receiver of webhooks on loopback, for all tenants. Each can hang for the hostile one. */
export async function startEndpoints(causes: Causes): Promise<Endpoints> {
  const received = new Set<string>();
  async function receive(channel: keyof EndpointHosts, address: string, body: Readable): Promise<void> {
    await buffer(body);
    if (address.endsWith(addressOf(hostileTenant, ''))) await causes.hang(channel);
    received.add(`${channel} ${address}`);
  }

  const mail = new SMTPServer({
    disabledCommands: ['STARTTLS', 'AUTH'],
    disableReverseLookup: true,
    closeTimeout: 1,
    onData(body: Readable, { envelope }: { envelope: { rcptTo: [{ address: string }] } }, done: () => void) {
      receive('mail', envelope.rcptTo[0].address, body).then(done, done);
    },
  });
  // A worker that ends drops its connections.
  mail.on('error', () => {});
  const web = createServer((request, response) => {
    receive('webhook', request.url?.slice(1) ?? '', request).then(
      () => response.end(),
      () => response.destroy(),
    );
  });
  const hosts = { mail: await listen(mail.server), webhook: await listen(web) };
  return {
    hosts,
    webhookOf: (tenant, userId) => `http://${hosts.webhook}/${addressOf(tenant, userId)}`,
    hasReceived: (channel, tenant, userId) => received.has(`${channel} ${addressOf(tenant, userId)}`),
    close() {
      mail.close();
      web.close().closeAllConnections();
    },
  };
}
