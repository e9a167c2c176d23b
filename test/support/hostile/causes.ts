import { appendFileSync, existsSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

export const hostileTenant = 'hostile';

/**
 * What makes the hostile tenant's code misbehave, and how often it has. They are files, so that every process sees
 * them and a crash loses none.
 */
export class Causes {
  readonly #directory: string;
  readonly #removals = new Map<string, Promise<void>>();

  constructor(directory: string) {
    this.#directory = directory;
  }

  has(cause: string): boolean {
    return existsSync(this.#pathOf('cause', cause));
  }

  add(cause: string): void {
    writeFileSync(this.#pathOf('cause', cause), '');
  }

  remove(cause: string): void {
    rmSync(this.#pathOf('cause', cause), { force: true });
  }

  async during<Result>(cause: string, work: () => Promise<Result>): Promise<Result> {
    this.add(cause);
    try {
      return await work();
    } finally {
      this.remove(cause);
    }
  }

  /** Hangs for as long as the cause is there, and notes that it did. */
  async hang(cause: string): Promise<void> {
    if (!this.has(cause)) return;
    this.note(cause);
    if (!this.#removals.has(cause)) this.#removals.set(cause, this.#watch(cause));
    await this.#removals.get(cause);
  }

  note(event: string): void {
    appendFileSync(this.#pathOf('noted', event), '.');
  }

  timesNoted(event: string): number {
    return statSync(this.#pathOf('noted', event), { throwIfNoEntry: false })?.size ?? 0;
  }

  async #watch(cause: string): Promise<void> {
    do await delay(25);
    while (this.has(cause));
    this.#removals.delete(cause);
  }

  #pathOf(kind: string, name: string): string {
    return join(this.#directory, `${kind} ${name}`);
  }
}
