import { Progress } from '../progress.ts';

/** Counts the runs that a command has dealt with, and shows that as its progress. */
export class RunCounter {
  readonly #progress = new Progress(0);
  readonly #verb: string;
  readonly #expected: number | undefined;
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
    this.#show();
  }

  /** Makes room for other output. */
  clear(): void {
    this.#progress.clear();
  }

  #show(): void {
    const total = this.#expected === undefined ? '' : ` of ${Math.max(this.#expected, this.#done)}`;
    this.#progress.show(`${this.#verb} open runs: ${this.#done}${total}`);
  }
}
