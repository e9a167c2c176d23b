import { Modal } from '@mantine/core';
import type { ReactNode } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import { useFocusReturn } from './use-focus-return.ts';

interface Props {
  title: string;
  size?: 'sm' | 'md' | 'lg' | 'xl';
  onClose(): void;
  children: ReactNode;
}

/** Open for as long as it is mounted. Mark the control that should get the focus with `data-autofocus`. */
export function Dialog({ title, size = 'md', onClose, children }: Props): ReactNode {
  const { t } = useI18n();
  useFocusReturn();
  return (
    <Modal.Root opened onClose={onClose} size={size} returnFocus={false}>
      <Modal.Overlay backgroundOpacity={0.4} />
      <Modal.Content>
        {/* Mantine's is a header element, which would be a second banner. */}
        <Modal.Header role="presentation">
          <Modal.Title fw={600}>{title}</Modal.Title>
          <Modal.CloseButton aria-label={t('Close')} />
        </Modal.Header>
        <Modal.Body>{children}</Modal.Body>
      </Modal.Content>
    </Modal.Root>
  );
}
