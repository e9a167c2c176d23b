import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useMemo } from 'react';
import type { Client } from '../../client/client.ts';
import type { Me } from '../../client/types.ts';
import { Loaded } from '../common/loaded.tsx';
import { Toasts } from '../common/toasts.tsx';
import { LiveUpdates } from '../live/live-updates.tsx';
import { QueryScope } from '../live/query-scope.tsx';
import { Names } from './names.ts';
import { type Session, SessionContext } from './session.ts';

interface Props {
  client: Client;
  children: ReactNode;
}

/** Shows its children once it is known who is here, and keeps what they read up to date. */
export function SessionProvider(props: Props): ReactNode {
  return (
    <QueryScope>
      <Identified {...props} />
    </QueryScope>
  );
}

function Identified({ client, children }: Props): ReactNode {
  const identity = useQuery({ queryKey: ['me'], queryFn: client.me });
  return (
    <Loaded query={identity}>
      {(me) => (
        // A host's cookie can come to name someone else, who must not see what the former person read.
        <QueryScope key={JSON.stringify([me.tenant, me.userId])}>
          <Person client={client} me={me} recheck={identity.refetch}>
            {children}
          </Person>
        </QueryScope>
      )}
    </Loaded>
  );
}

function Person({ client, me, recheck, children }: Props & { me: Me; recheck(): unknown }): ReactNode {
  const session = useMemo(
    (): Session => ({
      client,
      me,
      may: (...rights) => rights.some((right) => me.rights.includes(right)),
      hasDirectory: me.hasDirectory,
      names: new Names(client.people),
    }),
    [client, me],
  );
  return (
    <SessionContext value={session}>
      <Toasts>
        <LiveUpdates onBatch={recheck}>{children}</LiveUpdates>
      </Toasts>
    </SessionContext>
  );
}
