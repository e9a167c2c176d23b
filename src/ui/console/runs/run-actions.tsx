import { Button, Group } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { Repair, Run } from '../../../client/resources/runs.ts';
import { ErrorNotice } from '../../common/feedback/notice.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useSession } from '../../session/session.ts';
import { RepairDialog, repairable, repairs } from './repair.tsx';
import { mayBeRestarted, RestartDialog } from './restart/restart-dialog.tsx';
import { SignalDialog } from './signal-dialog.tsx';

export function RunActions({ run }: { run: Run }): ReactNode {
  const { t } = useI18n();
  const { runs } = useSession().client;
  const [open, setOpen] = useState<Repair | 'signal' | 'restart'>();
  const close = (): void => setOpen(undefined);
  const declared = useQuery({
    queryKey: ['workflows', 'signals', run.runId, run.version],
    queryFn: () => runs.declaredSignals(run.runId),
    enabled: !run.endedAt,
  });
  const signals = declared.data ?? [];
  const texts = {
    retry: { label: t('Retry run'), title: t('Retry this run?') },
    cancel: { label: t('Cancel run'), title: t('Cancel this run?') },
    terminate: { label: t('Terminate run'), title: t('Terminate this run?') },
  };
  return (
    <>
      {!run.endedAt && (
        <Group gap="xs">
          {repairs
            .filter((repair) => repairable[repair].includes(run.status))
            .map((repair) => (
              <Button
                key={repair}
                size="xs"
                variant={repair === 'retry' ? 'filled' : 'default'}
                onClick={() => setOpen(repair)}
              >
                {texts[repair].label}
              </Button>
            ))}
          {run.status !== 'compensating' && signals.length > 0 && (
            <Button size="xs" variant="default" onClick={() => setOpen('signal')}>
              {t('Send a signal')}
            </Button>
          )}
        </Group>
      )}
      {mayBeRestarted(run) && (
        <Button
          size="xs"
          me="auto"
          variant={run.status === 'failed' ? 'filled' : 'default'}
          onClick={() => setOpen('restart')}
        >
          {t('Restart from a step')}
        </Button>
      )}
      {open === 'restart' && <RestartDialog run={run} onClose={close} />}
      {!run.endedAt && <ErrorNotice error={declared.error} />}
      {open === 'signal' && <SignalDialog run={run} signals={signals} onClose={close} />}
      {open && open !== 'signal' && open !== 'restart' && (
        <RepairDialog
          repair={open}
          title={texts[open].title}
          submitLabel={texts[open].label}
          onConfirm={(reason) => runs.repair(run.runId, open, reason)}
          onClose={close}
        />
      )}
    </>
  );
}
