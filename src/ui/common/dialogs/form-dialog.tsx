import { Button, Group, Stack, type StackProps } from '@mantine/core';
import type { ReactNode } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { ErrorNotice } from '../feedback/notice.tsx';
import { Dialog } from './dialog.tsx';

interface SharedProps {
  title: string;
  submitLabel: string;
  /** The submit button is red, and Enter in a field does not press it. */
  destructive?: boolean;
  disabled?: boolean;
  onClose(): void;
  children: ReactNode;
}

interface FormDialogProps extends SharedProps, Pick<StackProps, 'gap' | 'fz'> {
  size?: 'md' | 'lg';
  cancelLabel?: string;
  /** For a dialog without fields, so that a stray Enter changes nothing. */
  focusCancel?: boolean;
  /** Lets the browser check `required` fields. */
  nativeValidation?: boolean;
  mutation: { isPending: boolean; error: Error | null };
  /** Shown in place of the mutation's error. Pass null if a field shows it. */
  error?: Error | null;
  onSubmit(): void;
}

/** A few fields and one mutation. After an error it stays open, with what was typed. */
export function FormDialog(props: FormDialogProps): ReactNode {
  const { title, destructive, mutation, error = mutation.error, onClose } = props;
  const { t } = useI18n();
  const submit = (): void => void (mutation.isPending || props.onSubmit());
  return (
    <Dialog title={title} size={props.size} onClose={onClose}>
      <form
        noValidate={!props.nativeValidation}
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          if (!destructive) submit();
        }}
      >
        <Stack gap={props.gap} fz={props.fz}>
          {props.children}
          <ErrorNotice error={error} />
          <Group justify="end" gap="xs">
            <Button variant="default" data-autofocus={props.focusCancel} onClick={onClose}>
              {props.cancelLabel ?? t('Cancel')}
            </Button>
            <Button
              {...(destructive ? { color: 'red', onClick: submit } : { type: 'submit' })}
              disabled={props.disabled}
              loading={mutation.isPending}
            >
              {props.submitLabel}
            </Button>
          </Group>
        </Stack>
      </form>
    </Dialog>
  );
}

/** Asks before it calls `onConfirm`, and closes when that has succeeded. */
export function ConfirmDialog({
  onConfirm,
  ...props
}: SharedProps & { onConfirm(): Promise<unknown> }): ReactNode {
  const { t } = useI18n();
  const mutation = useApiMutation(onConfirm);
  const submit = (): void => mutation.mutate(undefined, { onSuccess: props.onClose });
  return <FormDialog {...props} fz="sm" cancelLabel={t('Go back')} mutation={mutation} onSubmit={submit} />;
}
