import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { people } from './company.ts';

/** The callers of one scenario, with all that they were told. Now and then they send a write twice at once. */
export class Caller {
  /** Every id that a start was answered with. */
  runIds = new Set();
  /** For each signal that was acknowledged, how many answers called it new. */
  signals = new Map();
  rolledBack = false;
  /** `{ value }` or `{ error }` of `runs.result`. */
  ending;
  /** The writes that were made through `attempt`, in the order of their answers. */
  attempts = [];
  #moments = 0;
  #fleet;
  #directory;
  #random;

  constructor({ fleet, directory }, random, tenant, ticket) {
    [this.#fleet, this.#directory, this.#random] = [fleet, directory, random];
    Object.assign(this, { tenant, ticket });
  }

  get runId() {
    return [...this.runIds][0];
  }

  toJSON() {
    return { ...this, runId: this.runId, runIds: [...this.runIds], signals: [...this.signals] };
  }

  /** Throws on a refusal that is not among those `allowed`. */
  async as(userId, api, method, parameters, allowed = []) {
    return this.#checked(
      await this.#fleet.call('session', this.#identity(userId), api, method, ...parameters),
      allowed,
    );
  }

  /** Sends a write that has no key. Gives `{ isUnclear: true }` if a fault took its answer. */
  async once(method, ...parameters) {
    return this.#checked(
      await this.#fleet.callOnce('session', this.#identity('erin'), 'runs', method, ...parameters),
      [],
    );
  }

  /** From now on the bank takes this play's calls. */
  mendBank() {
    writeFileSync(join(this.#directory, 'mended', `${this.ticket}`), '');
  }

  async start(workflow, more) {
    const parameters = [workflow, { ticket: this.ticket, ...more }, { idempotencyKey: `${this.ticket}` }];
    for (const { value } of await this.perhapsTwice(() => this.as('erin', 'runs', 'start', parameters)))
      this.runIds.add(value.runId);
  }

  async signal(name, payload = null, allowed = []) {
    const dedupKey = `${name} ${payload}`;
    const send = () => this.as('erin', 'runs', 'signal', [this.runId, name, payload, { dedupKey }], allowed);
    for (const { value } of await this.perhapsTwice(send))
      if (value) this.signals.set(dedupKey, (this.signals.get(dedupKey) ?? 0) + Number(!value.duplicate));
  }

  /** Makes a write that may be refused, and notes `facts` with its fate. `parametersFor` gets an idempotency key. */
  async attempt(userId, api, method, parametersFor, allowed, facts) {
    const [sentAt, time] = [++this.#moments, Date.now()];
    const key = `${this.ticket}.${sentAt}`;
    const { value, error, wasRepeated } = await this.as(userId, api, method, parametersFor(key), allowed);
    const fate = { value, refusal: error?.code, wasRepeated, sentAt, toldAt: ++this.#moments };
    this.attempts.push({ ...facts, userId, method, key, time, ...fate });
    return fate;
  }

  async openTasksOf(runId) {
    return (await this.as('boss', 'tasks', 'list', [{ runId, view: 'all' }])).value.items;
  }

  /** After the directory has failed, a task's review would wait for half a minute. */
  async hurryReview(taskId) {
    this.#checked(await this.#fleet.call('hurryReview', this.tenant, taskId), []);
  }

  async transact(commits) {
    const { value } = this.#checked(
      await this.#fleet.call('transact', this.#identity('erin'), this.ticket, commits),
      [],
    );
    if (commits) this.runIds.add(value.runId);
    else this.rolledBack = true;
  }

  async awaitEnding() {
    if (this.runId)
      this.ending = await this.as('erin', 'runs', 'result', [this.runId], ['run_failed', 'run_canceled']);
  }

  #identity(userId) {
    const rights = userId === 'boss' ? { rights: ['tasks:admin', 'runs:operate'] } : {};
    return { tenant: this.tenant, userId, roles: people[userId]?.roles ?? ['manager'], ...rights };
  }

  perhapsTwice(send) {
    return Promise.all(this.#random.oneIn(5) ? [send(), send()] : [send()]);
  }

  #checked(answer, allowed) {
    if (answer.error && !allowed.includes(answer.error.code))
      throw new Error(`${answer.error.code}: ${answer.error.message}`);
    return answer;
  }
}
