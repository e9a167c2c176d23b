import { AsyncResource } from 'node:async_hooks';
import { setImmediate } from 'node:timers';

/** Is told how a loop's passes go, in order to notice one that is stuck. */
export interface PassWatch {
  /** The loop's name, for operators. */
  readonly job: string;
  begin(): void;
  progressed(): void;
  end(): void;
}

/** Is shown each new loop. It may return a function that gives the time between that loop's polls. */
type Pacer = (loop: Loop, intervalMs: number, job: string) => (() => number) | undefined;

let pacer: Pacer | undefined;

/** For tests. It affects every loop that the process creates until it is replaced. */
export function setPacer(replacement: Pacer | undefined): void {
  pacer = replacement;
}

/**
 * A polling loop. It runs `pass` every `intervalMs`, sooner when woken, and never twice at once.
 * A wake during a pass causes another, so none is lost.
 */
export class Loop {
  readonly #pass: () => Promise<void>;
  readonly #intervalMs: number;
  readonly #pacedMs: (() => number) | undefined;
  readonly #onError: (error: unknown) => void;
  readonly #watch: PassWatch;
  /** A pass must not see the async context of whoever woke it. */
  readonly #asyncScope = new AsyncResource('batonflow');
  #active = false;
  #running: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #nextPassAt = Number.POSITIVE_INFINITY;

  constructor(
    pass: () => Promise<void>,
    intervalMs: number,
    onError: (error: unknown) => void,
    watch: PassWatch,
  ) {
    this.#pass = pass;
    this.#intervalMs = intervalMs;
    this.#pacedMs = pacer?.(this, intervalMs, watch.job);
    this.#onError = onError;
    this.#watch = watch;
  }

  start(): void {
    this.#active = true;
    this.wake();
  }

  wake(inMs = 0): void {
    const at = performance.now() + inMs;
    if (!this.#active || at >= this.#nextPassAt) return;
    this.#nextPassAt = at;
    if (!this.#running) this.#schedule();
  }

  /** A pass that may be long calls this after each piece of its work, so that it is not taken for stuck. */
  progressed(): void {
    this.#watch.progressed();
  }

  async stop(): Promise<void> {
    this.#active = false;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    const begin = (): void => {
      this.#running = this.#asyncScope.runInAsyncScope(() => this.#run());
    };
    const delayMs = this.#nextPassAt - performance.now();
    if (delayMs > 0) this.#timer = setTimeout(begin, delayMs);
    else begin();
  }

  async #run(): Promise<void> {
    await new Promise((resolve) => setImmediate(resolve));
    this.#nextPassAt = performance.now() + (this.#pacedMs?.() ?? this.#intervalMs);
    this.#watch.begin();
    try {
      if (this.#active) await this.#pass();
    } catch (error) {
      // The wakes so far are dropped, so that an outage is not hammered.
      this.#nextPassAt = performance.now() + this.#intervalMs;
      this.#onError(error);
    }
    this.#watch.end();
    this.#running = undefined;
    if (this.#active) this.#schedule();
  }
}
