import { defineWorkflow } from 'batonflow';
import knex from 'knex';
import pg from 'pg';
import { expect } from 'vitest';
import * as withDrizzle from '../../examples/recipes/drizzle.ts';
import * as withKnex from '../../examples/recipes/knex.ts';
import * as withKysely from '../../examples/recipes/kysely.ts';
import { failureOf, serverTest, startApp } from '../../test/support/app.ts';

const fulfilment = defineWorkflow({ id: 'fulfilment', version: 1, run: async ({ input }) => input.id });

serverTest('a start commits and rolls back with a transaction of Drizzle, Kysely or Knex', async () => {
  const app = await startApp({ workflows: [fulfilment] }, { own: true });
  await app.sql('create table orders (id text primary key)');
  // With one connection each, a recipe that kept it would hang.
  const pool = new pg.Pool({ connectionString: app.database, max: 1 }).on('error', () => {});
  const builder = knex({ client: 'pg', connection: app.database, pool: { min: 0, max: 1 } });
  const recipes = [
    ['drizzle', withDrizzle, pool],
    ['knex', withKnex, builder],
    ['kysely', withKysely, pool],
  ];
  try {
    for (const [id, { placeOrder }, database] of recipes) {
      await placeOrder(database, app.as('erin'), id);
      const error = await failureOf(placeOrder(database, app.as('erin'), id));
      expect((error.cause ?? error).constraint).toBe('orders_pkey');
    }
  } finally {
    await Promise.all([pool.end(), builder.destroy()]);
  }
  const { items } = await app.runs.list();
  const results = await Promise.all(items.map(({ runId }) => app.runs.result(runId)));
  expect(results.sort()).toEqual(['drizzle', 'knex', 'kysely']);
  expect(await app.sql('select id from orders order by 1')).toEqual(results.map((id) => ({ id })));
});
