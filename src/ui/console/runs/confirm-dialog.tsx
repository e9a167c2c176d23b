import { Button, Group, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { Dialog } from '../../common/dialog.tsx';
import { Failure } from '../../common/failure.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useWrite } from '../../live/use-write.ts';

interface Props {
  title: string;
  /** Of the button that does it. */
  label: string;
  /** Then only its button confirms it, and Enter in a field does not. */
  destructive?: boolean;
  disabled?: boolean;
  /** If it rejects, the dialog stays and shows why. */
  onConfirm(): Promise<unknown>;
  onClose(): void;
  children: ReactNode;
}

export function ConfirmDialog({
  title,
  label,
  destructive,
  disabled,
  onConfirm,
  onClose,
  children,
}: Props): ReactNode {
  const { t } = useI18n();
  const write = useWrite<void, unknown>(onConfirm);
  function confirm(): void {
    if (!write.isPending) write.mutate(undefined, { onSuccess: onClose });
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!destructive) confirm();
        }}
      >
        <Stack fz="sm">
          {children}
          <Failure error={write.error} />
          <Group justify="end" gap="xs">
            <Button variant="default" onClick={onClose}>
              {t('Go back')}
            </Button>
            <Button
              type={destructive ? 'button' : 'submit'}
              onClick={destructive ? confirm : undefined}
              color={destructive ? 'red' : undefined}
              disabled={disabled}
              loading={write.isPending}
            >
              {label}
            </Button>
          </Group>
        </Stack>
      </form>
    </Dialog>
  );
}
