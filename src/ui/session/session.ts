import { createContext, use } from 'react';
import type { Client } from '../../client/client.ts';
import type { Me, Right } from '../../client/types.ts';
import type { Names } from './names.ts';

export interface Session {
  client: Client;
  me: Me;
  /** Whether the person has any of the rights. */
  may(...rights: Right[]): boolean;
  /** Whether the host can say who its people are. */
  hasDirectory: boolean;
  names: Names;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = use(SessionContext);
  if (!session) throw new Error('useSession needs a SessionProvider above it.');
  return session;
}
