import { Group } from '@mantine/core';
import {
  Ban,
  CalendarClock,
  ChevronDown,
  Forward,
  Hand,
  type LucideIcon,
  MessageCircleQuestion,
  Undo2,
  Users,
} from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import type { Task, TaskAction } from '../../../client/resources/tasks.ts';
import { lazyDialog, preloadedDialog } from '../../common/feedback/error-boundary.tsx';
import { ErrorNotice } from '../../common/feedback/notice.tsx';
import { ActionMenu, type MenuAction } from '../../common/inputs/action-menu.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { type Translator, useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';

const CancelDialog = preloadedDialog(async () => (await import('./cancel-dialog.tsx')).CancelDialog);
const SendBackDialog = preloadedDialog(async () => (await import('./send-back-dialog.tsx')).SendBackDialog);
const DelegateDialog = lazyDialog(async () => (await import('./delegate-dialog.tsx')).DelegateDialog);
const ReassignDialog = lazyDialog(async () => (await import('./reassign-dialog.tsx')).ReassignDialog);
const UpdateDialog = lazyDialog(async () => (await import('./update-dialog.tsx')).UpdateDialog);

interface Props {
  task: Task;
  /** Its button goes, so the focus needs another place. */
  onSentBack(): void;
}

/** What the reader may do to the task, other than answer it. */
export function TaskActions({ task, onSentBack }: Props): ReactNode {
  const { t } = useI18n();
  const { client, me } = useSession();
  const { taskId } = task;
  const [dialog, setDialog] = useState<TaskAction>();
  const manage = useRef<HTMLButtonElement>(null);
  const claim = useApiMutation((action: 'claim' | 'unclaim') => client.tasks[action](taskId));
  const may = (action: TaskAction): boolean => task.actions.includes(action);
  const close = (): void => setDialog(undefined);
  const claimActions = (['claim', 'unclaim'] as const).filter(may);
  const adminItem = (action: TaskAction, icon: LucideIcon, label: string): MenuAction[] => {
    const run = (): void => {
      // The dialog restores the focus to the element that had it, and this item will be gone.
      manage.current?.focus();
      setDialog(action);
    };
    return may(action) ? [{ icon, label, run }] : [];
  };
  const adminActions = [
    ...adminItem('reassign', Users, t('Reassign')),
    ...adminItem('update', CalendarClock, t('Change priority or due date')),
    ...adminItem('cancel', Ban, t('Cancel the task')),
  ];

  return (
    <>
      {(claimActions.length > 0 || may('delegate') || may('sendBack') || adminActions.length > 0) && (
        <Group gap={8}>
          {claimActions.map((action, position) => (
            <SmallButton
              // biome-ignore lint/suspicious/noArrayIndexKey: Claim turns into Release, and keeps the focus
              key={position}
              leftSection={action === 'claim' ? <Hand size={14} /> : <Undo2 size={14} />}
              aria-busy={claim.isPending}
              onClick={() => claim.isPending || claim.mutate(action)}
            >
              {action === 'claim' ? t('Claim') : releaseLabel(t, task, me.userId)}
            </SmallButton>
          ))}
          {may('delegate') && (
            <SmallButton leftSection={<Forward size={14} />} onClick={() => setDialog('delegate')}>
              {t('Delegate')}
            </SmallButton>
          )}
          {may('sendBack') && (
            <SmallButton
              leftSection={<MessageCircleQuestion size={14} />}
              onClick={() => setDialog('sendBack')}
            >
              {t('Send back')}
            </SmallButton>
          )}
          {adminActions.length > 0 && (
            <ActionMenu position="bottom-start" actions={adminActions}>
              <SmallButton ref={manage} rightSection={<ChevronDown size={14} />}>
                {t('Manage')}
              </SmallButton>
            </ActionMenu>
          )}
        </Group>
      )}
      {claim.variables && may(claim.variables) && <ErrorNotice error={claim.error} />}
      {dialog === 'delegate' && <DelegateDialog task={task} onClose={close} />}
      {dialog === 'sendBack' && <SendBackDialog task={task} onSent={onSentBack} onClose={close} />}
      {dialog === 'reassign' && <ReassignDialog taskIds={[taskId]} onClose={close} />}
      {dialog === 'update' && <UpdateDialog task={task} onClose={close} />}
      {dialog === 'cancel' && <CancelDialog task={task} onClose={close} />}
    </>
  );
}

function releaseLabel(t: Translator, { delegations }: Task, userId: string): string {
  if (delegations.some(({ from }) => from === userId)) return t('Take back');
  return delegations.some(({ to }) => to === userId) ? t('Hand back') : t('Release');
}
