import { useSyncExternalStore } from 'react';

// The place is kept in the hash, so that it survives a reload wherever the page is mounted.

const views = ['inbox', 'done', 'requests', 'runs'] as const;
export type View = (typeof views)[number];

export interface Route {
  view?: View;
  /** The task or run that is open beside the list. */
  selected?: string;
}

export const newRequest = { view: 'requests', selected: 'new' } as const satisfies Route;

export function hrefOf({ view, selected }: Route): string {
  return `#/${[view, selected].filter(Boolean).join('/')}`;
}

export function readRoute(hash: string): Route {
  const [, view, selected] = hash.split('/');
  return { view: views.find((known) => known === view), selected: selected || undefined };
}

export function navigate(route: Route): void {
  location.hash = hrefOf(route);
}

export function useRoute(): Route {
  return readRoute(useSyncExternalStore(subscribe, () => location.hash));
}

function subscribe(onChange: () => void): () => void {
  addEventListener('hashchange', onChange);
  return () => removeEventListener('hashchange', onChange);
}
