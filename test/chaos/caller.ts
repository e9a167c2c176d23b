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
  #random;

  constructor(fleet, random, tenant, ticket) {
    [this.#fleet, this.#random] = [fleet, random];
    Object.assign(this, { tenant, ticket });
  }

  get runId() {
    return [...this.runIds][0];
  }

  /** Throws on a refusal that is not among those `allowed`. */
  async as(userId, api, method, parameters, allowed = []) {
    return this.#checked(
      await this.#fleet.call('session', this.#identity(userId), api, method, ...parameters),
      allowed,
    );
  }

  async start(workflow, more) {
    const parameters = [workflow, { ticket: this.ticket, ...more }, { idempotencyKey: `${this.ticket}` }];
    for (const { value } of await this.#perhapsTwice(() => this.as('erin', 'runs', 'start', parameters)))
      this.runIds.add(value.runId);
  }

  async signal(name, payload = null, allowed = []) {
    const dedupKey = `${name} ${payload}`;
    const send = () => this.as('erin', 'runs', 'signal', [this.runId, name, payload, { dedupKey }], allowed);
    for (const { value } of await this.#perhapsTwice(send))
      if (value) this.signals.set(dedupKey, (this.signals.get(dedupKey) ?? 0) + Number(!value.duplicate));
  }

  /** Makes a write that may be refused, and notes `facts` with its fate. `parametersFor` gets an idempotency key. */
  async attempt(userId, api, method, parametersFor, allowed, facts) {
    const sentAt = ++this.#moments;
    const key = `${this.ticket}.${sentAt}`;
    const { value, error, wasRepeated } = await this.as(userId, api, method, parametersFor(key), allowed);
    const fate = { value, refusal: error?.code, wasRepeated, sentAt, toldAt: ++this.#moments };
    this.attempts.push({ ...facts, userId, method, key, ...fate });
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

  #perhapsTwice(send) {
    return Promise.all(this.#random.oneIn(5) ? [send(), send()] : [send()]);
  }

  #checked(answer, allowed) {
    if (answer.error && !allowed.includes(answer.error.code))
      throw new Error(`${answer.error.code}: ${answer.error.message}`);
    return answer;
  }
}
