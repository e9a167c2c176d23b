import { setTimeout as delay } from 'node:timers/promises';
import { checkPurchase } from './check-requests.ts';
import { amounts, requester, stagesFor } from './company.ts';

const notYours = ['task_not_found', 'forbidden', 'not_eligible', 'separation_of_duties'];
const tooLate = ['task_closed', 'task_already_answered'];
const refusals = [...notYours, ...tooLate, 'directory_unavailable'];
const maxAmendments = 3;

/** The people around one purchase. They act on the tasks that they last saw, which may have closed since. */
class Office {
  #caller;
  #random;
  #amendments = 0;

  constructor(caller, random) {
    [this.#caller, this.#random] = [caller, random];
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
      if (random.oneIn(4)) {
        await this.#sendBack(task, voters[0]);
        if (!random.oneIn(4)) racers.push(() => this.#reply(task));
      }
      racers.push(...voters.map((userId) => () => this.#vote(task, userId, !random.oneIn(20))));
    }
    if (random.oneIn(isLast ? 2 : 6)) racers.push(() => this.#change(tasks[0], stages));
    await Promise.all(racers.map((racer) => delay(random.below(30)).then(racer)));
  }

  #vote({ taskId, round }, userId, approved) {
    const send = (idempotencyKey) => [taskId, { approved, reason: 'As I see it' }, { idempotencyKey }];
    return this.#caller.attempt(userId, 'tasks', 'complete', send, refusals, { taskId, round });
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

/** A purchase under a policy, until it is paid, rejected or withdrawn. */
export const purchase = {
  async play(caller, random) {
    await caller.start('purchase', { amount: random.pick(amounts), edition: 1 });
    const office = new Office(caller, random);
    for (;;) {
      const { value: run } = await caller.as('boss', 'runs', 'get', [caller.runId]);
      if (run.status !== 'running' || run.outcome) return;
      const tasks = await caller.openTasksOf(caller.runId);
      const unassigned = tasks.find(({ awaitsManager }) => awaitsManager);
      if (unassigned) await caller.hurryReview(unassigned.taskId);
      if (tasks.length > 0 && !unassigned) await office.decide(tasks, run.input.amount);
      else await delay(150);
    }
  },
  check: checkPurchase,
};
