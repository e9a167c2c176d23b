import type { BadgeOptions, InboxOptions } from './options.ts';

export type Part = { kind: 'inbox'; options: InboxOptions } | { kind: 'badge'; options: BadgeOptions };

/** A part, in the host's element that shows it. */
export type Placed = Part & { host: HTMLElement; key: number };

export interface Opened {
  taskId: string;
  /** The list as it stood when the task was opened, so that an answer does not lose the place in it. */
  among: readonly string[];
  from?: HTMLElement;
}

interface State {
  parts: readonly Placed[];
  opened?: Opened;
}

/** What a host's page wants shown. One tree draws it all, and so there is one session and one live stream. */
export class Board {
  #state: State = { parts: [] };
  #lastKey = 0;
  readonly #listeners = new Set<() => void>();

  readonly read = (): State => this.#state;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  place(host: HTMLElement, part: Part): void {
    const { parts } = this.#state;
    const former = parts.find((placed) => placed.host === host);
    const placed = { ...part, host, key: former?.key ?? ++this.#lastKey };
    this.#set({ parts: former ? parts.with(parts.indexOf(former), placed) : [...parts, placed] });
  }

  remove(host: HTMLElement): void {
    this.#set({ parts: this.#state.parts.filter((placed) => placed.host !== host) });
  }

  open(taskId: string, { among = [], from }: Partial<Opened> = {}): void {
    this.#set({ opened: { taskId, among, from } });
  }

  readonly close = (): void => this.#set({ opened: undefined });

  #set(changes: Partial<State>): void {
    this.#state = { ...this.#state, ...changes };
    for (const listener of this.#listeners) listener();
  }
}
