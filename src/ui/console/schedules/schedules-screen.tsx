import { Button, Group, Stack, Text, Title } from '@mantine/core';
import { CalendarClock, Pause } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Schedule } from '../../../client/resources/runs.ts';
import { ConfirmDialog } from '../../common/dialogs/form-dialog.tsx';
import { ErrorNotice, Notice } from '../../common/feedback/notice.tsx';
import { EmptyState } from '../../common/feedback/states.tsx';
import { Tag } from '../../common/feedback/tag.tsx';
import { NewButton, Page } from '../../common/layout/page.tsx';
import { PagedList } from '../../common/layout/paged-list.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation, usePagedQuery } from '../../live/queries.tsx';
import { useWorkflowTitles } from '../../runs/queries.ts';
import { useSession } from '../../session/session.ts';
import { Payload, RunLink } from '../common/values.tsx';
import { WorkflowDialog } from '../common/workflow-input.tsx';
import { describeTiming } from './describe-timing.ts';
import { NewSchedule } from './new-schedule.tsx';
import { formatInZone, NextTimes } from './next-times.tsx';

export function SchedulesScreen(): ReactNode {
  const { t } = useI18n();
  const { schedules } = useSession().client;
  const query = usePagedQuery(['runs', 'schedules'], (cursor) => schedules.list({ cursor }));
  const [isCreating, setCreating] = useState(false);
  const [toDelete, setToDelete] = useState<string>();
  return (
    <Page
      title={t('Schedules')}
      maxWidth={860}
      aside={<NewButton onClick={() => setCreating(true)} label={t('New schedule')} />}
    >
      <PagedList
        query={query}
        empty={
          <EmptyState icon={CalendarClock} title={t('No schedules yet')}>
            {t('A schedule starts a workflow at set times.')}
          </EmptyState>
        }
      >
        {(schedule) => (
          <ScheduleRow key={schedule.id} schedule={schedule} onDelete={() => setToDelete(schedule.id)} />
        )}
      </PagedList>
      {isCreating && (
        <WorkflowDialog title={t('New schedule')} onClose={() => setCreating(false)}>
          {(workflow) => <NewSchedule workflow={workflow} onClose={() => setCreating(false)} />}
        </WorkflowDialog>
      )}
      {toDelete && (
        <ConfirmDialog
          title={t('Delete this schedule?')}
          submitLabel={t('Delete')}
          destructive
          onConfirm={() => schedules.delete(toDelete)}
          onClose={() => setToDelete(undefined)}
        >
          {t('“{name}” will start no more runs. Those that it has started go on.', { name: toDelete })}
        </ConfirmDialog>
      )}
    </Page>
  );
}

function ScheduleRow({ schedule, onDelete }: { schedule: Schedule; onDelete(): void }): ReactNode {
  const { t, format } = useI18n();
  const { schedules } = useSession().client;
  const titles = useWorkflowTitles();
  const { id, paused, queued, nextAt, nextTimes, lastFiredAt, lastRunId, lastError, counts, ...rest } =
    schedule;
  const { workflow, createdAt, createdBy, revision, ...definition } = rest;
  const toggle = useApiMutation(() => (paused ? schedules.resume(id) : schedules.pause(id)));
  const [isAsking, setAsking] = useState(false);
  const tallies = [
    t('{count} started', { count: counts.started }),
    counts.skipped > 0 && t('{count} skipped', { count: counts.skipped }),
    counts.missed > 0 && t('{count} missed', { count: counts.missed }),
    counts.refused > 0 && t('{count} refused', { count: counts.refused }),
  ];
  return (
    <Stack component="li" gap={4} py="sm" style={{ borderTop: '1px solid var(--bf-border)' }}>
      <Group justify="space-between" align="start" gap="xs">
        <div>
          <Group gap="xs">
            <Title order={2} size="h6">
              {id}
            </Title>
            {paused && (
              <Tag tone="warning" icon={Pause}>
                {t('Paused')}
              </Tag>
            )}
            {queued && <Tag tone="accent">{t('Waiting for the last run')}</Tag>}
          </Group>
          <Text size="sm">
            {titles.get(workflow) ?? humanize(workflow)} ·{' '}
            {describeTiming(t, format.locale, schedule) ?? <code>{schedule.cron}</code>}
            {schedule.timeZone && ` · ${schedule.timeZone.replaceAll('_', ' ')}`}
          </Text>
        </div>
        <Group gap="xs">
          <Button
            size="xs"
            variant={paused ? 'light' : 'default'}
            loading={toggle.isPending}
            onClick={() => (queued ? setAsking(true) : toggle.mutate())}
          >
            {paused ? t('Resume') : t('Pause')}
          </Button>
          <Button size="xs" variant="default" onClick={onDelete}>
            {t('Delete')}
          </Button>
        </Group>
      </Group>
      {nextAt && <NextTimes nextTimes={nextTimes} timeZone={schedule.timeZone} />}
      <Group gap="0 16px" fz="sm" c="dimmed">
        {lastRunId && lastFiredAt && (
          <RunLink runId={lastRunId}>
            {t('Last: {time}', { time: formatInZone(format, lastFiredAt, schedule.timeZone) })}
          </RunLink>
        )}
        <span>{tallies.filter(Boolean).join(' · ')}</span>
      </Group>
      {lastError && <Notice tone="warning">{lastError.message}</Notice>}
      <ErrorNotice error={toggle.error} />
      <Payload label={t('Definition')} value={{ workflow, ...definition }} />
      {isAsking && (
        <ConfirmDialog
          title={t('Pause this schedule?')}
          submitLabel={t('Pause')}
          destructive
          onConfirm={() => schedules.pause(id)}
          onClose={() => setAsking(false)}
        >
          {t('The times that are waiting for the last run will be skipped, even if you resume it.')}
        </ConfirmDialog>
      )}
    </Stack>
  );
}
