import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import classes from './nav-item.module.css';

interface Props {
  href: string;
  current: boolean;
  icon: LucideIcon;
  label: string;
  count?: number;
}

/** A line of the sidebar. */
export function NavItem({ href, current, icon: Icon, label, count }: Props): ReactNode {
  const { format } = useI18n();
  return (
    <a className={classes.item} href={href} aria-current={current ? 'page' : undefined}>
      <Icon size={16} />
      <span className={classes.label}>{label}</span>{' '}
      {!!count && <span className={classes.count}>{format.number(count)}</span>}
    </a>
  );
}
