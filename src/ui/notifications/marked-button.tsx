import { ActionIcon } from '@mantine/core';
import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import classes from './marked-button.module.css';

interface Props {
  icon: LucideIcon;
  /** It must say what the mark shows. */
  label: string;
  mark: string | undefined;
  tone?: 'warning';
  onClick(): void;
}

/** An icon that opens a dialog, with a count or a word on its corner. */
export function MarkedButton({ icon: Icon, label, mark, tone, onClick }: Props): ReactNode {
  return (
    <span className={classes.holder}>
      <ActionIcon
        variant="subtle"
        color="gray"
        size={36}
        aria-label={label}
        title={label}
        aria-haspopup="dialog"
        onClick={onClick}
      >
        <Icon size={18} />
      </ActionIcon>
      {mark && (
        <span className={classes.mark} data-tone={tone} aria-hidden>
          {mark}
        </span>
      )}
    </span>
  );
}
