// Run with: node --import=jiti/register --test invoice-export.test.ts
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTestEngine } from 'batonflow/testing';
import config from './batonflow.config.ts';

for (const [next, booking] of [
  ['Try again', '4000/2030-17'],
  ['Skip this invoice', null],
]) {
  test(`a failed export goes to a bookkeeper, who answers "${next}"`, async (t) => {
    const engine = await createTestEngine(config);
    t.after(() => engine.close());
    const { runs } = engine.asSystem('acme');
    const { tasks } = engine.as({ tenant: 'acme', userId: 'bea', roles: ['bookkeeper'] });

    const { runId } = await runs.start('invoice-export', { number: '2030-17', customer: 'Initech' });
    const [{ taskId } = { taskId: '' }] = (await tasks.list()).items;
    assert.equal(
      (await tasks.get(taskId)).form.jsonSchema.description,
      'The accounting system answered: There is no account "Consulting".',
    );
    await tasks.complete(taskId, { next, account: '4000 Services' });

    assert.deepEqual(await runs.result(runId), { booking });
  });
}
