import { Badge, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Priority, TaskSummary } from '../../client/types.ts';
import { RelativeTime, useNow } from '../common/time.tsx';
import { capitalize } from '../common/words.ts';
import { useSession } from '../session/session.ts';

const priorityColors: Record<Priority, string> = {
  urgent: 'red',
  high: 'orange',
  medium: 'gray',
  low: 'gray',
};

export function isOpen({ status }: TaskSummary): boolean {
  return status === 'pending' || status === 'claimed';
}

export function PriorityBadge({ priority }: { priority: Priority }): ReactNode {
  return (
    <Badge color={priorityColors[priority]} title="Priority">
      {capitalize(priority)}
    </Badge>
  );
}

export function TaskHolder({ task: { status, claimedBy, completedBy } }: { task: TaskSummary }): ReactNode {
  const { nameOf } = useSession();
  if (status === 'claimed' && claimedBy) return <span>Claimed by {nameOf(claimedBy)}</span>;
  if (status === 'completed' && completedBy) return <span>Completed by {nameOf(completedBy)}</span>;
  return <span>{status === 'pending' ? 'Unclaimed' : capitalize(status)}</span>;
}

export function TaskRequester({ task: { createdBy } }: { task: TaskSummary }): ReactNode {
  const { nameOf } = useSession();
  return createdBy && <span>Requested by {nameOf(createdBy)}</span>;
}

/** When an open task is due, or when a completed one was done. */
export function TaskTime({ task }: { task: TaskSummary }): ReactNode {
  const now = useNow();
  if (task.completedAt) return <RelativeTime at={task.completedAt} />;
  if (!task.dueDate || !isOpen(task)) return null;
  if (Date.parse(task.dueDate) > now)
    return (
      <span>
        Due <RelativeTime at={task.dueDate} />
      </span>
    );
  return (
    <Text span inherit fw={600} c="var(--mantine-color-error)">
      Overdue: due <RelativeTime at={task.dueDate} />
    </Text>
  );
}
