const redrawMs = 100;
const logLineMs = 5000;

/** Tells of work that lasts, on standard error: one redrawn line on a terminal, and a line now and then in a log. */
export class Progress {
  readonly #onTerminal = process.stderr.isTTY && process.env.TERM !== 'dumb';
  #nextAt: number;
  #drawn = false;

  constructor(firstAfterMs = 1000) {
    this.#nextAt = performance.now() + firstAfterMs;
  }

  show(text: string): void {
    if (performance.now() < this.#nextAt) return;
    this.clear();
    process.stderr.write(this.#onTerminal ? text : `${text}\n`);
    this.#drawn = this.#onTerminal;
    this.#nextAt = performance.now() + (this.#onTerminal ? redrawMs : logLineMs);
  }

  clear(): void {
    if (this.#drawn) process.stderr.write('\r\x1b[K');
    this.#drawn = false;
  }
}
