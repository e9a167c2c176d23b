import type { Destination } from './entry.ts';

/** Counts each target's attempts on its own, so that a slow handler holds up no other. */
export class Slots {
  readonly #free = new Map<string, number>();
  /** Targets with entries waiting in the database for a slot. */
  readonly #backlogged = new Set<string>();

  constructor(destinations: ReadonlyMap<string, Destination>) {
    for (const [target, { slots }] of destinations) this.#free.set(target, slots);
  }

  /** The targets that have room. The rest may have a backlog that no one has looked for. */
  survey(): string[] {
    const open: string[] = [];
    for (const [target, free] of this.#free) {
      if (free > 0) open.push(target);
      else this.#backlogged.add(target);
    }
    return open;
  }

  take(target: string): boolean {
    const free = this.#free.get(target);
    if (free) this.#free.set(target, free - 1);
    else if (free === 0) this.#backlogged.add(target);
    return Boolean(free);
  }

  /** Takes a slot for a new entry, which must not pass those that are waiting. */
  takeUnlessBacklogged(target: string): boolean {
    return !this.#backlogged.has(target) && this.take(target);
  }

  /** Gives true if entries are waiting for the slot. */
  release(target: string): boolean {
    this.#free.set(target, (this.#free.get(target) ?? 0) + 1);
    return this.#backlogged.has(target);
  }

  hasRoom(target: string): boolean {
    return (this.#free.get(target) ?? 0) > 0;
  }

  noteBacklog(target: string): void {
    this.#backlogged.add(target);
  }

  clearBacklog(targets: readonly string[]): void {
    for (const target of targets) this.#backlogged.delete(target);
  }
}
