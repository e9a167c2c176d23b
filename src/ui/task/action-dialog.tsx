import { Button, Group, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { Dialog } from '../common/dialog.tsx';
import { Failure } from '../common/failure.tsx';
import { useI18n } from '../i18n/i18n.tsx';

interface Props {
  title: string;
  /** The words on the button that does it. */
  confirm: string;
  dismiss?: string;
  isDestructive?: boolean;
  write: { isPending: boolean; error: Error | null };
  onSubmit(): void;
  onClose(): void;
  children: ReactNode;
}

/** A few fields and one write. A refusal leaves it open, with what was typed. */
export function ActionDialog({
  title,
  confirm,
  dismiss,
  isDestructive,
  write,
  onSubmit,
  onClose,
  children,
}: Props): ReactNode {
  const { t } = useI18n();
  return (
    <Dialog title={title} onClose={onClose}>
      <form
        noValidate
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          if (!write.isPending) onSubmit();
        }}
      >
        <Stack>
          {children}
          <Failure error={write.error} />
          <Group justify="end" gap="xs">
            <Button variant="default" onClick={onClose}>
              {dismiss ?? t('Cancel')}
            </Button>
            <Button type="submit" color={isDestructive ? 'red' : undefined} loading={write.isPending}>
              {confirm}
            </Button>
          </Group>
        </Stack>
      </form>
    </Dialog>
  );
}
