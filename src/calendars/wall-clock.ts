import { IANAZone } from 'luxon';

export const dayMs = 86_400_000;
const weekMs = 7 * dayMs;

/** The clock on the wall in one zone. A reading is the epoch milliseconds at which a clock in UTC shows the same. */
export class WallClock {
  readonly #zone: IANAZone;
  readonly #weeklyOffsets = new Map<number, number>();

  constructor(timeZone: string) {
    this.#zone = IANAZone.create(timeZone);
  }

  readingAt(instant: number): number {
    return instant + this.#offsetAt(instant);
  }

  /** When the clock first shows `reading`, or jumps over it. */
  instantOf(reading: number): number {
    const byOldOffset = reading - this.#offsetAt(reading - dayMs);
    if (this.readingAt(byOldOffset) === reading) return byOldOffset;
    const byNewOffset = reading - this.#offsetAt(reading + dayMs);
    if (this.readingAt(byNewOffset) === reading) return byNewOffset;
    let [before, after] = [byNewOffset, byOldOffset];
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (this.readingAt(middle) < reading) before = middle;
      else after = middle;
    }
    return after;
  }

  /** Looking up the zone's rules is slow, and needless in a week that starts and ends with the same offset. */
  #offsetAt(instant: number): number {
    const week = Math.floor(instant / weekMs);
    const offset = this.#offsetOfWeek(week);
    return offset === this.#offsetOfWeek(week + 1) ? offset : this.#lookUp(instant);
  }

  #offsetOfWeek(week: number): number {
    const offset = this.#weeklyOffsets.get(week) ?? this.#lookUp(week * weekMs);
    this.#weeklyOffsets.set(week, offset);
    return offset;
  }

  #lookUp(instant: number): number {
    return Math.round(this.#zone.offset(instant) * 60_000);
  }
}
