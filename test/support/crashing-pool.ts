import pg from 'pg';
import { onFaultPoint } from './fault-points.ts';

/**
 * A pool that looks, to the database, like a process that dies: just `before` or `after` one of its engine's commits,
 * its connections are cut and no other is used. `plan` counts the commits down to the fatal one.
 */
export function crashingPool(connectionString) {
  const clients = new Set();
  const state = { plan: undefined, crashed: false };

  function crash() {
    state.crashed = true;
    for (const client of clients) client.connection.stream.destroy();
    throw new Error('Crashed');
  }

  function countDown(moment) {
    if (state.plan?.moment === moment && state.plan.commits-- === 0) crash();
  }

  class Client extends pg.Client {
    async query(...parameters) {
      if (state.crashed) crash();
      clients.add(this);
      const result = await super.query(...parameters);
      if (state.crashed) crash();
      return result;
    }
  }

  return Object.assign(state, {
    // A connection may outlive its test, until the database is dropped.
    pool: new pg.Pool({ connectionString, Client }).on('error', () => {}),
    /** `engine` is the one that uses this pool. */
    watch(engine) {
      onFaultPoint(engine, 'database.beforeCommit', () => countDown('before'));
      onFaultPoint(engine, 'database.afterCommit', () => countDown('after'));
    },
  });
}
