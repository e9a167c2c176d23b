import { Button, Fieldset, Group, Input, NativeSelect, Stack, Textarea, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { ApiError } from '../../../../client/api-error.ts';
import type { Calendar } from '../../../../client/definitions.ts';
import { mapValues } from '../../../../core/collections.ts';
import { Dialog } from '../../../common/dialog.tsx';
import { Failure } from '../../../common/failure.tsx';
import { useToast } from '../../../common/toasts.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useWrite } from '../../../live/use-write.ts';
import { useSession } from '../../../session/session.ts';
import classes from '../definitions.module.css';
import { issueAt, unplaced } from '../refusal.ts';
import { daysOf } from './days.ts';

export function CalendarDialog({ calendar, onClose }: { calendar: Calendar; onClose(): void }): ReactNode {
  const { t, format } = useI18n();
  const { client } = useSession();
  const toast = useToast();
  const [timeZone, setTimeZone] = useState(calendar.timeZone);
  const [hours, setHours] = useState(() =>
    mapValues(calendar.hours, (periods: string[]) => periods.join(', ')),
  );
  const [holidays, setHolidays] = useState(calendar.holidays.join('\n'));
  const days = daysOf(calendar, format.locale);
  const save = useWrite(async () => {
    await client.calendar.set({
      timeZone,
      hours,
      holidays: holidays.split('\n').filter((line) => line.trim()),
    });
    toast({ tone: 'success', text: t('The calendar is saved. Open tasks keep their due dates.') });
    onClose();
  });
  const hasNoHours = save.error instanceof ApiError && save.error.issues.some(({ path }) => path === 'hours');

  return (
    <Dialog title={t('Edit the calendar')} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!save.isPending) save.mutate(undefined);
        }}
      >
        <Stack gap="sm">
          <NativeSelect
            label={t('Time zone')}
            data-autofocus
            data={[...new Set(['UTC', calendar.timeZone, ...Intl.supportedValuesOf('timeZone')])].sort()}
            value={timeZone}
            error={issueAt(save.error, 'timeZone')}
            onChange={(event) => setTimeZone(event.currentTarget.value)}
          />
          <Fieldset
            variant="unstyled"
            legend={t('Working hours')}
            styles={{ legend: { marginBottom: 0, fontWeight: 600 } }}
          >
            <Input.Description mb="xs">
              {t('Such as "09:00-12:00, 13:00-17:00". Leave a free day empty.')}
            </Input.Description>
            {days.map(({ day, name }) => (
              <TextInput
                key={day}
                className={classes.day}
                label={name}
                placeholder={t('Closed')}
                value={hours[day]}
                error={issueAt(save.error, `hours.${day}`)}
                onChange={(event) => setHours({ ...hours, [day]: event.currentTarget.value })}
              />
            ))}
            {hasNoHours && <Failure error={{ message: t('At least one day must have working hours.') }} />}
          </Fieldset>
          <Textarea
            label={t('Holidays')}
            description={t('One date on each line, such as 2030-12-25')}
            maxRows={8}
            value={holidays}
            error={issueAt(save.error, 'holidays')}
            onChange={(event) => setHolidays(event.currentTarget.value)}
          />
          <Failure error={unplaced(save.error, ['timeZone', 'hours', 'holidays'])} />
          <Group justify="end" gap="xs">
            <Button variant="default" onClick={onClose}>
              {t('Cancel')}
            </Button>
            <Button type="submit" loading={save.isPending}>
              {t('Save')}
            </Button>
          </Group>
        </Stack>
      </form>
    </Dialog>
  );
}
