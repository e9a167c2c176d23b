import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { countAsFigure, type TaskCount } from '../common/task-count.ts';
import { useI18n } from '../i18n/i18n.tsx';
import classes from './nav-item.module.css';

interface Props {
  href: string;
  current: boolean;
  icon: LucideIcon;
  label: string;
  count?: TaskCount;
}

/** A line of the sidebar. */
export function NavItem({ href, current, icon: Icon, label, count }: Props): ReactNode {
  const { t } = useI18n();
  return (
    <a className={classes.item} href={href} aria-current={current ? 'page' : undefined}>
      <Icon size={16} />
      <span className={classes.label}>{label}</span>{' '}
      {!!count?.total && <span className={classes.count}>{countAsFigure(t, count)}</span>}
    </a>
  );
}
