import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { EmptyState } from '../common/empty-state.tsx';
import { ListDetail } from '../navigation/list-detail.tsx';
import { PagedList } from '../navigation/paged-list.tsx';
import { hrefOf, newRequest, type Route } from '../navigation/route.ts';
import { useSession } from '../session/session.ts';
import { NewRequest } from './new-request.tsx';
import { useRuns } from './queries.ts';
import { RunDetail } from './run-detail.tsx';
import { RunRow } from './run-row.tsx';

export function RequestsScreen(route: Route): ReactNode {
  const runs = useRuns({ startedBy: useSession().me.userId });
  return (
    <ListDetail
      title="My requests"
      route={route}
      controls={
        <Button component="a" size="xs" href={hrefOf(newRequest)}>
          New request
        </Button>
      }
      list={
        <PagedList
          query={runs}
          empty={<EmptyState title="No requests yet">Start one, and follow its progress here.</EmptyState>}
        >
          {(run) => <RunRow key={run.runId} run={run} route={route} />}
        </PagedList>
      }
    >
      <Selected selected={route.selected} />
    </ListDetail>
  );
}

function Selected({ selected }: Route): ReactNode {
  if (selected === newRequest.selected) return <NewRequest />;
  if (selected) return <RunDetail runId={selected} />;
  return (
    <EmptyState title="No request is selected">Choose one from the list, or start a new one.</EmptyState>
  );
}
