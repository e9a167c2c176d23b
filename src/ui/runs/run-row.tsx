import type { ReactNode } from 'react';
import type { RunSummary } from '../../client/types.ts';
import { ListRow } from '../navigation/list-row.tsx';
import type { Route } from '../navigation/route.ts';
import { useWorkflows } from './queries.ts';
import { currentState, RunStart, StatusBadge, titleOf } from './run-facts.tsx';

export function RunRow({ run, route }: { run: RunSummary; route: Route }): ReactNode {
  const workflows = useWorkflows().data;
  const state = currentState(run);
  return (
    <ListRow id={run.runId} route={route} title={titleOf(run, workflows)} badge={<StatusBadge run={run} />}>
      {run.key && <span>{run.key}</span>}
      {state && <span>{state}</span>}
      <RunStart run={run} />
    </ListRow>
  );
}
