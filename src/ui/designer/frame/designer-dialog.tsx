import { Modal } from '@mantine/core';
import type { ReactNode } from 'react';
import { useFocusReturn } from '../../common/dialogs/use-focus-return.ts';
import { Designer } from './designer.tsx';
import type { DesignerProps } from './props.ts';

/** The designer over the screen that it was opened from. Escape is left to its menus and dialogs. */
export function DesignerDialog({
  label,
  ...props
}: DesignerProps & { label: string; onClose(): void }): ReactNode {
  useFocusReturn();
  return (
    <Modal.Root opened fullScreen closeOnEscape={false} returnFocus={false} onClose={props.onClose}>
      <Modal.Content aria-label={label}>
        <Designer {...props} />
      </Modal.Content>
    </Modal.Root>
  );
}
