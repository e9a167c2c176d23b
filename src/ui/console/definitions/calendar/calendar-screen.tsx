import { Button, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { Calendar } from '../../../../client/resources/definitions.ts';
import { groupBy } from '../../../../core/collections.ts';
import { Loaded } from '../../../common/feedback/states.tsx';
import { ListRow } from '../../../common/layout/paged-list.tsx';
import { Muted, Panel } from '../../../common/layout/panel.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useSession } from '../../../session/session.ts';
import { ConfirmedAction, DetailHeader, Facts } from '../detail.tsx';
import { DefinitionsLayout } from '../layout.tsx';
import { definitionHref } from '../route.ts';
import { CalendarDialog, daysOf } from './calendar-dialog.tsx';

export function CalendarScreen(): ReactNode {
  const { t } = useI18n();
  const query = useQuery({
    queryKey: ['definitions', 'calendar'],
    queryFn: useSession().client.calendar.get,
  });
  return (
    <DefinitionsLayout
      kind="calendar"
      list={
        <Stack component="ul" m={0} p={0} style={{ listStyle: 'none' }}>
          <ListRow
            href={definitionHref(['calendar'], { name: 'business' })}
            current
            title={t('Business calendar')}
          >
            {query.data?.timeZone}
          </ListRow>
        </Stack>
      }
    >
      <Loaded query={query}>{(calendar) => <CalendarDetail calendar={calendar} />}</Loaded>
    </DefinitionsLayout>
  );
}

function CalendarDetail({ calendar }: { calendar: Calendar }): ReactNode {
  const { t, format } = useI18n();
  const { client, may } = useSession();
  const [editing, setEditing] = useState(false);
  const years = [...groupBy(calendar.holidays, (date) => date.slice(0, 4))];
  return (
    <Stack gap="lg">
      <DetailHeader
        title={t('Business calendar')}
        facts={[calendar.timeZone]}
        description={t('Due dates in business days or business hours are counted on this calendar.')}
      >
        {may('tasks:configure') && (
          <>
            <Button onClick={() => setEditing(true)}>{t('Edit')}</Button>
            <ConfirmedAction
              destructive
              label={t('Reset')}
              question={t('Go back to the built-in calendar?')}
              consequence={t('Your own hours and holidays are removed. Open tasks keep their due dates.')}
              done={t('The calendar is reset.')}
              run={client.calendar.reset}
            />
          </>
        )}
      </DetailHeader>
      <Panel title={t('Working hours')}>
        <Facts
          rows={daysOf(calendar, format.locale).map(({ day, name }) => [
            name,
            calendar.hours[day].join(', ').replaceAll('-', '–') || t('Closed'),
          ])}
        />
      </Panel>
      <Panel title={t('Holidays')}>
        {years.length > 0 ? (
          <Facts rows={years.map(([year, dates]) => [year, dates.map(format.date).join(' · ')])} />
        ) : (
          <Muted>{t('No holidays are set.')}</Muted>
        )}
      </Panel>
      {editing && <CalendarDialog calendar={calendar} onClose={() => setEditing(false)} />}
    </Stack>
  );
}
