import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { createEngine, defineWorkflow } from 'batonflow';
import { long } from '../support/long.ts';
import { quiet } from './stage.ts';

// Makes starts, without awaiting any, while a proxy holds back all that is sent to the database.

const server = new URL(process.env.DATABASE_URL);
let back = Promise.resolve();
const proxy = createServer({ noDelay: true }, async (client) => {
  const upstream = connect({ host: server.hostname, port: Number(server.port || 5432), noDelay: true });
  upstream.pipe(client);
  for await (const chunk of client) await back.then(() => upstream.write(chunk));
  upstream.end();
}).listen(0, '127.0.0.1');
await once(proxy, 'listening');

const engine = await createEngine({
  database: Object.assign(new URL(server), { host: `127.0.0.1:${proxy.address().port}` }).href,
  workflows: [defineWorkflow({ id: 'idle', version: 1, run: async () => {} })],
  logger: quiet,
});

const report = {};
let underWay = 0;

async function flood(tenant, count, inputOf = () => ({})) {
  const outcomes = {};
  report[tenant] = outcomes;
  const note = (outcome) => {
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    underWay--;
  };
  const { runs } = engine.asSystem(tenant);
  for (let index = 0; index < count; index++) {
    underWay++;
    runs.start('idle', inputOf()).then(
      () => note('accepted'),
      ({ code }) => note(code),
    );
    if (index % 50 === 0) await setImmediate();
  }
}

let comeBack = () => {};
back = new Promise((resolve) => {
  comeBack = resolve;
});
await flood('small', long ? 1_000_000 : 30_000);
await flood('large', 1000, () => Buffer.alloc(1_000_000, 'x').toString());
await flood('others', 100);
comeBack();
while (underWay > 0) await new Promise((resolve) => setTimeout(resolve, 20));

const { rows } = await engine.transaction((tx) =>
  tx.query('select tenant, count(*)::int from batonflow.runs group by tenant'),
);
await engine.close();
proxy.close();
console.log(JSON.stringify({ ...report, stored: Object.fromEntries(rows.map(Object.values)) }));
