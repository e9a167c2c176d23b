import { createContext, use, useMemo, useSyncExternalStore } from 'react';

// The route is kept in the hash, so that it survives a reload wherever the page is mounted.

/** `#/inbox/mine/<taskId>?priority=high` has the path `['inbox', 'mine', taskId]`. The first names the section. */
export interface Route {
  path: string[];
  params: URLSearchParams;
}

type Params = URLSearchParams | Record<string, string | undefined>;

/** Leaves out the segments and parameters that are undefined. */
export function hrefOf(path: readonly (string | undefined)[], params: Params = {}): string {
  const entries = params instanceof URLSearchParams ? [...params] : Object.entries(params);
  const search = String(
    new URLSearchParams(entries.filter((entry): entry is [string, string] => entry[1] !== undefined)),
  );
  const segments = path.flatMap((segment) => (segment ? encodeURIComponent(segment) : []));
  return `#/${segments.join('/')}${search && `?${search}`}`;
}

/** `replace` adds no history entry, which suits typing and moving through a list. */
export function navigate(href: string, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', href);
  dispatchEvent(new HashChangeEvent('hashchange'));
}

/** Where the route is kept. */
export interface Router {
  read(): string;
  subscribe(onChange: () => void): () => void;
  navigate: typeof navigate;
}

export const pageRouter: Router = { read: () => location.hash, subscribe, navigate };

/** A host's address and history are not ours, so screens in its page get a router of their own. */
export const RouterContext = createContext(pageRouter);

export function useRoute(): Route {
  const router = use(RouterContext);
  const hash = useSyncExternalStore(router.subscribe, router.read);
  return useMemo(() => readRoute(hash), [hash]);
}

/** `navigate`, for a screen that a host may embed. */
export function useNavigate(): Router['navigate'] {
  return use(RouterContext).navigate;
}

export function readRoute(hash: string): Route {
  const [, path = '', search] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  // Unlike decodeURIComponent, this never throws.
  const decode = (segment: string): string => new URLSearchParams(`s=${segment}`).get('s') as string;
  return { path: path.split('/').filter(Boolean).map(decode), params: new URLSearchParams(search) };
}

function subscribe(onChange: () => void): () => void {
  addEventListener('hashchange', onChange);
  return () => removeEventListener('hashchange', onChange);
}
