import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { expect, inject, onTestFinished, test } from 'vitest';
import { freePort } from './support/cluster.ts';
import { compiled } from './support/compiled.ts';
import { projectRoot, startProcess } from './support/processes.ts';
import { emptyDatabase, emptyDataDir } from './support/storage.ts';

const example = `${projectRoot}examples/order-fulfilment`;
const programs = {
  shop: await compiled(pathToFileURL(`${example}/shop.ts`)),
  warehouse: await compiled(pathToFileURL(`${example}/warehouse.ts`)),
};

/** Passes every message on twice at once. `afterDelivery` comes before the sender hears the answer. */
async function doublingProxy(port, afterDelivery) {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const headers = Object.entries(request.headers).filter(([name]) => name.startsWith('webhook-'));
    const deliver = async () => {
      const answer = await fetch(`http://127.0.0.1:${port}${request.url}`, { method: 'POST', headers, body });
      return [answer.status, await answer.text()];
    };
    try {
      const [[status, answer]] = await Promise.all([deliver(), deliver()]);
      await afterDelivery(JSON.parse(body).type);
      response.writeHead(status).end(answer);
    } catch {
      request.socket.destroy();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const storages = {
  'embedded databases': async () => ({ DATA_DIR: emptyDataDir({ migrated: true }) }),
  PostgreSQL: async () => ({ DATABASE_URL: await emptyDatabase() }),
};

test.for(Object.keys(storages))(
  'on %s, with both processes killed and every message delivered twice, each effect of the saga happens once',
  async (kind, { skip }) => {
    skip(kind === 'PostgreSQL' && !inject('serverUrl'));
    const sides = { shop: {}, warehouse: {} };
    const start = async (name) => {
      const { env, port } = sides[name];
      // The example's own files are run once. A restart is the same program without the cost of a loader.
      const isFirst = kind === 'PostgreSQL' && !sides[name].process;
      const parameters = isFirst ? ['--import=jiti/register', `${example}/${name}.ts`] : [programs[name]];
      sides[name].process = startProcess(process.execPath, parameters, {
        cwd: projectRoot,
        env: { ...env, ...urls, PORT: port },
      });
      await sides[name].process.printed(/Listening/);
    };
    // Each victim dies once the message has had its effect and before its sender knows: the worst moment.
    const kills = [
      ['warehouse.reserve', 'warehouse'],
      ['workflow.signals.post', 'shop'],
      ['warehouse.release', 'shop'],
    ];
    let restarted = Promise.resolve();
    const afterDelivery = async (target) => {
      if (kills[0]?.[0] !== target) return;
      const [, victim] = kills.shift();
      const killed = restarted.then(() => sides[victim].process.kill());
      restarted = killed.then(() => start(victim));
      await killed;
      throw new Error('The answer is lost');
    };
    for (const side of Object.values(sides))
      Object.assign(side, { env: await storages[kind](), port: await freePort() });
    const urls = {
      SHOP_URL: await doublingProxy(sides.shop.port, afterDelivery),
      WAREHOUSE_URL: await doublingProxy(sides.warehouse.port, afterDelivery),
    };
    await Promise.all([start('shop'), start('warehouse')]);

    const api = async (name, path, body, type = 'json') => {
      const headers = { authorization: 'Bearer example-token', 'content-type': `application/${type}` };
      return (
        await fetch(`http://127.0.0.1:${sides[name].port}${path}`, {
          method: body ? 'POST' : 'GET',
          headers,
          body,
        })
      ).json();
    };
    const order = (orderId, country) => {
      const start = {
        workflow: 'fulfilment',
        idempotencyKey: orderId,
        input: { orderId, item: 'Lamp', amount: 40, country },
      };
      return expect
        .poll(() => api('shop', '/v1/runs', JSON.stringify(start)), { interval: 100 })
        .toHaveProperty('runId');
    };
    await order('code shipped', 'Norway');
    await order('code undone', 'Atlantis');
    const publish = () => api('shop', '/v1/documents', readFileSync(`${example}/fulfilment.yaml`), 'yaml');
    await expect.poll(publish, { interval: 100 }).toMatchObject({ scope: 'tenant:acme' });
    await order('document shipped', 'Norway');
    await order('document undone', 'Atlantis');

    const endings = async () =>
      (await api('shop', '/v1/runs')).items.map(({ source, status }) => `${source} ${status}`);
    // Each kill costs a start, and then a lease or a backoff that has grown meanwhile. So each has its own wait.
    const patience = { interval: 200, timeout: 120_000 };
    for (let left = kills.length; left > 0; left--) {
      await expect.poll(() => kills.length, patience).toBeLessThan(left);
      await restarted;
    }
    await expect
      .poll(endings, patience)
      .toEqual(['tenant failed', 'tenant completed', 'code failed', 'code completed']);

    const books = [...(await api('shop', '/books')), ...(await api('warehouse', '/books'))].sort((a, b) =>
      a.at.localeCompare(b.at),
    );
    const effectsOf = (orderId) =>
      books.filter((line) => line.orderId === orderId).map(({ effect }) => effect);
    for (const source of ['code', 'document']) {
      expect(effectsOf(`${source} shipped`)).toEqual(['charged', 'reserved']);
      expect(effectsOf(`${source} undone`)).toEqual(['charged', 'reserved', 'released', 'refunded']);
    }
    for (const { runId, status } of (await api('shop', '/v1/runs')).items) {
      expect((await api('shop', `/v1/runs/${runId}/signals`)).items).toMatchObject([
        { fate: 'applied', actor: { onBehalfOf: 'erin' } },
      ]);
      if (status === 'completed')
        expect((await api('shop', `/v1/runs/${runId}`)).result).toEqual({ collectFrom: 'B7' });
    }
  },
);
