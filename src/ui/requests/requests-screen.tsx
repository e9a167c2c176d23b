import { useDebouncedValue } from '@mantine/hooks';
import { Send } from 'lucide-react';
import type { ReactNode } from 'react';
import { EmptyState } from '../common/feedback/states.tsx';
import { maxSearchLength, searchDelayMs } from '../common/inputs/search-input.tsx';
import { ListDetail, NewButton } from '../common/layout/page.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { LinksContext, type RequestPlace, useLinks } from '../navigation/links.tsx';
import { requestLinks } from '../navigation/request-links.ts';
import { hrefOf, navigate, type Route, useRoute } from '../navigation/route.ts';
import { type ListFilter, RequestControls, RequestList, statusFilters } from './request-list.tsx';
import { RequestPane } from './request-pane.tsx';

export function RequestsScreen(): ReactNode {
  const { t } = useI18n();
  const route = useRoute();
  const { filter, place } = readRequestsRoute(route);
  const [search] = useDebouncedValue(filter.search, searchDelayMs);
  const links = { ...useLinks(), ...requestLinks(paramsOf(filter)) };
  const setFilter = (next: ListFilter): void =>
    navigate(
      place ? requestLinks(paramsOf(next)).hrefOfRequest(place) : hrefOf(['requests'], paramsOf(next)),
      { replace: true },
    );
  return (
    <LinksContext value={links}>
      <ListDetail
        title={t('My requests')}
        selected={place && route.path.join('/')}
        backHref={hrefOf(['requests'], paramsOf(filter))}
        aside={<NewButton href={links.hrefOfRequest({})} variant="default" label={t('New request')} />}
        controls={<RequestControls filter={filter} onChange={setFilter} />}
        list={<RequestList filter={{ ...filter, search }} selected={place} />}
      >
        {place ? (
          <RequestPane place={place} />
        ) : (
          <EmptyState icon={Send} title={t('No request is selected')}>
            {t('Choose one from the list, or start a new one.')}
          </EmptyState>
        )}
      </ListDetail>
    </LinksContext>
  );
}

/** Invalid parts of the address are ignored. */
function readRequestsRoute({ path, params }: Route): { filter: ListFilter; place?: RequestPlace } {
  const [, selected, action] = path[0] === 'requests' ? path : [];
  const status = params.get('status')?.toLowerCase() ?? '';
  const filter = {
    search: (params.get('search') ?? '').slice(0, maxSearchLength),
    status: Object.hasOwn(statusFilters, status) ? (status as ListFilter['status']) : undefined,
    workflow: params.get('workflow') || undefined,
  };
  if (!selected) return { filter };
  if (selected === 'new') return { filter, place: { workflow: params.get('kind') || undefined } };
  return { filter, place: { runId: selected, isAmending: action === 'amend' } };
}

function paramsOf({ search, status, workflow }: ListFilter): Record<string, string | undefined> {
  return { search: search || undefined, status, workflow };
}
