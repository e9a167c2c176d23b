import assert from 'node:assert/strict';
import { type Setup, scaled, tenant } from '../setup.ts';
import { spawnWorker } from '../systems/separate-worker.ts';
import { fromCallers } from './callers.ts';
import { answerWith, expensesOn, startTask } from './expenses.ts';
import { type Throughput, throughput } from './rounds.ts';

export async function measure(setup: Setup, { split }: { split?: boolean }): Promise<Throughput> {
  const workflows = scaled(setup, 2000);
  const roles = ['approver'];
  const request = { taskType: 'expense', assignTo: { roles } };
  const separate = split ? await spawnWorker(setup, 'expenses') : undefined;
  const engine = await expensesOn(setup);
  if (!split) await engine.start();

  const requester = engine.as({ tenant, userId: 'requester' });
  const careless = engine.as({ tenant, userId: 'careless', roles });
  const trial = await startTask(requester, careless, request);
  await assert.rejects(careless.tasks.complete(trial.taskId, answerWith(-1)), { code: 'invalid_form_data' });
  await careless.tasks.complete(trial.taskId, answerWith(1));

  const round = (): Promise<void> =>
    fromCallers(64, workflows, async (amount, caller) => {
      const userId = `user-${caller}`;
      const session = engine.as({ tenant, userId, roles });
      const { runId, taskId } = await startTask(requester, session, {
        ...request,
        title: `Expense report ${amount}`,
        contextData: { amount },
      });
      const data = answerWith(amount);
      await session.tasks.claim(taskId);
      await session.tasks.complete(taskId, data);
      assert.deepEqual(await session.runs.result(runId), { outcome: 'approved', data, by: userId });
    });
  const reading = await throughput(setup, workflows, round, separate);
  await engine.close();
  await separate?.end();
  return reading;
}
