import { Button, TextInput } from '@mantine/core';
import { useInputState } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { ChevronDown } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import type { Repair, RunConditions, RunStatus, RunSummary } from '../../../client/resources/runs.ts';
import { ConfirmDialog } from '../../common/dialogs/form-dialog.tsx';
import { Notice } from '../../common/feedback/notice.tsx';
import { Loaded } from '../../common/feedback/states.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { ActionMenu } from '../../common/inputs/action-menu.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { emptyPage, readAtLeast, readOnce } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { BulkRestartDialog, maxRestarted } from './restart/bulk-restart-dialog.tsx';
import { restartable } from './restart/restart-dialog.tsx';

export const repairs: Repair[] = ['retry', 'cancel', 'terminate'];

export const repairable: Record<Repair, RunStatus[]> = {
  retry: ['stalled'],
  cancel: ['running', 'stalled'],
  terminate: ['running', 'stalled', 'compensating'],
};

interface RepairDialogProps {
  repair: Repair;
  title: string;
  submitLabel: string;
  disabled?: boolean;
  onConfirm(reason: string | undefined): Promise<unknown>;
  onClose(): void;
  /** Describes the affected runs. */
  children?: ReactNode;
}

export function RepairDialog({ repair, onConfirm, children, ...dialog }: RepairDialogProps): ReactNode {
  const { t } = useI18n();
  const [reason, setReason] = useInputState('');
  const effects = {
    retry: t(
      'A retried run goes on from where it stopped, and repeats no finished step. Remove the cause first, or it will stall again.',
    ),
    cancel: t(
      'A canceled run stops, its open tasks close, and the steps that can be undone are undone. Only a restart, as a new run, takes it up again.',
    ),
    terminate: t(
      'A terminated run stops at once and its open tasks close. Nothing that it has done is undone. Only a restart, as a new run, takes it up again.',
    ),
  };
  return (
    <ConfirmDialog
      {...dialog}
      destructive={repair !== 'retry'}
      onConfirm={() => onConfirm(reason.trim() || undefined)}
    >
      {children}
      <span>{effects[repair]}</span>
      <TextInput
        data-autofocus
        label={t('Reason')}
        description={t('Optional. It is kept in the history.')}
        value={reason}
        onChange={setReason}
      />
    </ConfirmDialog>
  );
}

const maxCounted = 200;

interface BulkRepairProps {
  conditions: RunConditions;
  /** False while a filter holds an invalid name or date, which does not narrow the list. */
  areComplete(): boolean;
}

export function BulkRepair({ conditions, areComplete }: BulkRepairProps): ReactNode {
  const { t } = useI18n();
  const [chosen, choose] = useState<{ repair: Repair; conditions: RunConditions }>();
  const { runs } = useSession().client;
  const [isRestarting, setRestarting] = useState(false);
  const labels = { retry: t('Retry all'), cancel: t('Cancel all'), terminate: t('Terminate all') };
  const actions = repairs.map((repair) => ({
    label: labels[repair],
    run: () => areComplete() && choose({ repair, conditions }),
  }));
  // Someone meant to stop a canceled or terminated run, so it has to be asked for.
  const status = restartable.filter(
    (each) => !conditions.queued && (conditions.status?.includes(each) ?? each === 'failed'),
  );
  if (status.length > 0)
    actions.push({ label: t('Restart all'), run: () => areComplete() && setRestarting(true) });
  async function findRuns(): Promise<RunSummary[]> {
    const filter = { ...conditions, status, restarted: false, limit: maxCounted };
    return (await readAtLeast((cursor) => runs.list({ ...filter, cursor }), maxRestarted + 1)).items;
  }
  return (
    <>
      <ActionMenu actions={actions}>
        <Button size="compact-sm" fz="xs" variant="subtle" rightSection={<ChevronDown size={14} />}>
          {t('Repair all that match')}
        </Button>
      </ActionMenu>
      {chosen && <BulkDialog {...chosen} label={labels[chosen.repair]} onClose={() => choose(undefined)} />}
      {isRestarting && (
        <BulkRestartDialog
          note={
            conditions.status
              ? undefined
              : t('Only failed runs are taken. For canceled or terminated ones, filter by that status.')
          }
          findRuns={findRuns}
          onClose={() => setRestarting(false)}
        />
      )}
    </>
  );
}

interface BulkDialogProps {
  repair: Repair;
  conditions: RunConditions;
  label: string;
  onClose(): void;
}

function BulkDialog({ repair, conditions, label, onClose }: BulkDialogProps): ReactNode {
  const { t } = useI18n();
  const { runs } = useSession().client;
  const toast = useToast();
  const status = repairable[repair].filter((each) => conditions.status?.includes(each) ?? true);
  // Counted once, so that the user confirms the number that they saw.
  const matching = useQuery({
    queryKey: ['repairable', useId()],
    queryFn: async () =>
      status.length > 0
        ? readAtLeast(
            (cursor) => runs.list({ ...conditions, status, limit: maxCounted, cursor }),
            maxCounted + 1,
          )
        : emptyPage,
    ...readOnce,
  });
  const newest = matching.data?.items[0];

  async function confirm(reason: string | undefined): Promise<void> {
    const createdBefore = new Date(Date.parse((newest as RunSummary).createdAt) + 1);
    const { repaired, skipped } = await runs.repairAll({ ...conditions, createdBefore }, repair, reason);
    const done = {
      retry: t.count(repaired, 'Retrying {count} run', 'Retrying {count} runs'),
      cancel: t.count(repaired, 'Canceling {count} run', 'Canceling {count} runs'),
      terminate: t.count(repaired, 'Terminated {count} run', 'Terminated {count} runs'),
    };
    toast({ text: done[repair] });
    if (skipped > 0)
      toast({
        text: t.count(skipped, '{count} run had moved on meanwhile', '{count} runs had moved on meanwhile'),
      });
  }

  const titles = {
    retry: t('Retry all stalled runs that match?'),
    cancel: t('Cancel all open runs that match?'),
    terminate: t('Terminate all open runs that match?'),
  };
  return (
    <RepairDialog
      repair={repair}
      title={titles[repair]}
      submitLabel={label}
      disabled={!newest}
      onConfirm={confirm}
      onClose={onClose}
    >
      <Loaded query={matching}>
        {({ items: { length: count } }) => (
          <Notice tone={count > 0 ? 'warning' : 'neutral'}>
            {count > maxCounted
              ? t('This applies to more than {count} runs.', { count: maxCounted })
              : t.count(count, 'This applies to {count} run.', 'This applies to {count} runs.')}
          </Notice>
        )}
      </Loaded>
    </RepairDialog>
  );
}
