import pg from 'pg';

const changesWork = /(insert into|update|delete from) batonflow\.(runs|commands|outbox|workflow_tasks)\b/;

/**
 * A pool that is, to the database, a process that dies: just `before` or `after` a commit that changes some run's
 * work, its connections are cut and no other is made. `plan` counts those commits down to the fatal one.
 */
export function crashingPool(connectionString) {
  const clients = new Set();
  const state = { plan: undefined, crashed: false };

  function crash() {
    state.crashed = true;
    for (const client of clients) client.connection.stream.destroy();
    throw new Error('Crashed');
  }

  class Client extends pg.Client {
    #transaction;

    async query(statement, ...rest) {
      if (state.crashed) crash();
      clients.add(this);
      const text = statement.text ?? statement;
      if (text.startsWith('begin')) this.#transaction = { changes: false };
      const transaction = this.#transaction;
      if (transaction) transaction.changes ||= changesWork.test(text);
      if (text === 'commit' || text === 'rollback') this.#transaction = undefined;
      const commits = transaction ? text === 'commit' && transaction.changes : changesWork.test(text);
      const moment = commits && state.plan && state.plan.commits-- === 0 && state.plan.moment;
      if (moment === 'before') crash();
      const result = await super.query(statement, ...rest);
      if (moment === 'after' || state.crashed) crash();
      return result;
    }
  }

  return Object.assign(state, { pool: new pg.Pool({ connectionString, Client }) });
}
