import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { DemoUser } from '../../cli/demo-users.ts';
import { hasCode } from '../../client/api-error.ts';
import { createTransport } from '../../client/transport.ts';
import type { View } from '../navigation/route.ts';

export type { DemoUser };

export interface Demo {
  users: DemoUser[];
  current: DemoUser;
  /** Opens where that user left off, unless that is outside `view`. */
  switchTo(user: DemoUser, view?: View): void;
}

/** The value of the header `x-demo-user`. */
export function demoKeyOf({ tenant, userId }: DemoUser): string {
  return `${encodeURIComponent(tenant)}/${encodeURIComponent(userId)}`;
}

/** Null when a host serves the page, with its own authentication. */
export function useDemoUsers(): UseQueryResult<DemoUser[] | null> {
  return useQuery({ queryKey: ['demo-users'], queryFn: readDemoUsers });
}

async function readDemoUsers(): Promise<DemoUser[] | null> {
  try {
    return (await createTransport({ baseUrl: './' }).get<{ items: DemoUser[] }>('demo-users')).items;
  } catch (error) {
    if (hasCode(error, 'route_not_found')) return null;
    throw error;
  }
}
