import { setTimeout as delay } from 'node:timers/promises';
import { checkPurchase } from './check-requests.ts';
import { amounts, people, requester, stagesFor } from './company.ts';
import { backoff } from './fleet.ts';

const notYours = ['task_not_found', 'forbidden', 'not_eligible', 'separation_of_duties'];
const tooLate = ['task_closed', 'task_already_answered'];
const refusals = [...notYours, ...tooLate, 'directory_unavailable'];
const maxAmendments = 3;

/** Those who hold the stage's role and still may not decide, and one who has nothing to do with it. */
function intrudersOf(stage, eligible) {
  const holders = Object.keys(people).filter((userId) => people[userId].roles.includes(stage.toLowerCase()));
  const near = stage === 'Manager' ? [requester, 'mia', 'max'] : holders;
  return [...near, 'ann'].filter((userId) => !eligible.includes(userId));
}

/** The people around one purchase. They act on the tasks that they last saw, which may have closed since. */
class Office {
  #caller;
  #random;
  #mayChange;
  #amendments = 0;

  constructor(caller, random, mayChange) {
    [this.#caller, this.#random, this.#mayChange] = [caller, random, mayChange];
  }

  /** Everyone answers at once, and the requester may change her mind at the same moment. */
  async decide(tasks, amount) {
    const random = this.#random;
    const stages = stagesFor(amount);
    const isLast = tasks.some(({ stage }) => stage === Object.keys(stages).at(-1));
    const racers = [];
    for (const task of tasks) {
      // The task may be of the round before.
      const { eligible = ['fay'], quorum = 1 } = stages[task.stage] ?? {};
      const voters = [
        ...random.shuffled(eligible).slice(0, quorum + 1),
        random.pick([requester, 'mia', 'max', 'flo']),
      ];
      // Someone who may not decide has the task to themselves first, so that no closed task hides a missing check.
      if (!random.oneIn(3)) await this.#vote(task, random.pick(intrudersOf(task.stage, eligible)), true);
      if (random.oneIn(4)) {
        await this.#sendBack(task, voters[0]);
        if (!random.oneIn(4)) racers.push(() => this.#reply(task));
      }
      racers.push(...voters.map((userId) => () => this.#vote(task, userId, !random.oneIn(20))));
    }
    if (this.#mayChange && random.oneIn(isLast ? 2 : 6)) racers.push(() => this.#change(tasks[0], stages));
    await Promise.all(racers.map((racer) => delay(random.below(30)).then(racer)));
  }

  #vote({ taskId, round, stage }, userId, approved) {
    const send = (idempotencyKey) => [taskId, { approved, reason: 'As I see it' }, { idempotencyKey }];
    return this.#caller.attempt(userId, 'tasks', 'complete', send, refusals, {
      taskId,
      round,
      stage,
      approved,
    });
  }

  #sendBack({ taskId }, userId) {
    const send = (idempotencyKey) => [taskId, { reason: 'Why?', idempotencyKey }];
    return this.#caller.attempt(userId, 'tasks', 'sendBack', send, [...refusals, 'task_already_sent_back'], {
      taskId,
    });
  }

  #reply({ taskId }) {
    const send = (idempotencyKey) => [taskId, { text: 'Because', idempotencyKey }];
    return this.#caller.attempt(requester, 'tasks', 'reply', send, [...refusals, 'task_not_sent_back'], {
      taskId,
    });
  }

  /** A vote follows from a screen that is out of date, and perhaps another change while the round is being undone. */
  async #change(task, stages) {
    const random = this.#random;
    const change = () =>
      this.#amendments === maxAmendments || random.oneIn(3) ? this.#withdraw() : this.#amend();
    if ((await change()).refusal) return;
    const voter = random.pick(stages[task.stage]?.eligible ?? ['fay']);
    await Promise.all([this.#vote(task, voter, true), random.oneIn(4) && change()]);
  }

  #withdraw() {
    const caller = this.#caller;
    return caller.attempt(requester, 'runs', 'withdraw', () => [caller.runId], ['request_closed']);
  }

  #amend() {
    const caller = this.#caller;
    const input = {
      ticket: caller.ticket,
      amount: this.#random.pick(amounts),
      edition: ++this.#amendments + 1,
    };
    const send = (idempotencyKey) => [caller.runId, input, { idempotencyKey }];
    return caller.attempt(requester, 'runs', 'amend', send, ['request_closed'], { input });
  }
}

/** Starts a request under the policy, and plays its people until it is decided or withdrawn. Gives its first input. */
export async function request(caller, random, workflow, more) {
  const input = { ticket: caller.ticket, amount: random.pick(amounts), edition: 1, ...more };
  await caller.start(workflow, input);
  const office = new Office(caller, random, workflow === 'purchase');
  for (let pause = backoff(); ; ) {
    const { value: run } = await caller.as('boss', 'runs', 'get', [caller.runId]);
    if (run.status !== 'running' || run.outcome) return input;
    const tasks = await caller.openTasksOf(caller.runId);
    const unassigned = tasks.find(({ awaitsManager }) => awaitsManager);
    if (unassigned) await caller.hurryReview(unassigned.taskId);
    if (tasks.length > 0 && !unassigned) {
      await office.decide(tasks, run.input.amount);
      pause = backoff();
    }
    await pause();
  }
}

/** A purchase under a policy, until it is paid, rejected or withdrawn. */
export const purchase = {
  play: async (caller, random) => ({ input: await request(caller, random, 'purchase') }),
  check: checkPurchase,
};
