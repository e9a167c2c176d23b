import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, serverTest, startApp } from '../../test/support/app.ts';

/** The first statement gets the server's last words, and the second only `pg`'s own error. */
async function loseConnection(tx) {
  await tx.query('select pg_terminate_backend(pg_backend_pid()), pg_sleep(60)').catch(() => {});
  await tx.query('select');
}

serverTest("a host's statement that loses its connection makes the database unavailable", async () => {
  const { engine } = await startApp({}, { start: false, own: true });
  expect(await failureOf(engine.transaction(loseConnection))).toMatchObject({
    code: 'database_unavailable',
    // The wording depends on who notices first: pg, the socket or a pooler.
    cause: { message: expect.stringMatching(/conn|EPIPE/i) },
  });

  const refused = engine.transaction((tx) => tx.query('select 1 / 0'));
  expect(await failureOf(refused)).toMatchObject({ code: '22012' });
  const own = new Error('Out of stock');
  const abandoned = engine.transaction((tx) => loseConnection(tx).catch(() => Promise.reject(own)));
  expect(await failureOf(abandoned)).toBe(own);
});

serverTest('a recorder that loses its connection is repeated, and does not stall its run', async () => {
  let writes = 0;
  const notes = {
    name: 'notes',
    actions: ['note'],
    prepare: () => ({ effect: null, result: 'noted' }),
    write: async (tx) => void (writes++ === 0 && (await loseConnection(tx))),
  };
  const noting = defineWorkflow({ id: 'noting', version: 1, run: ({ actions }) => actions.note() });
  const app = await startApp({ workflows: [noting], recorders: [notes] }, { start: false, own: true });
  const { runId } = await app.runs.start('noting');
  await app.engine.start();
  await expect.poll(() => writes).toBeGreaterThan(0);
  // The run is taken again once its claim has ended.
  const statusLater = () => app.advance(60_000).then(async () => (await app.runs.get(runId)).status);
  await expect.poll(statusLater).not.toBe('running');
  expect([await app.runs.result(runId), writes]).toEqual(['noted', 2]);
});
