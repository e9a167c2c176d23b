import { type Embed, EmbedStore } from './embed-store.ts';
import type { EmbeddedRoot } from './embedded-app-root.tsx';
import { importWithRetry } from './import-with-retry.ts';
import type { EmbedSettings } from './options.ts';

const groups = new Map<string, ElementGroup>();

/** The custom elements with one base URL. They share one app, and a setting on any of them applies to all. */
export class ElementGroup {
  readonly store = new EmbedStore();
  readonly #members = new Map<HTMLElement, EmbedSettings>();
  readonly #baseUrl: string;
  readonly #root: Promise<EmbeddedRoot | undefined> = importWithRetry(
    () => import('./embedded-app-root.tsx'),
    {
      store: this.store,
      strings: () => [...this.#members.values()].findLast(({ strings }) => strings)?.strings,
      isWanted: () => this.#members.size > 0,
    },
  ).then((loaded) => loaded?.createEmbeddedRoot());

  static at(baseUrl: string): ElementGroup {
    const group = groups.get(baseUrl) ?? new ElementGroup(baseUrl);
    groups.set(baseUrl, group);
    return group;
  }

  private constructor(baseUrl: string) {
    this.#baseUrl = baseUrl;
  }

  join(element: HTMLElement, embed: Embed, settings: EmbedSettings): void {
    this.#members.set(element, settings);
    this.store.mount(element, embed);
    void this.#render();
  }

  leave(element: HTMLElement): void {
    this.#members.delete(element);
    this.store.remove(element);
    void this.#render();
  }

  async #render(): Promise<void> {
    // Waiting also gives an element that is only being moved time to reconnect.
    const root = await this.#root;
    if (groups.get(this.#baseUrl) !== this) return;
    if (!root || this.#members.size === 0) {
      groups.delete(this.#baseUrl);
      return root?.unmount();
    }
    const given = [...this.#members.values()].flatMap(Object.entries).filter(([, value]) => value != null);
    root.render({
      ...(Object.fromEntries(given) as EmbedSettings),
      store: this.store,
      onAnswered: (detail) => this.#dispatch('batonflow-answered', detail),
      onSent: (detail) => this.#dispatch('batonflow-sent', detail),
    });
  }

  #dispatch(type: string, detail: object): void {
    const opener = this.store.read().drawer?.from;
    const [first] = this.#members.keys();
    dispatch(opener?.isConnected ? opener : first, type, detail);
  }
}

export function dispatch(element: HTMLElement | undefined, type: string, detail: object): void {
  element?.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
}
