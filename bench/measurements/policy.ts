import assert from 'node:assert/strict';
import { type ApprovalPolicy, defineWorkflow } from '../../dist/index.js';
import { type Setup, scaled, tenant } from '../setup.ts';
import { engineOn } from '../systems/batonflow.ts';
import { fromCallers } from './callers.ts';
import { findTask } from './expenses.ts';
import { type Throughput, throughput } from './rounds.ts';

const roles = ['manager', 'finance'];

const policy: ApprovalPolicy = {
  name: 'purchase',
  stages: roles.map((role) => ({
    name: role,
    when: `\${contextData.total >= 1000}`,
    assignTo: { roles: [role] },
  })),
};

const purchase = defineWorkflow({
  id: 'purchase',
  version: 1,
  async run({ actions, input }) {
    const { outcome, votes } = await actions.requestApproval({
      policy: policy.name,
      title: `Purchase of ${input}`,
      contextData: { total: input as number },
    });
    return { outcome, votes: votes.map(({ stage, taskId }) => ({ stage, taskId })) };
  },
});

/** A request that passes both stages of a policy. Each approver finds the task, claims it and approves. */
export async function measure(setup: Setup): Promise<Throughput> {
  const workflows = scaled(setup, 1000);
  const engine = await engineOn(setup, { workflows: [purchase], approvalPolicies: [policy] });
  await engine.start();
  const { runs } = engine.as({ tenant, userId: 'requester' });

  const reading = await throughput(setup, workflows, () =>
    fromCallers(64, workflows, async (index, caller) => {
      const { runId } = await runs.start('purchase', 1000 + index);
      const votes: { stage: string; taskId: string }[] = [];
      for (const role of roles) {
        const approver = engine.as({ tenant, userId: `${role}-${caller}`, roles: [role] });
        const taskId = await findTask(approver, runId);
        await approver.tasks.claim(taskId);
        await approver.tasks.complete(taskId, { approved: true });
        votes.push({ stage: role, taskId });
      }
      assert.deepEqual(await runs.result(runId), { outcome: 'approved', votes });
    }),
  );
  await engine.close();
  return reading;
}
