import type { ReactNode } from 'react';
import { History } from '../common/history.tsx';
import { useSession } from '../session/session.ts';
import { describeHistory } from './describe-history.ts';
import { useRunHistory } from './queries.ts';

export function RunHistory({ runId }: { runId: string }): ReactNode {
  const { nameOf } = useSession();
  return <History query={useRunHistory(runId)} describe={(events) => describeHistory(events, nameOf)} />;
}
