import { ActionIcon, Button } from '@mantine/core';
import { Plus, X } from 'lucide-react';
import type { ReactNode } from 'react';
import classes from './pickers.module.css';

export function AddButton({ label, onClick }: { label: string; onClick(): void }): ReactNode {
  return (
    <Button
      className={classes.add}
      size="compact-sm"
      variant="subtle"
      leftSection={<Plus size={14} />}
      data-add
      onClick={onClick}
    >
      {label}
    </Button>
  );
}

/** Hands the focus to the `AddButton` of the nearest `data-rows`, since it goes away with its row. */
export function RemoveButton({ label, onClick }: { label: string; onClick(): void }): ReactNode {
  return (
    <ActionIcon
      className={classes.remove}
      aria-label={label}
      title={label}
      onClick={({ currentTarget }) => {
        currentTarget.closest('[data-rows]')?.querySelector<HTMLElement>(':scope > [data-add]')?.focus();
        onClick();
      }}
    >
      <X size={16} />
    </ActionIcon>
  );
}
