import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import classes from './tones.module.css';

export type Tone = 'neutral' | 'accent' | 'success' | 'warning' | 'danger';

/** A status in a word or two. Its colours follow the theme and keep their contrast, unlike Mantine's Badge. */
export function Tag({
  tone = 'neutral',
  icon: Icon,
  children,
}: {
  tone?: Tone;
  icon?: LucideIcon;
  children: ReactNode;
}): ReactNode {
  return (
    <span className={classes.tag} data-tone={tone}>
      {Icon && <Icon size={12} strokeWidth={2.5} />}
      {children}
    </span>
  );
}
