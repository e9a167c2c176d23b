import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { Absence } from '../../client/resources/people.ts';
import { useSession } from '../session/session.ts';

// An absence that starts now uses the server's clock, which may be ahead of the browser's.
const clockSlackMs = 5 * 60_000;

/** The user's current or upcoming absence. */
export function useAbsence(): UseQueryResult<Absence | null> {
  const { client, me, may } = useSession();
  return useQuery({
    queryKey: ['absence'],
    queryFn: async () => (await client.people.getAbsence(me.userId)) ?? null,
    enabled: may('tasks:work', 'tasks:admin'),
  });
}

export function isAbsent(absence: Absence | null | undefined, now: number): boolean {
  return !!absence && Date.parse(absence.from) <= now + clockSlackMs && now < Date.parse(absence.until);
}
