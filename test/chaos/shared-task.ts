import { setTimeout as delay } from 'node:timers/promises';
import { checkSharedTask } from './check-requests.ts';
import { requester } from './company.ts';
import { sleepMs } from './definitions.ts';
import { backoff } from './fleet.ts';

const hostFailures = ['lookup_unavailable', 'hook_failed', 'directory_unavailable'];
const refusals = [...hostFailures, 'invalid_form_data', 'task_closed'];

/** Runs come to one key and leave it, while people answer its task and the host resolves it. Some tasks no one answers. */
export const sharedTask = {
  async play(caller, random) {
    const key = `service ${caller.ticket}`;
    const isIgnored = random.oneIn(4);
    const [waiting, canceled] = [new Set(), []];

    async function wait(index) {
      const way = random.pick(
        isIgnored ? ['gives up', 'is canceled'] : ['stays', 'stays', 'gives up', 'is canceled'],
      );
      const input = { key, patienceMs: way === 'gives up' ? 1 + random.below(2 * sleepMs) : 0 };
      const [comesAfterMs, staysMs] = [index * random.below(sleepMs), random.below(2 * sleepMs)];
      await delay(comesAfterMs);
      const parameters = ['waiter', input, { idempotencyKey: `${key} ${index}` }];
      const runId =
        index === 0
          ? await caller.start('waiter', input).then(() => caller.runId)
          : (await caller.as(requester, 'runs', 'start', parameters)).value.runId;
      waiting.add(runId);
      if (way === 'is canceled') {
        await delay(staysMs);
        canceled.push(runId);
        await caller.as(requester, 'runs', 'cancel', [runId], ['run_ended']);
      }
      await caller.as(requester, 'runs', 'result', [runId], ['run_canceled']);
      waiting.delete(runId);
      return runId;
    }

    function answer({ taskId }, userId) {
      const kind = random.pick(['item', 'item', 'item', 'retired', 'unknown']);
      const send = (idempotencyKey) => [taskId, { item: `${kind} ${idempotencyKey}` }, { idempotencyKey }];
      return caller.attempt(userId, 'tasks', 'complete', send, refusals, { taskId });
    }
    const resolve = () =>
      caller.as(
        'boss',
        'tasks',
        'resolve',
        [{ taskType: 'mapping', key }, { item: 'resolved' }],
        hostFailures,
      );

    let isOver = false;
    async function serve() {
      const pause = backoff();
      for (await delay(sleepMs); !isOver; await pause()) {
        const [task] = waiting.size > 0 ? await caller.openTasksOf(random.pick([...waiting])) : [];
        if (task) await Promise.all([answer(task, 'ann'), answer(task, 'bob'), random.oneIn(4) && resolve()]);
      }
    }
    const waiters = Promise.all([0, 1, 2].map(wait)).finally(() => {
      isOver = true;
    });
    const [runIds] = await Promise.all([waiters, isIgnored || serve()]);
    return { key, runIds, canceled };
  },
  runsOf: ({ runIds }) => runIds.length,
  check: checkSharedTask,
};
