import { fork } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { compiled } from '../support/compiled.ts';

const program = await compiled(new URL('worker.ts', import.meta.url));
const shortLived = fileURLToPath(new URL('../support/short-lived.cjs', import.meta.url));

export const leaseMs = 1000;
const heapMb = 512;
const patienceMs = 3000;
/** As a supervisor's. A worker waits for the hostile tenant's hanging code, whose budgets here never run out. */
const maxStopMs = 5000;
/** After these a caller cannot tell whether its write counted, and sends it again with the same key. */
const faulty = ['database_unavailable', 'engine_closed', 'process_ended'];
/** These need no fault, only a busy machine. */
const slow = ['run_busy', 'overloaded', 'late'];

/** Gives a pause that grows each time, so that those who wait do not slow down what they wait for. */
export function backoff() {
  let pauses = 0;
  return () => delay(Math.min(100 * 1.5 ** pauses++, 1000));
}

function impatiently(asked) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, patienceMs, { error: { code: 'late' } }).unref();
    void asked.then(resolve).then(() => clearTimeout(timer));
  });
}

/** One place for a worker. As under a supervisor, a process that ends is replaced. */
class Worker {
  paused = false;
  ready = false;
  forcedStops = 0;
  #events = new EventEmitter().setMaxListeners(0);
  #pending = new Map();
  #calls = 0;
  #process;
  #endExpected = false;
  #retired = false;

  constructor(settings, onCrash) {
    this.settings = settings;
    this.onCrash = onCrash;
    this.#spawn();
  }

  #spawn() {
    let errors = '';
    this.#endExpected = false;
    this.runningRelease = this.settings.release;
    this.#process = fork(program, [JSON.stringify(this.settings)], {
      execArgv: ['--expose-gc', `--max-old-space-size=${heapMb}`, '--require', shortLived],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    this.#process.stderr.on('data', (text) => {
      errors += text;
    });
    this.#process.on('error', () => {});
    this.#process.on('message', ({ ready, id, ...answer }) => {
      if (ready) {
        this.ready = true;
        this.#events.emit('ready');
      }
      this.#pending.get(id)?.(answer);
      this.#pending.delete(id);
    });
    this.#process.on('close', (code) => {
      const foundNoDatabase = code === 4;
      if (!this.#endExpected && !foundNoDatabase) this.onCrash(errors);
      [this.ready, this.paused] = [false, false];
      for (const answer of this.#pending.values()) answer({ error: { code: 'process_ended' } });
      this.#pending.clear();
      this.#events.emit('ended');
      if (!this.#retired) this.#spawn();
    });
  }

  call(name, parameters) {
    const id = ++this.#calls;
    this.#process.send({ id, name, parameters });
    return new Promise((resolve) => this.#pending.set(id, resolve));
  }

  async whenReady() {
    if (!this.ready) await once(this.#events, 'ready');
  }

  async end(signal) {
    [this.#endExpected, this.ready] = [true, false];
    const ended = once(this.#events, 'ended');
    this.#process.kill(signal);
    this.#process.kill('SIGCONT');
    const force = () => {
      this.forcedStops++;
      this.#process.kill('SIGKILL');
    };
    const timer = signal === 'SIGTERM' && setTimeout(force, maxStopMs);
    await ended;
    clearTimeout(timer);
  }

  async pause(ms) {
    const paused = this.#process;
    this.paused = true;
    paused.kill('SIGSTOP');
    await delay(ms);
    paused.kill('SIGCONT');
    if (paused === this.#process) this.paused = false;
  }

  skew(ms) {
    this.#process.send({ skew: ms });
  }

  retire() {
    this.#retired = true;
    return this.end('SIGKILL');
  }
}

/** The workers, and the callers' way to them. */
export class Fleet {
  crashes = [];
  repeats = 0;
  /** Stays undefined unless a process executes nothing. */
  answeredWithNoWorker;
  #retired = false;

  constructor(settingsOfEach, random) {
    this.random = random;
    if (settingsOfEach.some(({ executes }) => !executes)) this.answeredWithNoWorker = 0;
    this.workers = settingsOfEach.map(
      (settings) => new Worker(settings, (errors) => this.crashes.push(errors)),
    );
  }

  whenReady() {
    return Promise.all(this.workers.map((worker) => worker.whenReady()));
  }

  /** Asks any worker, again and again, until one gives a clear answer: `{ value }` or `{ error }`, with `wasRepeated`. */
  call(name, ...parameters) {
    return this.#ask(name, parameters, { waits: ['result', 'ask'].includes(parameters[2]) });
  }

  /** Does not ask again while a worker is still at it. */
  callPatiently(name, ...parameters) {
    return this.#ask(name, parameters, { waits: true });
  }

  /** For a write with no key, which cannot be repeated. Gives `{ isUnclear: true }` if it may or may not have counted. */
  callOnce(name, ...parameters) {
    return this.#ask(name, parameters, { waits: true, once: true });
  }

  async #ask(name, parameters, { waits, once }) {
    let wasRepeated = false;
    for (const pause = backoff(); !this.#retired; await pause()) {
      const worker = this.random.pick(this.workers.filter(({ ready }) => ready));
      if (!worker) continue;
      const { runningRelease } = worker;
      const asked = worker.call(name, parameters);
      const answer = await (waits ? asked : impatiently(asked));
      if (faulty.includes(answer.error?.code)) this.repeats++;
      else if (
        !slow.includes(answer.error?.code) &&
        !this.#awaitsDeploy(runningRelease, parameters, answer)
      ) {
        if (!worker.settings.executes) this.answeredWithNoWorker++;
        return { ...answer, wasRepeated };
      }
      if (once) return { isUnclear: true };
      wasRepeated = true;
    }
    return new Promise(() => {});
  }

  /** A process that a deploy has not reached cannot check an amendment of a newer version's request, and says so. */
  #awaitsDeploy(release, parameters, { error }) {
    const isBehind = this.workers.some(({ runningRelease }) => runningRelease > release);
    return isBehind && parameters[2] === 'amend' && error?.code === 'workflow_not_found';
  }

  async retire() {
    if (this.#retired) return;
    this.#retired = true;
    await Promise.all(this.workers.map((worker) => worker.retire()));
  }
}
