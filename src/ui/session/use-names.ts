import { useSyncExternalStore } from 'react';
import { useSession } from './session.ts';

/** Gives what to call a person: their name, or their id if the host has none for them. */
export function useNames(): (userId: string) => string {
  const { names } = useSession();
  return useSyncExternalStore(names.subscribe, names.reader);
}
