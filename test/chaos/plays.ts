import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Caller } from './caller.ts';
import { note } from './evidence.ts';
import { randomFrom } from './random.ts';
import { mix, scenarios } from './scenarios.ts';

const companies = ['acme', 'globex', 'initech', 'umbrella', 'hooli', 'wonka'];
/** The checker holds one tenant in memory at a time, so new tenants take over after this many plays. */
const playsPerCohort = 10_000;

/** The plays of a trial. Only the open ones are in memory, and what the others were told is in a file for each tenant. */
export class Plays {
  open = new Set();
  begun = 0;
  failed = 0;
  lastFailure;
  /** How many runs the plays have made. An open play counts as one. */
  runs = 0;
  #scene;
  #seed;
  #mix;
  #round = [];
  #scenarios = new Map();

  constructor(scene, seed, names = mix) {
    [this.#scene, this.#seed, this.#mix] = [scene, seed, names];
  }

  get ended() {
    return this.begun - this.open.size;
  }

  /** Those with plays, and any other in whose name a handler was called. */
  get tenants() {
    const files = readdirSync(this.#scene.directory);
    return new Set(files.flatMap((file) => /^(?:plays|deliveries) (.*)/.exec(file)?.[1] ?? []));
  }

  /** Plays one scenario, or else the next of the mix. The seed and the ticket decide all that its callers do. */
  async begin([name, scenario] = this.#next()) {
    const ticket = this.begun++;
    const random = randomFrom(this.#seed, ticket);
    const tenant = `${random.pick(companies)}${Math.floor(ticket / playsPerCohort)}`;
    const play = { name, caller: new Caller(this.#scene, random, tenant, ticket) };
    this.#scenarios.set(name, scenario);
    this.open.add(play);
    this.runs++;
    try {
      play.told = await scenario.play(play.caller, random);
      await play.caller.awaitEnding();
    } catch (error) {
      play.failure = error.message;
      this.failed++;
      this.lastFailure = `Ticket ${ticket} (${name}): ${play.failure}`;
      note(this.#scene.directory, this.lastFailure);
    }
    play.done = true;
    if (!play.failure) this.runs += (scenario.runsOf?.(play.told) ?? play.caller.runIds.size) - 1;
    this.#file(play);
  }

  /** Files the open plays as they stand. */
  giveUp() {
    for (const play of this.open) this.#file(play);
  }

  /** What the tenant's callers were told, and what its handlers logged. */
  recordsOf(tenant) {
    const read = (kind) => {
      const path = join(this.#scene.directory, `${kind} ${tenant}`);
      const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n') : [];
      // A line ends with its skew, unless a kill cut it short. Its handler then got no further.
      const isWhole = (line) => (kind === 'plays' ? line : /"skewMs":-?\d+}$/.test(line));
      return lines.filter(isWhole).map((line) => JSON.parse(line));
    };
    return {
      plays: read('plays').map((play) => ({ ...play, scenario: this.#scenarios.get(play.name) })),
      deliveries: read('deliveries'),
    };
  }

  /** Each scenario has its share of each round, so that a short trial has them all. */
  #next() {
    if (this.#round.length === 0)
      this.#round = randomFrom(this.#seed, 'round', this.begun).shuffled(this.#mix);
    const name = this.#round.pop();
    return [name, scenarios[name]];
  }

  #file(play) {
    if (this.open.delete(play))
      appendFileSync(join(this.#scene.directory, `plays ${play.caller.tenant}`), `${JSON.stringify(play)}\n`);
  }
}
