import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { requester } from './company.ts';
import { sleepMs } from './definitions.ts';

const refusals = [
  'task_closed',
  'task_deadline_passed',
  'task_not_found',
  'forbidden',
  'separation_of_duties',
];

/** A task with no workflow. Its requester holds one of its roles and Lee holds none, and both try before the others race. */
export const directTask = {
  async play(caller, random) {
    const { ticket } = caller;
    const expires = random.oneIn(3);
    const request = {
      taskType: 'approval',
      contextData: { ticket },
      assignTo: { roles: ['manager', 'finance'] },
      ...(expires && { expireAfter: `${sleepMs} ms` }),
    };
    const create = () => caller.as(requester, 'tasks', 'create', [request, { idempotencyKey: `${ticket}` }]);
    const taskIds = [...new Set((await caller.perhapsTwice(create)).map(({ value }) => value.taskId))];
    const [taskId] = taskIds;
    const answer = (userId, approved) => {
      const send = (idempotencyKey) => [taskId, { approved, note: userId }, { idempotencyKey }];
      return caller.attempt(userId, 'tasks', 'complete', send, refusals, { approved });
    };
    async function race() {
      await answer(random.pick([requester, 'lee']), true);
      await delay(random.below(sleepMs));
      await Promise.all([answer('ann', true), answer('bob', false)]);
    }
    const [{ value }] = await Promise.all([caller.as(requester, 'tasks', 'result', [taskId]), race()]);
    return { taskIds, expires, outcome: value.outcome, note: value.data?.note };
  },
  runsOf: () => 0,
  judge({ told: { taskIds, expires, outcome, note }, attempts, stored, ticket }) {
    const tasks = stored.directTasks.get(ticket) ?? [];
    assert.deepEqual([taskIds.length, tasks.map(({ taskId }) => taskId)], [1, taskIds]);
    const accepted = attempts.filter(({ refusal }) => !refusal).map(({ userId }) => userId);
    if (expires && outcome === 'expired')
      return assert.deepEqual([accepted, tasks[0].status], [[], 'expired']);
    assert.deepEqual([accepted, tasks[0].completedBy], [[note], note]);
    assert.equal(outcome, { ann: 'approved', bob: 'rejected' }[note]);
  },
};
