import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useEffect, useEffectEvent, useState } from 'react';
import { v4 as randomUuid } from 'uuid';
import { hasCode } from '../../client/api-error.ts';
import type { Run, RunConditions, RunSummary, WorkflowSummary } from '../../client/resources/runs.ts';
import type { TaskSummary } from '../../client/resources/tasks.ts';
import { useI18n } from '../i18n/i18n.tsx';
import {
  type ApiMutation,
  emptyPage,
  type PagedQuery,
  readAllPages,
  useApiMutation,
  usePagedQuery,
} from '../live/queries.tsx';
import { useSession } from '../session/session.ts';
import { workflowTitle } from './labels.ts';

/** The latest version of each workflow, which is the one that a start uses, in the order of their titles. */
export function useWorkflows({ staleTime = 60_000 } = {}): UseQueryResult<WorkflowSummary[]> {
  const { client } = useSession();
  return useQuery({
    queryKey: ['workflows', 'startable'],
    queryFn: client.workflows,
    select: ({ items }) => items.toSorted((a, b) => workflowTitle(a).localeCompare(workflowTitle(b))),
    staleTime,
  });
}

export function useRuns(conditions: RunConditions): PagedQuery<RunSummary> {
  const { runs } = useSession().client;
  return usePagedQuery(['runs', 'list', conditions], (cursor) => runs.list({ ...conditions, cursor }));
}

export function useRun(runId: string): UseQueryResult<Run> {
  const { runs } = useSession().client;
  return useQuery({ queryKey: ['runs', 'one', runId], queryFn: () => runs.get(runId) });
}

/** The run's tasks that this person may see, the newest first. Without a right to tasks there are none. */
export function useRunTasks(runId: string): PagedQuery<TaskSummary> {
  const { client, may } = useSession();
  return usePagedQuery(['tasks', 'of-run', runId], async (cursor) =>
    may('tasks:work', 'tasks:admin') ? client.runs.tasks(runId, { cursor }) : emptyPage,
  );
}

/** The title of every workflow by its id, including those that no one may start. */
export function useWorkflowTitles(): ReadonlyMap<string, string> {
  const { documents } = useSession().client;
  const { data } = useQuery({
    queryKey: ['workflows', 'titles'],
    queryFn: () => readAllPages(documents.workflows),
    staleTime: 60_000,
  });
  return new Map(data?.map(({ id, title }) => [id, workflowTitle({ id, title })]));
}

/** Starts a run with one idempotency key for the form's lifetime, so that a double click or a retry starts only one. */
export function useStartRun(
  workflow: string,
  onStarted: (runId: string) => void,
): ApiMutation<unknown, string> {
  const { t } = useI18n();
  const { runs } = useSession().client;
  const [idempotencyKey] = useState(() => randomUuid());
  const start = useApiMutation(async (input: unknown) => {
    try {
      const { runId } = await runs.start(workflow, input, { idempotencyKey });
      return runId;
    } catch (cause) {
      if (!hasCode(cause, 'idempotency_conflict')) throw cause;
      // An attempt that seemed to fail did arrive, and the form has been edited since.
      throw new Error(t('This was already sent, before your latest changes. You will find it in the list.'), {
        cause,
      });
    }
  });
  // In an effect, so that a user who has navigated away meanwhile is not pulled back.
  const announce = useEffectEvent(onStarted);
  useEffect(() => {
    if (start.data) announce(start.data);
  }, [start.data]);
  return start;
}
