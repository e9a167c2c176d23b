import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useSession } from '../session/session.ts';
import { useNames } from '../session/use-names.ts';
import type { Facet, ListQuery } from './inbox-route.ts';
import { facetValueName } from './list-words.ts';

interface Choice {
  value: string;
  label: string;
}

/** The values that the view's tasks have, and the chosen one even if none has it. */
export function useFacet(facet: Facet, query: ListQuery): { choices: Choice[]; error: Error | null } {
  const { client } = useSession();
  const nameOf = useNames();
  const { view, status, [facet]: chosen } = query;
  const { data, error } = useQuery({
    queryKey: ['tasks', 'facet', facet, view, status],
    queryFn: () => client.tasks.count({ view, status, groupBy: facet }),
    placeholderData: keepPreviousData,
  });
  const found = data?.groups ?? [];
  const missing = chosen && !found.some(({ key }) => key === chosen) ? [{ key: chosen }] : [];
  const choices = [...found, ...missing]
    .map((group) => ({ value: group.key, label: facetValueName(facet, group, nameOf) }))
    .sort((a, b) => a.label.localeCompare(b.label));
  return { choices, error };
}
