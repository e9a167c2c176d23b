import { ActionIcon } from '@mantine/core';
import { EllipsisVertical, Forward, Hand, PenLine, Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { TaskSummary } from '../../../client/resources/tasks.ts';
import { ActionMenu } from '../../common/inputs/action-menu.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import classes from '../inbox.module.css';
import type { QuickAction } from './use-list-actions.tsx';

interface Props {
  task: TaskSummary;
  /** For touch screens, which cannot hover. */
  asMenu: boolean;
  onAction(action: QuickAction, task: TaskSummary): void;
}

export function QuickActions({ task, asMenu, onAction }: Props): ReactNode {
  const { t } = useI18n();
  const actions = (
    [
      { action: 'claim', icon: Hand, label: t('Claim') },
      { action: 'unclaim', icon: Undo2, label: t('Release') },
      { action: 'delegate', icon: Forward, label: t('Delegate') },
      // It only opens the form, so it must not look like approving.
      { action: 'complete', icon: PenLine, label: t('Answer…') },
    ] as const
  ).flatMap((each) =>
    task.actions.includes(each.action) ? { ...each, run: () => onAction(each.action, task) } : [],
  );
  if (actions.length === 0) return null;
  if (asMenu) {
    return (
      <ActionMenu large actions={actions}>
        <ActionIcon size={44} aria-label={t('Actions for {title}', { title: task.title })}>
          <EllipsisVertical size={16} />
        </ActionIcon>
      </ActionMenu>
    );
  }
  return (
    <div className={classes.quick}>
      {actions.map(({ action, icon: Icon, label, run }) => (
        <button
          key={action}
          type="button"
          title={label}
          aria-label={t('{name}: {value}', { name: label, value: task.title })}
          onClick={run}
        >
          <Icon size={15} />
        </button>
      ))}
    </div>
  );
}
