import { Button, Group, Stack, Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { Dialog } from '../../common/dialog.tsx';
import { Failure } from '../../common/failure.tsx';
import { useToast } from '../../common/toasts.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useWrite } from '../../live/use-write.ts';

interface Props {
  label: string;
  question: string;
  consequence: string;
  /** Said once it has happened. */
  done: string;
  /** Whether it takes something away. */
  danger?: boolean;
  /** Then `consequence` says why it cannot be done. */
  disabled?: boolean;
  run(): Promise<unknown>;
}

/** A button that asks before it changes what new work gets. */
export function ConfirmedAction({
  label,
  question,
  consequence,
  done,
  danger,
  disabled,
  run,
}: Props): ReactNode {
  const { t } = useI18n();
  const toast = useToast();
  const [asking, setAsking] = useState(false);
  const write = useWrite(async () => {
    await run();
    setAsking(false);
    toast({ text: done, tone: 'success' });
  });
  function ask(): void {
    write.reset();
    setAsking(true);
  }
  return (
    <>
      <Button variant="default" onClick={ask}>
        {label}
      </Button>
      {asking && (
        <Dialog title={question} onClose={() => setAsking(false)}>
          <Stack>
            <Text size="sm">{consequence}</Text>
            <Failure error={write.error} />
            <Group justify="end" gap="xs">
              <Button variant="default" data-autofocus onClick={() => setAsking(false)}>
                {t('Cancel')}
              </Button>
              <Button
                color={danger ? 'red' : undefined}
                disabled={disabled}
                loading={write.isPending}
                onClick={() => write.mutate(undefined)}
              >
                {label}
              </Button>
            </Group>
          </Stack>
        </Dialog>
      )}
    </>
  );
}
