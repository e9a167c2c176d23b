import { VisuallyHidden } from '@mantine/core';
import { useCallbackRef } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import { useSession } from '../session/session.ts';
import classes from './embedded.module.css';
import type { BadgeOptions } from './options.ts';

const maxShown = 99;

export function useTaskCount({ view = 'actionable', filter }: BadgeOptions): number | undefined {
  const { client } = useSession();
  const conditions = { ...filter, view };
  return useQuery({ queryKey: ['tasks', 'total', conditions], queryFn: () => client.tasks.count(conditions) })
    .data?.total;
}

export function CountBadge({ onCount, ...options }: BadgeOptions): ReactNode {
  const { t } = useI18n();
  const count = useTaskCount(options);
  const report = useCallbackRef(onCount);
  useEffect(() => {
    if (count !== undefined) report(count);
  }, [count, report]);
  if (!count) return null;
  return (
    <span className={classes.badge}>
      <span aria-hidden>
        {count > maxShown ? t('{count}+', { count: maxShown }) : t('{count}', { count })}
      </span>
      <VisuallyHidden>{t.count(count, '{count} task', '{count} tasks')}</VisuallyHidden>
    </span>
  );
}
