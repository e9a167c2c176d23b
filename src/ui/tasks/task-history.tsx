import type { ReactNode } from 'react';
import type { TaskHistoryEntry } from '../../client/types.ts';
import { History, type Moment } from '../common/history.tsx';
import { useSession } from '../session/session.ts';
import { useTaskHistory } from './queries.ts';

const verbs: Record<TaskHistoryEntry['action'], string> = {
  created: 'Created',
  claimed: 'Claimed',
  unclaimed: 'Released',
  completed: 'Completed',
  canceled: 'Canceled',
  expired: 'Expired',
  viewed: 'Opened',
  delegated: 'Delegated',
  delegation_ended: 'Taken back',
  reassigned: 'Reassigned',
  updated: 'Changed',
  commented: 'Commented on',
  draft_saved: 'Drafted',
  attached: 'Given a file',
  detached: 'Relieved of a file',
  reminded: 'Reminded of',
  escalated: 'Escalated',
  voted: 'Voted on',
};

export function TaskHistory({ taskId }: { taskId: string }): ReactNode {
  const { nameOf } = useSession();
  const toMoment = ({ action, userId, at, details }: TaskHistoryEntry): Moment => ({
    at,
    text: userId ? `${verbs[action]} by ${nameOf(userId)}` : verbs[action],
    note: details.reason,
  });
  return <History query={useTaskHistory(taskId)} describe={(entries) => entries.map(toMoment)} />;
}
