import { Button } from '@mantine/core';
import { CalendarClock, Plus } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { EmptyState } from '../../common/empty-state.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { usePages } from '../../live/use-pages.ts';
import { Page } from '../../navigation/page.tsx';
import { PagedList } from '../../navigation/paged-list.tsx';
import { useSession } from '../../session/session.ts';
import { ConfirmDialog } from '../runs/confirm-dialog.tsx';
import { NewSchedule } from './new-schedule.tsx';
import { ScheduleRow } from './schedule-row.tsx';

export function SchedulesScreen(): ReactNode {
  const { t } = useI18n();
  const { schedules } = useSession().client;
  const query = usePages(['runs', 'schedules'], (cursor) => schedules.list({ cursor }));
  const [isCreating, setCreating] = useState(false);
  const [doomed, setDoomed] = useState<string>();
  return (
    <Page
      title={t('Schedules')}
      maxWidth={860}
      aside={
        <Button size="xs" leftSection={<Plus size={14} />} onClick={() => setCreating(true)}>
          {t('New schedule')}
        </Button>
      }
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
          <ScheduleRow key={schedule.id} schedule={schedule} onDelete={() => setDoomed(schedule.id)} />
        )}
      </PagedList>
      {isCreating && <NewSchedule onClose={() => setCreating(false)} />}
      {doomed && (
        <ConfirmDialog
          title={t('Delete this schedule?')}
          label={t('Delete')}
          destructive
          onConfirm={() => schedules.delete(doomed)}
          onClose={() => setDoomed(undefined)}
        >
          {t('“{name}” will start no more runs. Those that it has started go on.', { name: doomed })}
        </ConfirmDialog>
      )}
    </Page>
  );
}
