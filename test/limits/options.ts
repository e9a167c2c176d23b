import { randomBytes } from 'node:crypto';
import { checkHandlerOptions, createHandler } from 'batonflow/http';
import { readOptions } from '../../dist/engine/options.js';
import { day, limit, MiB, names, text, times } from './stage.ts';

export function optionLimits(engine) {
  const option = (name, most, far, optionsOf) =>
    limit(name, most, far, 'invalid_configuration', (n) => readOptions(optionsOf(n)));
  const keysOf = (ids) => ({
    encryption: { keys: ids.map((id) => ({ id, key: randomBytes(32) })) },
  });
  const authenticate = () => ({ tenant: 'acme', userId: 'ann', rights: ['runs:start', 'tasks:work'] });
  const refusalIn = async (response) => {
    if (response.ok) return;
    const { code, detail } = await response.json();
    throw Object.assign(new Error(detail), { code });
  };
  const handler = createHandler(engine, { authenticate });
  const post = async (body, headers) => {
    const init = {
      method: 'POST',
      body,
      duplex: 'half',
      headers: { 'content-type': 'application/json', ...headers },
    };
    await refusalIn(await handler(new Request('http://localhost/v1/runs', init)));
  };
  const start = '{"workflow":"open"}';
  function* padded(bytes) {
    yield Buffer.from(start);
    for (let left = bytes - start.length; left > 0; left -= MiB) yield Buffer.alloc(Math.min(left, MiB), ' ');
  }
  return [
    option('encryption keys', 16, 10_000, (n) => keysOf(names(n))),
    option("an encryption key's id", 32, MiB, (n) => keysOf([text(n)])),
    option('event sinks', 20, 10_000, (n) => ({
      events: Object.fromEntries(names(n).map((name) => [name, { handle() {} }])),
    })),
    option('attachments.maxBytes', 5120 * MiB, 2 ** 53, (maxBytes) => ({ attachments: { maxBytes } })),
    option('attachments.maxPerTask', 1000, 2 ** 53, (maxPerTask) => ({ attachments: { maxPerTask } })),
    option('attachments.idleTimeout', 1_800_000, 1e300, (idleTimeout) => ({ attachments: { idleTimeout } })),
    option('notifications.batchWindow', day, 1e300, (batchWindow) => ({ notifications: { batchWindow } })),
    limit('origins', 1000, 20_000, 'invalid_configuration', (n) =>
      checkHandlerOptions({
        authenticate,
        cors: { origins: times(n, (index) => `https://n${index}.example`) },
      }),
    ),
    limit('an HTTP body', 4 * MiB, 2 ** 40, 'payload_too_large', (n) => post(ReadableStream.from(padded(n)))),
    limit('the header Idempotency-Key', 255, MiB, 'invalid_argument', (n) =>
      post(start, { 'idempotency-key': 'h'.repeat(n) }),
    ),
    limit("a caller's streams", 20, 1000, 'rate_limited', async (n) => {
      const own = createHandler(engine, { authenticate });
      const responses = await Promise.all(times(n, () => own(new Request('http://localhost/v1/changes'))));
      await Promise.all(responses.map((response) => response.ok && response.body.cancel()));
      for (const response of responses) await refusalIn(response);
    }),
    limit(
      "a tenant's API keys",
      1000,
      1e9,
      'invalid_argument',
      async (n) => {
        for (let made = 0; made < n; made++)
          await engine.apiKeys.create({ tenant: `keys ${n}`, name: 'shop', rights: ['runs:start'] });
      },
      { prepares: true, long: true },
    ),
  ];
}
