import type { ReactNode } from 'react';
import { EmptyState } from '../common/empty-state.tsx';
import { ListDetail } from '../navigation/list-detail.tsx';
import { PagedList } from '../navigation/paged-list.tsx';
import type { Route } from '../navigation/route.ts';
import { useRuns } from './queries.ts';
import { RunDetail } from './run-detail.tsx';
import { RunRow } from './run-row.tsx';

export function RunsScreen(route: Route): ReactNode {
  const runs = useRuns();
  return (
    <ListDetail
      title="All runs"
      route={route}
      list={
        <PagedList
          query={runs}
          empty={<EmptyState title="No runs yet">Runs appear here as they are started.</EmptyState>}
        >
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
