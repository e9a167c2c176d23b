import { Button, Group, Stack, Title } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { CircleCheck, Lock } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import type { RunSummary } from '../../../client/resources/runs.ts';
import { ErrorNotice } from '../../common/feedback/notice.tsx';
import { EmptyState } from '../../common/feedback/states.tsx';
import { PagedList } from '../../common/layout/paged-list.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { emptyPage, type PagedQuery, readAtLeast, usePagedQuery } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { DeadLetterRow } from '../dead-letters/dead-letter-row.tsx';
import { BulkRepair } from '../runs/repair.tsx';
import { BulkRestartDialog, maxRestarted } from '../runs/restart/bulk-restart-dialog.tsx';
import { RestartDialog } from '../runs/restart/restart-dialog.tsx';
import { FailedRun } from './failed-run.tsx';
import { StalledRun } from './stalled-run.tsx';
import { StuckTask } from './stuck-task.tsx';

const limit = 20;
/** A failed run that no one restarts leaves the list by age. */
const failureShownMs = 7 * 24 * 60 * 60 * 1000;

/** All that waits for an administrator, as far as this person's rights go. */
export function AttentionList(): ReactNode {
  const { runs } = useSession().client;
  // The dialogs are kept here, since the rows go as soon as anyone restarts their runs.
  const [restarting, setRestarting] = useState<RunSummary | 'all'>();
  const close = (): void => setRestarting(undefined);
  return (
    <>
      <Problems onRestart={setRestarting} />
      {restarting === 'all' && <BulkRestartDialog findRuns={() => findFailures(runs)} onClose={close} />}
      {typeof restarting === 'object' && <RestartDialog run={restarting} onClose={close} />}
    </>
  );
}

const failed = { status: 'failed', restarted: false, limit: 100 } as const;

/** All of them, and one more than `maxRestarted` if there are more. */
async function findFailures(runs: ReturnType<typeof useSession>['client']['runs']): Promise<RunSummary[]> {
  const read = async (cursor: string | null): ReturnType<typeof runs.list> => {
    const { items, nextCursor } = await runs.list({ ...failed, cursor });
    // The newest come first, so a page of old failures ends the search.
    const isOld = items.length > 0 && !items.some(isRecent);
    return { items: items.filter(needsAttention), nextCursor: isOld ? null : nextCursor };
  };
  return (await readAtLeast(read, maxRestarted + 1)).items;
}

/** One with an outcome, such as a rejection, has given its requester an answer. */
function needsAttention(run: RunSummary): boolean {
  return !run.outcome && isRecent(run);
}

function isRecent({ updatedAt }: RunSummary): boolean {
  return Date.parse(updatedAt) > Date.now() - failureShownMs;
}

function Problems({ onRestart }: { onRestart(runs: RunSummary | 'all'): void }): ReactNode {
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
    const { items } = await client.runs.list(failed);
    return { items: items.filter(needsAttention).slice(0, limit), nextCursor: null };
  });
  const shown = failures.data?.length ?? 0;
  const counted = useQuery({
    queryKey: ['runs', 'attention failure count'],
    queryFn: async () => (await findFailures(client.runs)).length,
    enabled: shown === limit,
  });
  const total = shown === limit ? counted.data : shown;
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
  const restartAll = shown > 1 && (
    <Group gap="xs">
      {total !== undefined && (
        <Muted span>
          {total > maxRestarted
            ? t('More than {count} in all', { count: maxRestarted })
            : t('{count} in all', { count: total })}
        </Muted>
      )}
      <Button size="compact-sm" fz="xs" variant="subtle" onClick={() => onRestart('all')}>
        {t('Restart all')}
      </Button>
    </Group>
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
      <Kind title={t('Runs that failed in the last 7 days')} query={failures} aside={restartAll}>
        {(run) => <FailedRun key={run.runId} run={run} onRestart={() => onRestart(run)} />}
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
