// A row's time is read before its commit.
const marginMs = 500;
const pauseByCost = 50;
const maxPauseMs = 5000;

/**
 * Where a repeated search of a queue begins. The head of its index holds the rows that have been removed, for as long
 * as an old snapshot keeps them. So a search begins at the time of the one before, and only some begin at the very
 * start, to find what committed late. Those take about a fiftieth of the time.
 */
export class Horizon {
  #from = 0;
  #wholeAt = 0;
  #wasWhole = true;
  #lastCostMs = 0;

  /** Runs `search` from a time of the database's. It returns that database's present time. */
  async search(search: (from: number) => Promise<number>): Promise<void> {
    const began = performance.now();
    const isWhole = began >= this.#wholeAt;
    this.#from = (await search(isWhole ? 0 : this.#from)) - marginMs;
    this.#wasWhole = isWhole;
    if (!isWhole) return;
    const ended = performance.now();
    // One slow search may be the machine's doing.
    const costMs = Math.min(ended - began, this.#lastCostMs);
    this.#lastCostMs = ended - began;
    this.#wholeAt = ended + Math.min(costMs * pauseByCost, maxPauseMs);
  }

  /** How long until a search begins at the very start. Undefined if the last one did. */
  get wholeInMs(): number | undefined {
    return this.#wasWhole ? undefined : this.#wholeAt - performance.now();
  }

  /** Makes the next search cover what another has covered from this time on. */
  resumeFrom(time: number): void {
    this.#from = time;
  }
}
