import { Button, Group, Modal, Text } from '@mantine/core';
import { type KeyboardEvent, type ReactNode, useId, useState } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import { useEdits } from './use-edits.ts';
import { useFocusReturn } from './use-focus-return.ts';

interface Props {
  title: string;
  size?: 'sm' | 'md' | 'lg' | 'xl';
  onClose(): void;
  children: ReactNode;
}

/**
 * Open for as long as it is mounted. Mark the control that should get the focus with `data-autofocus`.
 * Once it is edited, the backdrop does nothing, and Escape and the close button ask first.
 */
export function Dialog({ title, size = 'md', onClose, children }: Props): ReactNode {
  const { t } = useI18n();
  const edits = useEdits();
  const [isAsking, setAsking] = useState(false);
  useFocusReturn();
  return (
    <Modal.Root
      opened
      onClose={() => (edits.areUnsaved() ? setAsking(!isAsking) : onClose())}
      closeOnClickOutside={false}
      size={size}
      returnFocus={false}
      onKeyDownCapture={ignoreHeldEnter}
    >
      <Modal.Overlay
        backgroundOpacity={0.4}
        onMouseDown={(event) => event.preventDefault()}
        onClick={() => edits.areUnsaved() || onClose()}
      />
      <Modal.Content>
        {/* Mantine's is a header element, which would be a second banner. */}
        <Modal.Header role="presentation" style={{ flexWrap: 'wrap' }}>
          <Modal.Title fw={600} flex={1}>
            {title}
          </Modal.Title>
          <Modal.CloseButton aria-label={t('Close')} />
          {isAsking && <DiscardQuestion onKeep={() => setAsking(false)} onDiscard={onClose} />}
        </Modal.Header>
        <Modal.Body {...edits.watchers}>{children}</Modal.Body>
      </Modal.Content>
    </Modal.Root>
  );
}

function DiscardQuestion({ onKeep, onDiscard }: { onKeep(): void; onDiscard(): void }): ReactNode {
  const { t } = useI18n();
  const id = useId();
  useFocusReturn();
  return (
    <Group
      role="group"
      aria-labelledby={id}
      w="100%"
      mt="xs"
      p="xs"
      gap="xs"
      bg="var(--bf-surface)"
      bdrs="sm"
    >
      <Text id={id} size="sm" flex="1 1 auto">
        {t('Close without saving?')}
      </Text>
      <Group gap="xs">
        <Button size="xs" variant="default" autoFocus onClick={onKeep}>
          {t('Keep editing')}
        </Button>
        <Button size="xs" color="red" onClick={onDiscard}>
          {t('Discard changes')}
        </Button>
      </Group>
    </Group>
  );
}

/** The key that opened the dialog may still be down. */
function ignoreHeldEnter(event: KeyboardEvent): void {
  if (event.key === 'Enter' && event.repeat && !(event.target instanceof HTMLTextAreaElement))
    event.preventDefault();
}
