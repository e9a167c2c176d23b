import { Store } from '../common/store.ts';
import type { RequestPlace } from '../navigation/links.tsx';
import type { BadgeOptions, DesignerOptions, InboxOptions, RequestsOptions } from './options.ts';

export type Embed =
  | { kind: 'inbox'; options: InboxOptions }
  | { kind: 'badge'; options: BadgeOptions }
  | { kind: 'requests'; options: RequestsOptions }
  | { kind: 'designer'; options: DesignerOptions }
  | { kind: 'attention' };

/** An embed, with the host's element that shows it. */
export type MountedEmbed = Embed & { host: HTMLElement; key: number };

export interface TaskDrawerState {
  taskId: string;
  /** The list when the task was opened, so that answering a task does not lose the position in it. */
  taskIds: readonly string[];
  from?: HTMLElement;
}

export type DrawerState = TaskDrawerState | { request: RequestPlace; from?: HTMLElement };

interface State {
  embeds: readonly MountedEmbed[];
  drawer?: DrawerState;
}

/** What a host's page wants shown. One React tree renders it all, so there is one session and one live stream. */
export class EmbedStore extends Store<State> {
  #lastKey = 0;

  constructor() {
    super({ embeds: [] });
  }

  mount(host: HTMLElement, embed: Embed): void {
    const { embeds } = this.read();
    const previous = embeds.find((mounted) => mounted.host === host);
    const mounted = { ...embed, host, key: previous?.key ?? ++this.#lastKey };
    this.#set({ embeds: previous ? embeds.with(embeds.indexOf(previous), mounted) : [...embeds, mounted] });
  }

  remove(host: HTMLElement): void {
    this.#set({ embeds: this.read().embeds.filter((mounted) => mounted.host !== host) });
  }

  open(taskId: string, { taskIds = [], from }: Partial<TaskDrawerState> = {}): void {
    this.#set({ drawer: { taskId, taskIds, from } });
  }

  openRequest(request: RequestPlace, from = this.read().drawer?.from): void {
    this.#set({ drawer: { request, from } });
  }

  readonly close = (): void => this.#set({ drawer: undefined });

  #set(changes: Partial<State>): void {
    this.publish({ ...this.read(), ...changes });
  }
}
