import { Group, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { DateTime } from 'luxon';
import { type MouseEvent, type ReactNode, useRef } from 'react';
import type { Absence } from '../../client/resources/people.ts';
import { ErrorNotice, Notice } from '../common/feedback/notice.tsx';
import { Loaded, lastKnown } from '../common/feedback/states.tsx';
import { SmallButton } from '../common/inputs/small-button.ts';
import { Muted } from '../common/layout/panel.tsx';
import { useNow } from '../common/values/time.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useApiMutation } from '../live/queries.tsx';
import { useLocalizer, useSession } from '../session/session.ts';
import { AbsenceForm } from './absence-form.tsx';
import { isAbsent } from './use-absence.ts';

/** The user's absences, and the form for another. */
export function Absences(): ReactNode {
  const { t } = useI18n();
  const { client, me } = useSession();
  const whose = { userId: me.userId };
  const query = useQuery({ queryKey: ['absence', 'all'], queryFn: () => client.people.listAbsences(whose) });
  const remove = useApiMutation((absenceId: string) => client.people.removeAbsence(absenceId, whose));
  const list = useRef<HTMLDivElement>(null);

  function onRemove(absenceId: string): void {
    if (remove.isPending) return;
    // The pressed button goes with its absence.
    list.current?.focus();
    remove.mutate(absenceId);
  }

  return (
    <Loaded query={lastKnown(query)}>
      {(absences) => (
        <>
          <Stack ref={list} tabIndex={-1} gap="xs" style={{ outline: 'none' }}>
            <Muted>
              {me.hasDirectory
                ? t('While you are away, your substitute sees your tasks and can answer them for you.')
                : t(
                    'While you are away, your substitute can answer the tasks that name you. Those for your roles stay with your colleagues.',
                  )}
            </Muted>
            {absences.map((absence) => (
              <Planned
                key={absence.absenceId}
                absence={absence}
                onRemove={() => onRemove(absence.absenceId)}
              />
            ))}
            <ErrorNotice error={remove.error} />
          </Stack>
          <AbsenceForm isFirst={absences.length === 0} />
        </>
      )}
    </Loaded>
  );
}

function Planned({ absence, onRemove }: { absence: Absence; onRemove(): void }): ReactNode {
  const { t, format, nameOf } = useLocalizer();
  const isAway = isAbsent(absence, useNow());
  const dayOf = (ms: number): string =>
    format.date(DateTime.fromMillis(ms, { zone: format.timeZone }).toISODate() as string);
  const values = {
    name: nameOf(absence.substitute),
    first: dayOf(Date.parse(absence.from)),
    last: dayOf(Date.parse(absence.until) - 1),
  };
  return (
    <Notice tone={isAway ? 'warning' : 'accent'}>
      <Group gap="6px 12px" justify="space-between">
        <span>
          {isAway
            ? t('You are away through {last}. {name} stands in for you.', values)
            : t('{name} will stand in for you from {first} through {last}.', values)}
        </span>
        <SmallButton
          aria-label={isAway ? undefined : t('Call it off: {first} through {last}', values)}
          // After a removal the next absence's button is under the pointer.
          onClick={({ detail }: MouseEvent) => detail > 1 || onRemove()}
        >
          {isAway ? t('End it now') : t('Call it off')}
        </SmallButton>
      </Group>
    </Notice>
  );
}
