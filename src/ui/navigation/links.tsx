import { Anchor, type AnchorProps } from '@mantine/core';
import { createContext, type ReactNode, use } from 'react';

/** One of the person's requests, or without `runId` the form for a new one. */
export interface RequestPlace {
  runId?: string;
  isAmending?: boolean;
  /** The kind of a new request. Left out, the person chooses. */
  workflow?: string;
}

/** How to reach tasks and runs, which differs between our own page and a host's. */
export interface Links {
  openTask(taskId: string): void;
  /** Missing where a task has no address, as in a drawer. */
  hrefOfTask?(taskId: string): string;
  /** `replace` adds no entry to the browser's history. */
  openRequest(place: RequestPlace, options?: { replace?: boolean }): void;
  /** Missing where a request has no address. */
  hrefOfRequest?(place: RequestPlace): string;
  /** Missing where there are no screens for runs. */
  hrefOfRun?(runId: string, as: 'operator' | 'requester'): string;
}

export const LinksContext = createContext<Links>({ openTask() {}, openRequest() {} });

export function useLinks(): Links {
  return use(LinksContext);
}

export function TaskLink({
  taskId,
  ...props
}: AnchorProps & { taskId: string; children: ReactNode }): ReactNode {
  const { openTask, hrefOfTask } = useLinks();
  if (hrefOfTask) return <Anchor href={hrefOfTask(taskId)} {...props} />;
  return <Anchor component="button" type="button" ta="start" onClick={() => openTask(taskId)} {...props} />;
}

/** False when embedded: the host's history and service worker are not ours. Only our own page has screens for runs. */
export function useOwnsPage(): boolean {
  return useLinks().hrefOfRun !== undefined;
}
