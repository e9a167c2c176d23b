import { usePrevious } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useState } from 'react';
import { type Client, createClient } from '../../client/client.ts';
import type { Me } from '../../client/types.ts';
import { Loaded } from '../common/loaded.tsx';
import { type Demo, demoKeyOf } from './demo.ts';
import { type Session, SessionContext } from './session.ts';

/** Serves one person for as long as it is mounted. */
export function SessionProvider({ demo, children }: { demo?: Demo; children: ReactNode }): ReactNode {
  const [client] = useState(() =>
    createClient({ baseUrl: './', headers: demo && { 'x-demo-user': demoKeyOf(demo.current) } }),
  );
  const identity = useQuery({ queryKey: ['me'], queryFn: client.me });
  // A host's cookie can come to name someone else, who must not see what the former person read.
  const person = identity.data && JSON.stringify([identity.data.tenant, identity.data.userId]);
  const formerPerson = usePrevious(person);
  useEffect(() => {
    if (formerPerson && person !== formerPerson) location.reload();
  }, [person, formerPerson]);

  return (
    <Loaded query={identity}>
      {(me) => <SessionContext value={toSession(client, me, demo)}>{children}</SessionContext>}
    </Loaded>
  );
}

function toSession(client: Client, me: Me, demo: Demo | undefined): Session {
  return {
    client,
    me,
    demo,
    may: (right) => me.rights.includes(right),
    nameOf(userId) {
      if (userId === me.userId) return 'you';
      return demo?.users.find((user) => user.tenant === me.tenant && user.userId === userId)?.name ?? userId;
    },
  };
}
