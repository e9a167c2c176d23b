import { createContext, use } from 'react';
import type { Client } from '../../client/client.ts';
import type { Me, Right } from '../../client/types.ts';
import type { Demo } from './demo.ts';

export interface Session {
  client: Client;
  me: Me;
  may(right: Right): boolean;
  /** What to call a person: "you", their name where it is known, or else their id. */
  nameOf(userId: string): string;
  /** Set under `batonflow dev`. */
  demo?: Demo;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = use(SessionContext);
  if (!session) throw new Error('useSession needs a SessionProvider above it.');
  return session;
}
