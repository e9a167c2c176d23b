import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { hasCode } from '../../client/api-error.ts';
import { EmptyState } from './empty-state.tsx';
import { Loading } from './loading.tsx';

interface Props<Data> {
  query: { data: Data | undefined; error: Error | null; refetch(): unknown };
  children(data: Data): ReactNode;
}

/** What has been read stays on screen when a later read fails, and with it whatever is being typed. */
export function Loaded<Data>({ query: { data, error, refetch }, children }: Props<Data>): ReactNode {
  if (hasCode(error, 'task_not_found', 'run_not_found')) {
    return <EmptyState title="Not found">This does not exist, or it is not yours to see.</EmptyState>;
  }
  if (data !== undefined) return children(data);
  if (!error) return <Loading />;
  return (
    <EmptyState
      title="This could not be loaded"
      action={
        <Button variant="default" onClick={() => refetch()}>
          Try again
        </Button>
      }
    >
      {error.message}
    </EmptyState>
  );
}
