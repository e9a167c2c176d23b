import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { SelectOption } from '../../common/inputs/select.tsx';
import { useLocalizer, useSession } from '../../session/session.ts';
import type { Facet, ListQuery } from '../inbox-route.ts';
import { facetValueName } from '../labels.ts';

/** The values that the view's tasks have, and the chosen one even if none has it. */
export function useFacet(facet: Facet, query: ListQuery): { choices: SelectOption[]; error: Error | null } {
  const { client } = useSession();
  const localizer = useLocalizer();
  const { view, status, [facet]: chosen } = query;
  const { data, error } = useQuery({
    queryKey: ['tasks', 'facet', facet, view, status],
    queryFn: () => client.tasks.count({ view, status, groupBy: facet }),
    placeholderData: keepPreviousData,
  });
  const found = data?.groups ?? [];
  const missing = chosen && !found.some(({ key }) => key === chosen) ? [{ key: chosen }] : [];
  const choices = [...found, ...missing]
    .map((group) => ({ value: group.key, label: facetValueName(localizer, facet, group) }))
    .sort((a, b) => a.label.localeCompare(b.label));
  return { choices, error };
}
