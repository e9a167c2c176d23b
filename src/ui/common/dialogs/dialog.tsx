import { Button, Group, Modal, Text } from '@mantine/core';
import { useQueryClient } from '@tanstack/react-query';
import {
  type DOMAttributes,
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
  type SyntheticEvent,
  useEffect,
  useId,
  useRef,
  useState,
} from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import { SmallButton } from '../inputs/small-button.ts';
import { useLeaveGuard } from './leave-guard.ts';
import { useFocusReturn } from './use-focus-return.ts';

interface DialogProps {
  title: string;
  size?: 'sm' | 'md' | 'lg' | 'xl' | 'full';
  /** Closing it loses nothing, so it never asks. */
  savesItself?: boolean;
  onClose(): void;
  children: ReactNode;
}

/**
 * A modal that is open while it is mounted. Mark the control that should get the focus with `data-autofocus`. After
 * an edit, the backdrop does nothing, and Escape, the close button and navigation ask for confirmation.
 */
export function Dialog({ title, size = 'md', savesItself, onClose, children }: DialogProps): ReactNode {
  const { t } = useI18n();
  const edits = useEdits(savesItself);
  const [isAsking, setAsking] = useState(false);
  useFocusReturn();
  useLeaveGuard(edits.areUnsaved, () => setAsking(true));
  // The second click of the double click that opened it would land on a button, or on the backdrop.
  const hasHadClick = useRef(false);
  function ignoreSecondClick(event: MouseEvent): void {
    if (event.detail < 2) hasHadClick.current = true;
    if (hasHadClick.current) return;
    event.preventDefault();
    event.stopPropagation();
  }
  return (
    <Modal.Root
      opened
      onClose={() => (edits.areUnsaved() ? setAsking(!isAsking) : onClose())}
      closeOnClickOutside={false}
      size={size === 'full' ? 1400 : size}
      {...(size === 'full' && { xOffset: 16, yOffset: 16 })}
      returnFocus={false}
      onKeyDownCapture={ignoreHeldEnter}
      onClickCapture={ignoreSecondClick}
    >
      <Modal.Overlay
        backgroundOpacity={0.4}
        onMouseDown={(event) => event.preventDefault()}
        onClick={() => edits.areUnsaved() || onClose()}
      />
      <Modal.Content>
        {/* Mantine renders a `header`, which would be a second banner landmark. */}
        <Modal.Header role="presentation" style={{ flexWrap: 'wrap' }}>
          <Modal.Title fw={600} flex={1}>
            {title}
          </Modal.Title>
          <Modal.CloseButton aria-label={t('Close')} />
          {isAsking && <DiscardQuestion onKeep={() => setAsking(false)} onDiscard={onClose} />}
        </Modal.Header>
        <Modal.Body {...edits.listeners}>{children}</Modal.Body>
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
        <SmallButton autoFocus onClick={onKeep}>
          {t('Keep editing')}
        </SmallButton>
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

/** A form's edits are unsaved until the mutation that its submit started succeeds. A checkbox outside a form saves itself. */
function useEdits(savesItself: boolean | undefined): {
  areUnsaved(): boolean;
  listeners: DOMAttributes<HTMLElement>;
} {
  const mutations = useQueryClient().getMutationCache();
  // Maps each edited form to the mutation that carries its edits, if any. Fields outside a form are under null.
  const [edited] = useState(() => new Map<Element | null, unknown>());
  const submitting = useRef<Element>(undefined);
  useEffect(
    () =>
      mutations.subscribe((event) => {
        const form = submitting.current;
        if (event.type === 'added' && form && edited.has(form)) edited.set(form, event.mutation);
        if (event.type !== 'updated' || event.action.type !== 'success') return;
        for (const [saved, mutation] of edited) if (mutation === event.mutation) edited.delete(saved);
      }),
    [mutations, edited],
  );
  const markIf =
    (isEdit: (target: HTMLInputElement) => unknown) =>
    (event: SyntheticEvent): void => {
      const target = event.target as HTMLInputElement;
      if (isEdit(target)) edited.set(target.closest('form'), undefined);
    };
  return {
    areUnsaved: () => !savesItself && edited.size > 0,
    listeners: {
      onChangeCapture: markIf((target) => !target.matches('[type=checkbox]:not(form *)')),
      // Choosing an option or typing a partial date fires no change event.
      onClickCapture: markIf((target) => target.closest('[role=option]')),
      onKeyUpCapture: markIf((target) => target.validity?.badInput),
      onSubmitCapture({ target }) {
        submitting.current = target as Element;
        // A form with invalid input starts no mutation.
        setTimeout(() => {
          submitting.current = undefined;
        });
      },
    },
  };
}
