import { ActionIcon, Text } from '@mantine/core';
import { ChevronDown, ChevronUp, type LucideIcon, X } from 'lucide-react';
import { type ReactNode, useLayoutEffect, useState } from 'react';
import { createPortal } from 'react-dom';
import { onDemand } from '../common/on-demand.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { ConnectionNotice } from '../live/connection-notice.tsx';
import type { Board, Opened } from './board.ts';
import classes from './embedded.module.css';
import type { Island } from './island.ts';
import { showModal } from './modal.ts';
import type { Answered } from './options.ts';

const TaskDetail = onDemand(async () => (await import('../task/task-detail.tsx')).TaskDetail);

interface Props {
  layer: Island;
  board: Board;
  opened: Opened;
  onAnswered?(answered: Answered): void;
}

export function Drawer({ layer, board, opened, onAnswered }: Props): ReactNode {
  const { t } = useI18n();
  const [panel] = useState(() => Object.assign(document.createElement('div'), { className: classes.panel }));
  const label = t('Task');
  useLayoutEffect(
    () => showModal(layer, panel, { label, className: classes.drawer as string, onClose: board.close }),
    [layer, panel, label, board],
  );

  const { taskId, among } = opened;
  const index = among.indexOf(taskId);
  const goTo = (other: string | undefined): (() => void) | undefined =>
    other === undefined ? undefined : () => board.open(other, opened);
  return createPortal(
    <>
      <div className={classes.bar}>
        {among.length > 1 && (
          <>
            <BarButton icon={ChevronUp} label={t('Previous task')} onClick={goTo(among[index - 1])} />
            <BarButton icon={ChevronDown} label={t('Next task')} onClick={goTo(among[index + 1])} />
            <Text size="sm" c="dimmed" ms={6} aria-live="polite">
              {t('{position} of {total}', { position: index + 1, total: among.length })}
            </Text>
          </>
        )}
        <span className={classes.spacer} />
        <BarButton icon={X} label={t('Close')} onClick={board.close} />
      </div>
      <ConnectionNotice />
      <div key={taskId} className={classes.detail}>
        <TaskDetail taskId={taskId} onAnswered={() => onAnswered?.({ taskId })} />
      </div>
    </>,
    panel,
  );
}

/** It stays focusable with nothing to do, so that reaching the end of the list does not drop the focus. */
function BarButton({
  icon: Icon,
  label,
  onClick,
}: {
  icon: LucideIcon;
  label: string;
  onClick?(): void;
}): ReactNode {
  return (
    <ActionIcon
      variant="subtle"
      color="gray"
      size="lg"
      aria-label={label}
      aria-disabled={!onClick}
      onClick={onClick}
    >
      <Icon size={18} />
    </ActionIcon>
  );
}
