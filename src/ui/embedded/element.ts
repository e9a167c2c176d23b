import type { Priority } from '../../client/resources/tasks.ts';
import { endSession as endEverywhere } from '../session/end-session.ts';
import { dispatch, ElementGroup } from './element-group.ts';
import type { Embed, EmbedStore } from './embed-store.ts';
import type {
  Answered,
  EmbedSettings,
  Filter,
  InboxOptions,
  Publication,
  SentRequest,
  Strings,
  View,
} from './options.ts';

export type { Answered, Filter, Publication, SentRequest, Strings, View } from './options.ts';

/** Call it when the person signs out. It clears the inbox in every tab of this origin, with what they had typed. */
export const endSession: () => Promise<void> = endEverywhere;

interface Properties {
  token?: EmbedSettings['token'];
  strings?: Strings;
  /** The tag names of your own custom elements, by the name that `ui:widget` gives. */
  widgets?: Record<string, string>;
  /** Overrides the filter attributes. */
  filter?: Filter;
}

export interface BatonflowElement extends HTMLElement, Properties {
  /** Opens the drawer. The element must be in the page. */
  openTask(taskId: string): void;
  /** Opens one of the person's own requests in the drawer. */
  openRequest(runId: string): void;
  /** Opens the form for a new request. Without a workflow, the person chooses one. */
  newRequest(workflow?: string): void;
  /** Closes the drawer, whatever it shows. */
  closeTask(): void;
}

declare global {
  interface HTMLElementTagNameMap {
    'batonflow-inbox': BatonflowElement;
    'batonflow-badge': BatonflowElement;
    'batonflow-requests': BatonflowElement;
    'batonflow-attention': BatonflowElement;
    'batonflow-designer': BatonflowElement;
  }
  interface GlobalEventHandlersEventMap {
    'batonflow-answered': CustomEvent<Answered>;
    'batonflow-sent': CustomEvent<SentRequest>;
    'batonflow-published': CustomEvent<Publication>;
    'batonflow-count': CustomEvent<{ count: number }>;
  }
}

const propertyNames = ['token', 'strings', 'widgets', 'filter'] as const;

const watchedAttributes = [
  ...['base-url', 'credentials', 'locale', 'time-zone', 'color-scheme'],
  ...['view', 'limit', 'order', 'priority', 'task-type', 'workflow', 'run-id', 'overdue'],
  ...['policy', 'form', 'edit'],
];

// If a handler served this script, the same handler serves the API.
const scriptsHandler = /^(https?:.*)\/embed\/[^/]+$/.exec(import.meta.url)?.[1];

function define(tag: string, embedOf: (element: HTMLElement, filter: Filter) => Embed): void {
  if (customElements.get(tag)) return;

  class EmbedElement extends HTMLElement implements BatonflowElement {
    static observedAttributes = watchedAttributes;
    readonly #properties: Properties = {};
    #group?: ElementGroup;

    constructor() {
      super();
      for (const name of propertyNames) {
        // The page may have set the property before this script loaded.
        Reflect.set(this.#properties, name, Reflect.get(this, name));
        Object.defineProperty(this, name, {
          get: () => this.#properties[name],
          set: (value) => {
            this.#properties[name] = value;
            this.#update();
          },
        });
      }
    }

    connectedCallback(): void {
      this.#update();
    }

    disconnectedCallback(): void {
      this.#update();
    }

    attributeChangedCallback(): void {
      this.#update();
    }

    openTask(taskId: string): void {
      this.#storeFor('a task').open(taskId, { from: this });
    }

    openRequest(runId: string): void {
      this.#storeFor('a request').openRequest({ runId }, this);
    }

    newRequest(workflow?: string): void {
      this.#storeFor('a request').openRequest({ workflow }, this);
    }

    closeTask(): void {
      this.#group?.store.close();
    }

    #storeFor(subject: string): EmbedStore {
      if (!this.#group) throw new Error(`Put <${tag}> in the page before it opens ${subject}.`);
      return this.#group.store;
    }

    #update(): void {
      const { filter, ...properties } = this.#properties;
      const settings = { ...readSettings(this), ...properties };
      const group = this.isConnected ? ElementGroup.at(settings.baseUrl) : undefined;
      if (group !== this.#group) this.#group?.leave(this);
      this.#group = group;
      group?.join(this, embedOf(this, { ...readFilter(this), ...filter }), settings);
    }
  }
  customElements.define(tag, EmbedElement);
}

// Custom elements do not exist during server-side rendering.
if (typeof customElements !== 'undefined') {
  define('batonflow-inbox', (element, filter) => ({
    kind: 'inbox',
    options: {
      view: keywordsOf<View>(element, 'view'),
      limit: Number(element.getAttribute('limit')) || undefined,
      order: keywordsOf<NonNullable<InboxOptions['order']>>(element, 'order')?.[0],
      filter,
    },
  }));
  define('batonflow-requests', (element) => ({
    kind: 'requests',
    options: {
      workflow: textOf(element, 'workflow'),
      limit: Number(element.getAttribute('limit')) || undefined,
    },
  }));
  define('batonflow-attention', () => ({ kind: 'attention' }));
  define('batonflow-designer', (element) => ({
    kind: 'designer',
    options: {
      workflow: textOf(element, 'workflow'),
      policy: textOf(element, 'policy'),
      form: textOf(element, 'form'),
      edit: flagOf(element, 'edit'),
      onPublished: (publication) => dispatch(element, 'batonflow-published', publication),
    },
  }));
  define('batonflow-badge', (element, filter) => ({
    kind: 'badge',
    options: {
      view: keywordsOf<View>(element, 'view')?.[0],
      filter,
      onCount: (count) => dispatch(element, 'batonflow-count', { count }),
    },
  }));
}

function readSettings(element: HTMLElement): EmbedSettings {
  const baseUrl = textOf(element, 'base-url') ?? scriptsHandler ?? '/';
  return {
    baseUrl: new URL(baseUrl, document.baseURI).href.replace(/\/$/, ''),
    credentials: keywordsOf<'include'>(element, 'credentials')?.[0],
    locale: textOf(element, 'locale'),
    timeZone: textOf(element, 'time-zone'),
    colorScheme: keywordsOf<'light' | 'dark' | 'auto'>(element, 'color-scheme')?.[0],
  };
}

function readFilter(element: HTMLElement): Filter {
  return {
    priority: keywordsOf<Priority>(element, 'priority'),
    taskType: listOf(element, 'task-type'),
    workflow: listOf(element, 'workflow'),
    runId: textOf(element, 'run-id'),
    overdue: flagOf(element, 'overdue'),
  };
}

function flagOf(element: HTMLElement, name: string): boolean | undefined {
  return element.hasAttribute(name) ? keywordsOf(element, name)?.[0] !== 'false' : undefined;
}

/** Reads keywords in any letter case. The server rejects unknown ones, and the list then shows its error. */
function keywordsOf<Keyword extends string>(element: HTMLElement, name: string): Keyword[] | undefined {
  return listOf(element, name)?.map((word) => word.toLowerCase() as Keyword);
}

function listOf(element: HTMLElement, name: string): string[] | undefined {
  return textOf(element, name)?.match(/[^\s,]+/g) ?? undefined;
}

function textOf(element: HTMLElement, name: string): string | undefined {
  return element.getAttribute(name)?.trim() || undefined;
}
