import { Button, Checkbox, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import classes from '../inbox.module.css';
import type { BulkAction } from './bulk-report.tsx';
import type { ListActions } from './use-list-actions.tsx';
import type { TaskSelection } from './use-selection.ts';

export interface BulkProps {
  selection: TaskSelection;
  actions: ListActions;
}

export function BulkBar({ selection, actions }: BulkProps): ReactNode {
  const { t } = useI18n();
  const { tasks, unlisted, candidates } = selection;
  if (candidates.length + tasks.length === 0) return null;
  const listedCount = tasks.length - unlisted.length;
  const labels: [BulkAction, string][] = [
    ['claim', t('Claim')],
    ['complete', t('Answer…')],
    ['reassign', t('Reassign')],
  ];
  const available = labels.filter(([action]) => tasks.some((task) => task.actions.includes(action)));
  return (
    <>
      <div className={classes.bar}>
        <SelectBox
          label={t('Select all')}
          checked={listedCount === candidates.length}
          indeterminate={tasks.length > 0 && listedCount < candidates.length}
          onToggle={() =>
            listedCount > 0 || candidates.length === 0
              ? selection.remove(tasks.map(({ taskId }) => taskId))
              : selection.add(candidates)
          }
        />
        <span className={classes.selected} aria-live="polite">
          {tasks.length > 0 ? (
            t('{count} selected', { count: tasks.length })
          ) : (
            <span aria-hidden>{t('Select all')}</span>
          )}
        </span>
        {available.map(([action, label]) => (
          <Button
            key={action}
            variant="default"
            size="compact-sm"
            fz="xs"
            aria-disabled={actions.isClaiming}
            data-disabled={actions.isClaiming || undefined}
            onClick={() => actions.isClaiming || actions.onSelected(action)}
          >
            {label}
          </Button>
        ))}
      </div>
      {unlisted.length > 0 && <Unlisted selection={selection} />}
    </>
  );
}

function Unlisted({ selection: { unlisted, remove } }: { selection: TaskSelection }): ReactNode {
  const { t } = useI18n();
  const title = t('Selected, but not in this list');
  return (
    <Stack role="group" aria-label={title} gap={8} className={classes.unlisted}>
      <span className={classes.selected} aria-hidden>
        {title}
      </span>
      {unlisted.map(({ taskId, title }) => (
        <Checkbox key={taskId} size="xs" checked label={title} onChange={() => remove([taskId])} />
      ))}
    </Stack>
  );
}

interface SelectBoxProps {
  label: string;
  checked: boolean;
  indeterminate?: boolean;
  onToggle(withShift: boolean): void;
}

export function SelectBox({ label, onToggle, ...state }: SelectBoxProps): ReactNode {
  return (
    <Checkbox
      {...state}
      size="xs"
      className={classes.select}
      aria-label={label}
      onChange={({ nativeEvent }) => onToggle((nativeEvent as MouseEvent).shiftKey)}
    />
  );
}
