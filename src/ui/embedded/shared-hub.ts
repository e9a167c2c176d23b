import { Board, type Part } from './board.ts';
import type { HubRoot } from './hub-root.tsx';
import { loadPatiently } from './load-patiently.ts';
import type { Answered, Settings } from './options.ts';

const hubs = new Map<string, SharedHub>();

/** What the elements with one base URL share. A setting that one of them has holds for all. */
export class SharedHub {
  readonly board = new Board();
  readonly #members = new Map<HTMLElement, Settings>();
  readonly #baseUrl: string;
  readonly #root: Promise<HubRoot | undefined> = loadPatiently(() => import('./hub-root.tsx'), {
    board: this.board,
    strings: () => [...this.#members.values()].findLast(({ strings }) => strings)?.strings,
    isWanted: () => this.#members.size > 0,
  }).then((loaded) => loaded?.createHubRoot());

  static at(baseUrl: string): SharedHub {
    const hub = hubs.get(baseUrl) ?? new SharedHub(baseUrl);
    hubs.set(baseUrl, hub);
    return hub;
  }

  private constructor(baseUrl: string) {
    this.#baseUrl = baseUrl;
  }

  join(element: HTMLElement, part: Part, settings: Settings): void {
    this.#members.set(element, settings);
    this.board.place(element, part);
    void this.#draw();
  }

  leave(element: HTMLElement): void {
    this.#members.delete(element);
    this.board.remove(element);
    void this.#draw();
  }

  async #draw(): Promise<void> {
    // The wait also lets an element that is only being moved come back.
    const root = await this.#root;
    if (hubs.get(this.#baseUrl) !== this) return;
    if (!root || this.#members.size === 0) {
      hubs.delete(this.#baseUrl);
      return root?.unmount();
    }
    const given = [...this.#members.values()].flatMap(Object.entries).filter(([, value]) => value != null);
    root.render({
      ...(Object.fromEntries(given) as Settings),
      board: this.board,
      onAnswered: this.#announce,
    });
  }

  readonly #announce = (detail: Answered): void => {
    const opener = this.board.read().opened?.from;
    const [first] = this.#members.keys();
    (opener?.isConnected ? opener : first)?.dispatchEvent(
      new CustomEvent('batonflow-answered', { detail, bubbles: true, composed: true }),
    );
  };
}
