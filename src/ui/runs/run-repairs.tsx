import { Button, Group, Modal, Stack, Text, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { Run } from '../../client/types.ts';
import { Failure } from '../common/failure.tsx';
import { useRepairRun } from './queries.ts';

const endings = {
  cancel: {
    label: 'Cancel run',
    effect: 'The run stops, its open tasks close, and the steps that can be undone are undone.',
  },
  terminate: {
    label: 'Terminate run',
    effect: 'The run stops at once and its open tasks close. Nothing that it has done is undone.',
  },
};
type Ending = keyof typeof endings;

export function RunRepairs({ run }: { run: Run }): ReactNode {
  const retry = useRepairRun(run.runId);
  const [ending, setEnding] = useState<Ending>();
  if (run.endedAt) return null;
  return (
    <>
      <Group gap="xs">
        {run.status === 'stalled' && (
          <Button loading={retry.isPending} onClick={() => retry.mutate({ repair: 'retry' })}>
            Retry
          </Button>
        )}
        {run.status !== 'compensating' && (
          <Button variant="default" onClick={() => setEnding('cancel')}>
            Cancel…
          </Button>
        )}
        <Button variant="default" onClick={() => setEnding('terminate')}>
          Terminate…
        </Button>
      </Group>
      <Failure error={retry.error} />
      {ending && <ConfirmEnding runId={run.runId} ending={ending} onClose={() => setEnding(undefined)} />}
    </>
  );
}

function ConfirmEnding({
  runId,
  ending,
  onClose,
}: {
  runId: string;
  ending: Ending;
  onClose(): void;
}): ReactNode {
  const end = useRepairRun(runId);
  const [reason, setReason] = useState('');
  const { label, effect } = endings[ending];
  const confirm = (): void =>
    end.mutate({ repair: ending, reason: reason.trim() || undefined }, { onSuccess: onClose });
  return (
    <Modal opened onClose={onClose} title={`${label}?`} closeButtonProps={{ 'aria-label': 'Close' }} centered>
      <Stack>
        <Text size="sm">{effect}</Text>
        <TextInput
          data-autofocus
          label="Reason"
          description="Optional. It is kept in the history."
          value={reason}
          onChange={(event) => setReason(event.currentTarget.value)}
        />
        <Failure error={end.error} />
        <Group justify="end" gap="xs">
          <Button variant="default" onClick={onClose}>
            Keep it
          </Button>
          <Button color="red.9" loading={end.isPending} onClick={confirm}>
            {label}
          </Button>
        </Group>
      </Stack>
    </Modal>
  );
}
