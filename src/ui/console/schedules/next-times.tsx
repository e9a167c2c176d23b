import { Text } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { ScheduleTiming } from '../../../client/resources/runs.ts';
import { errorMessage } from '../../common/feedback/notice.tsx';
import { searchDelayMs } from '../../common/inputs/search-input.tsx';
import type { Formats } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';

/** As in "Sun, Mar 31, 2030, 9:00 AM GMT+2". Without a zone, or with one that the browser lacks, it is in the viewer's. */
export function formatInZone(format: Formats, at: string, zone: string | null): string {
  const date = new Date(at);
  const second = date.getUTCSeconds() === 0 ? undefined : '2-digit';
  const inZone = (timeZone: string): string =>
    date.toLocaleString(format.locale, {
      weekday: 'short',
      year: 'numeric',
      month: 'short',
      day: 'numeric',
      hour: 'numeric',
      minute: '2-digit',
      second,
      timeZoneName: 'short',
      timeZone,
    });
  try {
    return inZone(zone ?? format.timeZone);
  } catch {
    return inZone(format.timeZone);
  }
}

/** In the schedule's zone, and also in the viewer's where the clocks differ. */
export function NextTimes({
  nextTimes,
  timeZone,
}: {
  nextTimes: string[];
  timeZone: string | null;
}): ReactNode {
  const { t, format } = useI18n();
  return (
    <div>
      <Text size="sm" fw={600}>
        {t('Next times, in {zone}', { zone: (timeZone ?? format.timeZone).replaceAll('_', ' ') })}
      </Text>
      {nextTimes.map((at) => {
        const there = formatInZone(format, at, timeZone);
        return (
          <Text key={at} size="sm">
            {there}
            {there !== formatInZone(format, at, null) && (
              <Text span inherit c="dimmed">
                {' · '}
                {t('{time} your time', { time: format.instant(at) })}
              </Text>
            )}
          </Text>
        );
      })}
    </div>
  );
}

/** The server works the times out, with the code that will fire them. `timing` is undefined while it is incomplete. */
export function TimesPreview({ timing }: { timing: ScheduleTiming | undefined }): ReactNode {
  const { t } = useI18n();
  const { schedules } = useSession().client;
  const typed = JSON.stringify(timing);
  const [settled] = useDebouncedValue(typed, searchDelayMs);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ['schedule preview', settled],
    queryFn: () => schedules.preview(JSON.parse(settled)),
    enabled: settled !== undefined,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    // It keeps the room of its six lines, so that no field or button moves under the pointer when the times arrive.
    <div
      aria-live="polite"
      aria-busy={typed !== settled || isPlaceholderData}
      style={{ minHeight: '7.75rem' }}
    >
      {timing && error && (
        <Text size="sm" c="dimmed">
          {errorMessage(t, error)}
        </Text>
      )}
      {timing && !error && data && <NextTimes {...data} />}
    </div>
  );
}
