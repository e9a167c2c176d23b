const redrawMs = 100;
const logLineMs = 5000;

/** On a terminal, one line that is drawn again. In a log, a line now and then. It goes to standard error. */
export class Progress {
  readonly #verb: string;
  readonly #expected: number | undefined;
  readonly #onTerminal = process.stderr.isTTY && process.env.TERM !== 'dumb';
  #shownAt = 0;
  #done = 0;

  constructor(verb: string, expected: number | undefined) {
    this.#verb = verb;
    this.#expected = expected;
    this.#show();
  }

  get done(): number {
    return this.#done;
  }

  tick(): void {
    this.#done++;
    if (performance.now() - this.#shownAt >= (this.#onTerminal ? redrawMs : logLineMs)) this.#show();
  }

  /** Makes room for other output. */
  clear(): void {
    if (this.#onTerminal) process.stderr.write('\r\x1b[K');
  }

  #show(): void {
    const total = this.#expected === undefined ? '' : ` of ${Math.max(this.#expected, this.#done)}`;
    this.clear();
    process.stderr.write(`${this.#verb} open runs: ${this.#done}${total}${this.#onTerminal ? '' : '\n'}`);
    this.#shownAt = performance.now();
  }
}
