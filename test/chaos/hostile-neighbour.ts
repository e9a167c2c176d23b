import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { waves } from '../support/hostile/acts.ts';
import { hostileIdentity } from '../support/hostile/host.ts';
import { playWave } from '../support/hostile/wave.ts';
import { note } from './evidence.ts';

/**
 * The acts whose outcome no fault may change. The others hold a transaction or a stream open, count replays, fill a
 * worker's heap or end its process, and are played only in the hostile tenant's own trial.
 */
const actsAmidFaults = [
  'flood of starts',
  'handlers hang',
  'flood of task deadlines',
  'directory hangs',
  'wide run',
  'payload schema hangs',
  'flood of timers',
  'mail server hangs',
  'recorder hangs',
  'flood of notifications',
  'input schema hangs',
  'webhook hangs',
];

const allActs = Object.assign({}, ...Object.values(waves));
const size = 0.02;
/** Keeps the hostile tenant's share of a long trial small. A short one has less between its acts, so as to play them all. */
const maxPlaysPerAct = 600;
const quietPlays = 20;
const patienceMs = 300_000;

/** An object whose methods, at any depth, are called in some worker. */
export function remote(fleet, ...path) {
  return new Proxy(() => {}, {
    get: (_target, name) => remote(fleet, ...path, name),
    async apply(_target, _this, parameters) {
      const { value, error, wasRepeated } = await fleet.callPatiently(...path, ...parameters);
      // A retry has no key, so one whose reply was lost is refused when it is repeated.
      const wasRetried =
        wasRepeated && path.at(-1) === 'retry' && /^run_(not_stalled|ended)$/.test(error?.code);
      if (error && !wasRetried) throw Object.assign(new Error(error.message), error);
      return value;
    },
  });
}

/** Plays one act after another beside the quiet tenants' `plays`. Each lasts until `faults` has counted one more. */
export class HostileNeighbour {
  done = [];
  failures = [];
  #isOver = false;
  #acting;

  constructor(scene, plays, { acts = actsAmidFaults, runs, faults }) {
    const playsPerAct = Math.min(maxPlaysPerAct, runs / acts.length);
    this.#acting = this.#act(scene, plays, { acts, playsPerAct, faults });
  }

  /** Lets the last act end, and gives what went wrong. */
  async stop() {
    this.#isOver = true;
    await this.#acting;
    return this.failures;
  }

  async #until(holds) {
    do await delay(50, undefined, { ref: false });
    while (!this.#isOver && !holds());
  }

  async #act({ fleet, causes, endpoints, directory }, plays, { acts, playsPerAct, faults }) {
    for (const waiting = [...acts]; !this.#isOver && waiting.length > 0; ) {
      const name = waiting.shift();
      note(directory, `Act begins: ${name}`);
      const nextAt = plays.begun + playsPerAct;
      const { failures } = await playWave([[name, allActs[name]]], {
        sessionOf: (userId) => remote(fleet, 'session', hostileIdentity(userId)),
        quietWork: () => {
          const [ended, struck] = [plays.ended + quietPlays, faults?.()];
          return this.#until(() => plays.ended >= ended && (!faults || faults() > struck));
        },
        ...{ causes, endpoints, size, patienceMs },
      });
      note(directory, `Act ends: ${failures[0] ?? name}`);
      this.failures.push(...failures);
      // One that has failed is not played again.
      if (failures.length === 0) for (const list of [this.done, waiting]) list.push(name);
      await this.#until(() => plays.begun >= nextAt);
      // An act must see its own misbehaviour, and not that of the round before.
      for (const file of readdirSync(directory)) if (file.startsWith('noted ')) rmSync(join(directory, file));
    }
  }
}
