import { Group, Stack, Title } from '@mantine/core';
import { CircleCheck, Lock } from 'lucide-react';
import { type ReactNode, useId } from 'react';
import { ErrorNotice } from '../../common/feedback/notice.tsx';
import { EmptyState } from '../../common/feedback/states.tsx';
import { PagedList } from '../../common/layout/paged-list.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { emptyPage, type PagedQuery, usePagedQuery } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { DeadLetterRow } from '../dead-letters/dead-letter-row.tsx';
import { BulkRepair } from '../runs/repair.tsx';
import { FailedRun } from './failed-run.tsx';
import { StalledRun } from './stalled-run.tsx';
import { StuckTask } from './stuck-task.tsx';

const limit = 20;
/** A failed run cannot be put right, so it leaves the list by age. */
const failureShownMs = 7 * 24 * 60 * 60 * 1000;

/** All that waits for an administrator, as far as this person's rights go. */
export function AttentionList(): ReactNode {
  const { t } = useI18n();
  const { client, may } = useSession();
  const [seesTasks, seesRuns] = [may('tasks:admin'), may('runs:operate')];
  const tasks = usePagedQuery(['tasks', 'attention', seesTasks], async (cursor) =>
    seesTasks ? client.tasks.list({ view: 'attention', order: 'oldest', limit, cursor }) : emptyPage,
  );
  const runs = usePagedQuery(['runs', 'attention', seesRuns], async (cursor) =>
    seesRuns ? client.runs.list({ status: 'stalled', limit, cursor }) : emptyPage,
  );
  const letters = usePagedQuery(['runs', 'attention letters', seesRuns], async (cursor) =>
    seesRuns ? client.deadLetters.list({ limit, cursor }) : emptyPage,
  );
  const failures = usePagedQuery(['runs', 'attention failures', seesRuns], async () => {
    if (!seesRuns) return emptyPage;
    const { items } = await client.runs.list({ status: 'failed', limit: 100 });
    const since = Date.now() - failureShownMs;
    // One with an outcome, such as a rejection, has given its requester an answer.
    const recent = items.filter(({ outcome, updatedAt }) => !outcome && Date.parse(updatedAt) > since);
    return { items: recent.slice(0, limit), nextCursor: null };
  });
  if (!seesTasks && !seesRuns) return <EmptyState icon={Lock} title={t('This list is for administrators')} />;
  if ([tasks, runs, letters, failures].every(isEmpty)) {
    const ofTasks = seesTasks && t('Every open task has someone who can answer it.');
    const ofRuns = seesRuns && t('No run has stalled, and no message is stuck.');
    return (
      <EmptyState icon={CircleCheck} title={t('Nothing needs attention')}>
        {[ofTasks, ofRuns].filter(Boolean).join(' ')}
      </EmptyState>
    );
  }
  const repairAll = (runs.data?.length ?? 0) > 1 && (
    <BulkRepair conditions={{ status: ['stalled'] }} areComplete={() => true} />
  );
  return (
    <Stack gap="lg" mt="xs">
      <Kind title={t('Tasks that no one can answer')} query={tasks}>
        {(task) => <StuckTask key={task.taskId} task={task} />}
      </Kind>
      <Kind title={t('Runs that have stalled')} query={runs} aside={repairAll}>
        {(run) => <StalledRun key={run.runId} run={run} />}
      </Kind>
      <Kind title={t('Messages that were not delivered')} query={letters}>
        {(letter) => <DeadLetterRow key={letter.entryId} letter={letter} order={3} />}
      </Kind>
      <Kind title={t('Runs that failed in the last 7 days')} query={failures}>
        {(run) => <FailedRun key={run.runId} run={run} />}
      </Kind>
    </Stack>
  );
}

/** A list that has failed to load, or to reload, is never taken for an empty one. */
function isEmpty({ data, hasNextPage, error }: PagedQuery<unknown>): boolean {
  return data?.length === 0 && !hasNextPage && !error;
}

interface KindProps<Item> {
  title: string;
  query: PagedQuery<Item>;
  aside?: ReactNode;
  children(item: Item): ReactNode;
}

function Kind<Item>({ title, query, aside, children }: KindProps<Item>): ReactNode {
  const titleId = useId();
  if (isEmpty(query)) return null;
  return (
    <section aria-labelledby={titleId}>
      <Group justify="space-between" gap={0} mb={6}>
        <Title id={titleId} order={2} fz="xs" c="dimmed">
          {title}
        </Title>
        {aside}
      </Group>
      <PagedList query={query} empty={<ErrorNotice error={query.error} />}>
        {children}
      </PagedList>
    </section>
  );
}
