import { expect } from 'vitest';
import { serverTest, startApp } from '../../test/support/app.ts';
import { fallbacksOf } from '../../test/support/isolation.ts';

serverTest('a sweep that fails, and one that waits, stop no other', async () => {
  const app = await startApp({}, { start: false, triggers: true });
  await app.sql('alter table batonflow.receipts rename to mislaid');
  await app.sql(
    `insert into batonflow.sign_ins values ('acme', gen_random_uuid(), 'ann', '', batonflow.now_v2())`,
  );
  const worker = await app.open({}, { start: false });
  const other = await app.open({}, { start: false });
  await other.transaction(async (tx) => {
    await tx.query('lock table batonflow.task_drafts');
    await worker.start();
    await expect.poll(() => app.count('sign_ins')).toBe(0);
  });
  await expect.poll(() => fallbacksOf(worker, 'sweep_failed')).toBeGreaterThan(0);
  expect(app.logs).toContainEqual(
    expect.objectContaining({ message: 'Housekeeping failed', job: 'receipts' }),
  );
});
