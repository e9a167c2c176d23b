import { Button, Group } from '@mantine/core';
import { DateTime } from 'luxon';
import { type FormEvent, type ReactNode, useState } from 'react';
import { hasCode } from '../../client/api-error.ts';
import { ErrorNotice, Notice } from '../common/feedback/notice.tsx';
import { DateInput } from '../common/inputs/date-input.tsx';
import { PersonPicker } from '../common/inputs/person-picker.tsx';
import { useNow } from '../common/values/time.tsx';
import { useApiMutation } from '../live/queries.tsx';
import { useLocalizer, useSession } from '../session/session.ts';
import classes from './settings.module.css';

/** Whole days in the user's time zone. Both ends are included. */
interface Plan {
  substitute: string | null;
  firstDay: string;
  lastDay: string;
}

const latestDay = '9998-12-31';

/** Plans one more absence. */
export function AbsenceForm({ isFirst }: { isFirst: boolean }): ReactNode {
  const { t, format, nameOf } = useLocalizer();
  const { client, me } = useSession();
  const now = useNow();
  const zone = format.timeZone;
  const today = DateTime.fromMillis(now, { zone }).toISODate() as string;
  const [edits, setEdits] = useState<Partial<Plan>>({});
  const [hasTried, setHasTried] = useState(false);
  const { substitute = null, firstDay = isFirst ? today : '', lastDay = '' } = edits;
  const period = {
    from: DateTime.fromISO(firstDay, { zone }).toISO() as string,
    until: DateTime.fromISO(lastDay, { zone }).plus({ days: 1 }).startOf('day').toISO() as string,
  };
  const save = useApiMutation(() =>
    client.people.addAbsence({ substitute: substitute as string, ...period }, { userId: me.userId }),
  );

  const errors = {
    substitute: !substitute && t('Choose who stands in for you.'),
    firstDay: !firstDay && t('Choose a day.'),
    lastDay:
      (!lastDay && t('Choose a day.')) ||
      (lastDay < today && t('This day has passed.')) ||
      (lastDay < firstDay && t('This is before the first day.')),
  };
  const shownErrors: Partial<typeof errors> = hasTried ? errors : {};
  function submit(event: FormEvent): void {
    event.preventDefault();
    const isInvalid = Object.values(errors).some(Boolean);
    setHasTried(isInvalid);
    if (!isInvalid && !save.isPending) save.mutate(undefined, { onSuccess: () => setEdits({}) });
  }

  const chosenPeriod = errors.firstDay || errors.lastDay ? undefined : period;
  const isRefused = hasCode(save.error, 'invalid_assignment');
  const [clash] = save.data?.substituteAway ?? [];
  return (
    <form noValidate className={classes.form} onSubmit={submit}>
      {save.data && clash && !isFirst && (
        <Notice tone="warning">
          {t('{name} is away too, from {first} until {last}.', {
            name: nameOf(save.data.substitute),
            first: format.instant(clash.from),
            last: format.instant(clash.until),
          })}
        </Notice>
      )}
      <div className={classes.days}>
        <DateInput
          type="date"
          label={t('First day')}
          max={latestDay}
          error={shownErrors.firstDay}
          value={firstDay}
          onChange={(day) => setEdits({ ...edits, firstDay: day })}
        />
        <DateInput
          type="date"
          label={t('Last day')}
          min={today}
          max={latestDay}
          error={shownErrors.lastDay}
          value={lastDay}
          onChange={(day) => setEdits({ ...edits, lastDay: day })}
        />
      </div>
      <PersonPicker
        label={t('Substitute')}
        without={[me.userId]}
        candidates={{
          key: ['substitute', chosenPeriod],
          search: (search) => client.people.substitutes({ search, ...chosenPeriod }, { userId: me.userId }),
        }}
        error={isRefused ? t('This person cannot stand in for you.') : shownErrors.substitute}
        value={substitute}
        onChange={(chosen) => {
          setEdits({ ...edits, substitute: chosen });
          if (isRefused) save.reset();
        }}
      />
      <ErrorNotice error={isRefused ? null : save.error} />
      <Group justify="end" gap="xs">
        <Button type="submit" loading={save.isPending}>
          {isFirst ? t('Set out of office') : t('Add another absence')}
        </Button>
      </Group>
    </form>
  );
}
