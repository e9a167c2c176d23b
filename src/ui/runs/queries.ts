import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { v4 as randomUuid } from 'uuid';
import type {
  HistoryEvent,
  Repair,
  Run,
  RunConditions,
  RunSummary,
  WorkflowSummary,
} from '../../client/types.ts';
import { type PagedQuery, usePages } from '../live/use-pages.ts';
import { useWrite, type Write } from '../live/use-write.ts';
import { useSession } from '../session/session.ts';

/** The latest version of each workflow, which is the one that a start uses. */
export function useWorkflows(): UseQueryResult<WorkflowSummary[]> {
  const { client } = useSession();
  return useQuery({
    queryKey: ['workflows'],
    queryFn: client.workflows,
    select: ({ items }) => items,
  });
}

export function useRuns(conditions: RunConditions): PagedQuery<RunSummary> {
  const { runs } = useSession().client;
  return usePages(['runs', conditions], (cursor) => runs.list({ ...conditions, cursor }));
}

export function useRun(runId: string): UseQueryResult<Run> {
  const { runs } = useSession().client;
  return useQuery({ queryKey: ['run', runId], queryFn: () => runs.get(runId) });
}

export function useRunHistory(runId: string): PagedQuery<HistoryEvent> {
  const { runs } = useSession().client;
  return usePages(['run', runId, 'history'], (cursor) => runs.history(runId, { cursor }));
}

/** One key serves the calling form for its whole life, so that a double click or a retry starts one run. */
export function useStartRun(workflow: string): Write<unknown, { runId: string }> {
  const { runs } = useSession().client;
  const [idempotencyKey] = useState(() => randomUuid());
  return useWrite((input) => runs.start(workflow, input, idempotencyKey));
}

export function useRepairRun(runId: string): Write<{ repair: Repair; reason?: string }> {
  const { runs } = useSession().client;
  return useWrite(({ repair, reason }) => runs.repair(runId, repair, reason));
}
