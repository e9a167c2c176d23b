/**
 * Runs `pass` now and then, never twice at once: every `intervalMs`, and sooner when woken.
 * A wake during a pass causes another, so none is lost.
 */
export class Loop {
  readonly #pass: () => Promise<void>;
  readonly #intervalMs: number;
  readonly #onError: (error: unknown) => void;
  #active = false;
  #running: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #nextPassAt = Number.POSITIVE_INFINITY;

  constructor(pass: () => Promise<void>, intervalMs: number, onError: (error: unknown) => void) {
    this.#pass = pass;
    this.#intervalMs = intervalMs;
    this.#onError = onError;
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

  async stop(): Promise<void> {
    this.#active = false;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    const delayMs = Math.min(this.#nextPassAt - performance.now(), this.#intervalMs);
    if (delayMs > 0) this.#timer = setTimeout(() => this.#begin(), delayMs);
    else this.#begin();
  }

  #begin(): void {
    this.#running = new Promise((resolve) => setImmediate(resolve))
      .then(() => {
        this.#nextPassAt = Number.POSITIVE_INFINITY;
        return this.#active ? this.#pass() : undefined;
      })
      .catch((error) => {
        // Wakes are dropped after a failure, so that an outage is not hammered.
        this.#nextPassAt = Number.POSITIVE_INFINITY;
        this.#onError(error);
      })
      .then(() => {
        this.#running = undefined;
        if (this.#active) this.#schedule();
      });
  }
}
