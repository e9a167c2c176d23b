import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

const pollMs = 100;

/** Differs after any save, removal or replacement. */
export function stampOf(file: string): string {
  try {
    const { ino, size, mtimeMs } = statSync(file);
    return `${ino} ${size} ${mtimeMs}`;
  } catch {
    return 'missing';
  }
}

/** Polls by path, which unlike the system's events survives a save by rename and works on mounted volumes. */
export class WatchedFiles {
  readonly #stamps = new Map<string, string>();

  /** The stamp is from when the file was read, so that a save during the start is not missed. */
  add(file: string, stamp: string = stampOf(file)): void {
    if (!this.#stamps.has(file)) this.#stamps.set(file, stamp);
  }

  /** After a failure the remedy may be a file that does not exist yet. */
  addFolders(): void {
    for (const file of [...this.#stamps.keys()]) this.add(dirname(file));
  }

  /** Gives a changed file once the writing has come to rest, or nothing once `signal` aborts. */
  async nextChange(signal: AbortSignal): Promise<string | undefined> {
    let before = '';
    while (!signal.aborted) {
      const changed = [...this.#stamps].flatMap(([file, read]) => {
        const stamp = stampOf(file);
        return stamp === read ? [] : { file, stamp };
      });
      const now = JSON.stringify(changed);
      if (changed[0] && now === before) return changed[0].file;
      before = now;
      await delay(pollMs);
    }
    return undefined;
  }
}
