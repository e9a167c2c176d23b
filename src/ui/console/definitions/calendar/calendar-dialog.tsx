import { Fieldset, Input, Textarea, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import { ApiError } from '../../../../client/api-error.ts';
import type { Calendar } from '../../../../client/resources/definitions.ts';
import { mapValues } from '../../../../core/collections.ts';
import { FormDialog } from '../../../common/dialogs/form-dialog.tsx';
import { ErrorNotice } from '../../../common/feedback/notice.tsx';
import { useToast } from '../../../common/feedback/toasts.tsx';
import { Select } from '../../../common/inputs/select.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { timeZones } from '../../../i18n/time-zones.ts';
import { useApiMutation } from '../../../live/queries.tsx';
import { useSession } from '../../../session/session.ts';
import {
  ConflictNotice,
  formLevelError,
  issueAt,
  type Snapshot,
  useConcurrentEdit,
} from '../concurrent-edit.tsx';
import classes from '../definitions.module.css';
import { HolidayImport } from './holiday-import.tsx';

type Fields = Record<Weekday | 'timeZone', string> & { holidays: string[] };

function snapshotOf({ timeZone, hours, holidays, revision }: Calendar): Snapshot<Fields> {
  return {
    revision,
    fields: { timeZone, ...mapValues(hours, (periods: string[]) => periods.join(', ')), holidays } as Fields,
  };
}

export function CalendarDialog({ calendar, onClose }: { calendar: Calendar; onClose(): void }): ReactNode {
  const { t, format } = useI18n();
  const { client } = useSession();
  const toast = useToast();
  const edit = useConcurrentEdit(snapshotOf(calendar));
  const { timeZone, holidays, ...hours } = edit.fields;
  const days = daysOf(calendar, format.locale);
  const labels = {
    timeZone: t('Time zone'),
    holidays: t('Holidays'),
    ...(Object.fromEntries(days.map(({ day, name }) => [day, name])) as Record<Weekday, string>),
  };
  const save = useApiMutation(async () => {
    await client.calendar
      .set({
        timeZone,
        hours,
        holidays: holidays.filter((line) => line.trim()),
        revision: edit.revision as string,
      })
      .catch((error) => edit.rebase(error, async () => snapshotOf(await client.calendar.get())));
    toast({ tone: 'success', text: t('The calendar is saved. Open tasks keep their due dates.') });
    onClose();
  });
  const hasNoHours = save.error instanceof ApiError && save.error.issues.some(({ path }) => path === 'hours');

  return (
    <FormDialog
      title={t('Edit the calendar')}
      submitLabel={t('Save')}
      gap="sm"
      mutation={save}
      error={formLevelError(save.error, ['timeZone', 'hours', 'holidays'])}
      onSubmit={save.mutate}
      onClose={onClose}
    >
      <Select
        label={labels.timeZone}
        data-autofocus
        options={timeZones(calendar.timeZone, timeZone).sort()}
        value={timeZone}
        error={issueAt(save.error, 'timeZone')}
        onChange={(timeZone) => edit.change({ timeZone })}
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
            onChange={(event) => edit.change({ [day]: event.currentTarget.value })}
          />
        ))}
        {hasNoHours && <ErrorNotice error={{ message: t('At least one day must have working hours.') }} />}
      </Fieldset>
      <Textarea
        label={labels.holidays}
        description={t('One date on each line, such as 2030-12-25')}
        maxRows={8}
        value={holidays.join('\n')}
        error={issueAt(save.error, 'holidays')}
        onChange={(event) => edit.change({ holidays: event.currentTarget.value.split('\n') })}
      />
      <HolidayImport holidays={holidays} onChange={(holidays) => edit.change({ holidays })} />
      {edit.conflict && <ConflictNotice conflict={edit.conflict} labels={labels} />}
    </FormDialog>
  );
}

export type Weekday = keyof Calendar['hours'];

/** The calendar's weekdays, from Monday, with their names in the user's language. */
export function daysOf({ hours }: Calendar, locale: string): { day: Weekday; name: string }[] {
  const names = new Intl.DateTimeFormat(locale, { weekday: 'long', timeZone: 'UTC' });
  // 1 January 2024 was a Monday.
  return (Object.keys(hours) as Weekday[]).map((day, index) => ({
    day,
    name: names.format(Date.UTC(2024, 0, 1 + index)),
  }));
}
