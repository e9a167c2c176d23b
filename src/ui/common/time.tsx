import { useInterval } from '@mantine/hooks';
import { type ReactNode, useState } from 'react';

const minuteMs = 60_000;
const units = [
  ['day', 24 * 60 * minuteMs],
  ['hour', 60 * minuteMs],
  ['minute', minuteMs],
] as const;

// A relative time is part of an English sentence. A date stands alone, in the viewer's locale.
const relative = new Intl.RelativeTimeFormat('en');
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export function formatInstant(at: string): string {
  return absolute.format(new Date(at));
}

/** The current time, which also redraws the caller now and then. */
export function useNow(): number {
  const [, setTicks] = useState(0);
  useInterval(() => setTicks((ticks) => ticks + 1), minuteMs / 4, { autoInvoke: true });
  return Date.now();
}

export function RelativeTime({ at }: { at: string }): ReactNode {
  const aheadMs = Date.parse(at) - useNow();
  return (
    <time dateTime={at} title={formatInstant(at)}>
      {formatDistance(aheadMs)}
    </time>
  );
}

function formatDistance(aheadMs: number): string {
  const [unit, unitMs] = units.find(([, ms]) => Math.abs(aheadMs) >= ms) ?? [];
  // The viewer's clock may be a little behind the server's.
  if (!unit || !unitMs) return aheadMs > 10_000 ? 'in under a minute' : 'just now';
  return relative.format(Math.round(aheadMs / unitMs), unit);
}
