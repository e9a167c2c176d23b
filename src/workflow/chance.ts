import { createHash } from 'node:crypto';
import { v4 } from 'uuid';

/** Values that repeat on replay, and that no one can guess without the run's seed. */
export class Chance {
  readonly #seed: string;
  #draws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  random(): number {
    return Number(this.#draw().readBigUInt64BE() >> 11n) / 2 ** 53;
  }

  uuid(): string {
    return v4({ random: this.#draw() });
  }

  #draw(): Buffer {
    return createHash('sha256')
      .update(`${this.#seed}:${this.#draws++}`)
      .digest();
  }
}
