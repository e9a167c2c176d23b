import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { serverTest, startApp } from '../../../test/support/app.ts';
import { pastPooler } from '../../../test/support/storage.ts';
import { TableGrowth } from './table-growth.ts';

serverTest('plans last until a table has doubled, or cannot be measured', async () => {
  const app = await startApp({}, { start: false });
  const connect = async () => {
    const client = new pg.Client(pastPooler(app.database) ?? app.database);
    await client.connect();
    onTestFinished(() => client.end());
    return client;
  };
  const [client, other] = [await connect(), await connect()];
  const growth = new TableGrowth();
  const outdates = async (statement) => {
    await other.query(statement);
    const before = performance.now();
    await growth.measure(client);
    return growth.outdatedAt > before;
  };
  const add = (rows) => `insert into batonflow.queue select generate_series(1, ${rows})`;

  await outdates(`create table batonflow.queue (n int) with (autovacuum_enabled = false); ${add(2000)}`);
  expect(await outdates(add(1200))).toBe(false);
  expect(await outdates(add(1200))).toBe(true);
  expect(await outdates('truncate batonflow.queue')).toBe(false);
  expect(await outdates(add(1))).toBe(true);
  expect(await outdates('begin; lock table batonflow.queue')).toBe(true);
  await other.query('rollback; drop table batonflow.queue');
  expect((await client.query('show lock_timeout')).rows).toEqual([{ lock_timeout: '0' }]);
});
