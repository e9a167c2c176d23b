import { Badge } from '@mantine/core';
import type { ReactNode } from 'react';
import type { RunStatus, RunSummary, WorkflowSummary } from '../../client/types.ts';
import { RelativeTime } from '../common/time.tsx';
import { humanize } from '../common/words.ts';
import { useSession } from '../session/session.ts';

export const statuses: Record<RunStatus, { label: string; color: string }> = {
  running: { label: 'In progress', color: 'indigo' },
  stalled: { label: 'Stalled', color: 'orange' },
  compensating: { label: 'Being undone', color: 'yellow' },
  completed: { label: 'Completed', color: 'teal' },
  failed: { label: 'Failed', color: 'red' },
  canceled: { label: 'Canceled', color: 'gray' },
  terminated: { label: 'Terminated', color: 'gray' },
};

export const unserved = { label: 'No worker', color: 'orange' };

export function StatusBadge({ run }: { run: RunSummary }): ReactNode {
  const { label, color } = run.served ? statuses[run.status] : unserved;
  return <Badge color={color}>{label}</Badge>;
}

/** A run that was cut short keeps its last state, such as "Waiting for a manager", which is no longer true. */
export function currentState({ status, state }: RunSummary): string | null {
  return status === 'running' || status === 'completed' ? state : null;
}

export function titleOf({ workflow, title: own }: RunSummary, workflows: WorkflowSummary[] = []): string {
  if (own) return own;
  const title = workflows.find(({ id }) => id === workflow)?.title ?? workflow;
  return title === workflow ? humanize(workflow) : title;
}

export function RunStart({ run: { startedBy, createdAt } }: { run: RunSummary }): ReactNode {
  const { me, nameOf } = useSession();
  const { userId } = startedBy;
  return (
    <span>
      Started {userId && userId !== me.userId && `by ${nameOf(userId)} `}
      <RelativeTime at={createdAt} />
    </span>
  );
}
