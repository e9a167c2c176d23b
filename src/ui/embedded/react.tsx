import {
  type ComponentType,
  type CSSProperties,
  createContext,
  type ReactNode,
  use,
  useEffect,
  useMemo,
  useRef,
  useState,
} from 'react';
import { endSession as endEverywhere } from '../session/end-session.ts';
import { type Embed, EmbedStore } from './embed-store.ts';
import type { EmbeddedAppProps } from './embedded-app.tsx';
import { eventBoundary } from './event-boundary.ts';
import { importWithRetry } from './import-with-retry.ts';
import type {
  Answered,
  BadgeOptions,
  DesignerOptions,
  EmbedSettings,
  InboxOptions,
  RequestsOptions,
  SentRequest,
  WidgetProps,
} from './options.ts';

export type { Answered, Filter, Publication, SentRequest, Strings, View, WidgetProps } from './options.ts';

/** Call it when the person signs out. It clears the inbox in every tab of this origin, with what they had typed. */
export const endSession: () => Promise<void> = endEverywhere;

export interface BatonflowProviderProps extends EmbedSettings {
  /** Your own form widgets, by the name that `ui:widget` gives: a component, or a custom element's tag name. */
  // biome-ignore lint/suspicious/noExplicitAny: each widget has its own type of value.
  widgets?: Record<string, ComponentType<WidgetProps<any>> | string>;
  onAnswered?(answered: Answered): void;
  /** The person has sent a new request. */
  onSent?(sent: SentRequest): void;
  children?: ReactNode;
}

interface Styled {
  className?: string;
  style?: CSSProperties;
}

export type TaskInboxProps = InboxOptions & Styled;
export type TaskBadgeProps = BadgeOptions & Styled;
export type MyRequestsProps = RequestsOptions & Styled;
export type AttentionListProps = Styled;
export type DesignerProps = DesignerOptions & Styled;

export interface TaskDrawer {
  openTask(taskId: string): void;
  /** Opens one of the person's own requests. */
  openRequest(runId: string): void;
  /** Opens the form for a new request. Without a workflow, the person chooses one. */
  newRequest(workflow?: string): void;
  close(): void;
}

const StoreContext = createContext<EmbedStore | undefined>(undefined);

/** Provides the session, the toasts and the drawer. Its children render without waiting for its script. */
export function BatonflowProvider({ children, ...settings }: BatonflowProviderProps): ReactNode {
  const [store] = useState(() => new EmbedStore());
  const [loaded, setLoaded] = useState<{ EmbeddedApp: ComponentType<EmbeddedAppProps> }>();
  const strings = useRef(settings.strings);
  // In an effect, so that a server never loads it.
  useEffect(() => {
    let isMounted = true;
    const options = { store, strings: () => strings.current, isWanted: () => isMounted };
    void importWithRetry(() => import('./embedded-app.tsx'), options).then(
      (script) => script && setLoaded({ EmbeddedApp: script.EmbeddedApp }),
    );
    return () => {
      isMounted = false;
    };
  }, [store]);
  return (
    <StoreContext value={store}>
      {children}
      {loaded && <loaded.EmbeddedApp store={store} {...settings} />}
    </StoreContext>
  );
}

/** A compact list of the person's tasks, which open in a drawer. */
export function TaskInbox({ className, style, ...options }: TaskInboxProps): ReactNode {
  return (
    <div ref={useEmbed({ kind: 'inbox', options })} className={className} style={style} {...eventBoundary} />
  );
}

/** How many tasks are waiting. It shows nothing while there are none. */
export function TaskBadge({ className, style, ...options }: TaskBadgeProps): ReactNode {
  return <span ref={useEmbed({ kind: 'badge', options })} className={className} style={style} />;
}

/** The person's requests and drafts, which open in a drawer, with a button for a new one. */
export function MyRequests({ className, style, ...options }: MyRequestsProps): ReactNode {
  return (
    <div
      ref={useEmbed({ kind: 'requests', options })}
      className={className}
      style={style}
      {...eventBoundary}
    />
  );
}

/** For administrators: the tasks, runs and messages that are stuck, each with its remedy. */
export function AttentionList({ className, style }: AttentionListProps): ReactNode {
  return <div ref={useEmbed({ kind: 'attention' })} className={className} style={style} {...eventBoundary} />;
}

/** For administrators: the tenant's workflows, policies and forms, to design, try and publish. It fills its element. */
export function Designer({ className, style, ...options }: DesignerProps): ReactNode {
  return (
    <div
      ref={useEmbed({ kind: 'designer', options })}
      className={className}
      style={style}
      {...eventBoundary}
    />
  );
}

/** Opens a task or a request from your own links and buttons. */
export function useTaskDrawer(): TaskDrawer {
  const store = useStore();
  return useMemo(
    () => ({
      openTask: (taskId) => store.open(taskId),
      openRequest: (runId) => store.openRequest({ runId }),
      newRequest: (workflow) => store.openRequest({ workflow }),
      close: store.close,
    }),
    [store],
  );
}

function useStore(): EmbedStore {
  const store = use(StoreContext);
  if (!store)
    throw new Error(
      'TaskInbox, TaskBadge, MyRequests, AttentionList, Designer and useTaskDrawer need a BatonflowProvider above them.',
    );
  return store;
}

function useEmbed(embed: Embed): (host: HTMLElement | null) => void {
  const store = useStore();
  const [host, setHost] = useState<HTMLElement | null>(null);
  useEffect(() => {
    if (host) store.mount(host, embed);
  });
  useEffect(() => (host ? () => store.remove(host) : undefined), [store, host]);
  return setHost;
}
