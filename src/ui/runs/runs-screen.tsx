import type { ReactNode } from 'react';
import { EmptyState } from '../common/empty-state.tsx';
import { ListDetail } from '../navigation/list-detail.tsx';
import { PagedList } from '../navigation/paged-list.tsx';
import type { Route } from '../navigation/route.ts';
import { useRuns } from './queries.ts';
import { RunDetail } from './run-detail.tsx';
import { useRunFilters } from './run-filters.tsx';
import { RunRow } from './run-row.tsx';

export function RunsScreen(route: Route): ReactNode {
  const { conditions, controls } = useRunFilters();
  const runs = useRuns(conditions);
  const empty =
    Object.keys(conditions).length > 0 ? (
      <EmptyState title="No run matches">A key must match exactly.</EmptyState>
    ) : (
      <EmptyState title="No runs yet">Runs appear here as they are started.</EmptyState>
    );
  return (
    <ListDetail
      title="All runs"
      route={route}
      controls={controls}
      list={
        <PagedList query={runs} empty={empty}>
          {(run) => <RunRow key={run.runId} run={run} route={route} />}
        </PagedList>
      }
    >
      {route.selected ? (
        <RunDetail runId={route.selected} />
      ) : (
        <EmptyState title="No run is selected">Choose one from the list to see its history.</EmptyState>
      )}
    </ListDetail>
  );
}
