import { MousePointerClick, SearchX } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { EmptyState } from '../common/empty-state.tsx';
import { onDemand } from '../common/on-demand.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useKeyboard } from '../keyboard/shortcuts.tsx';
import type { TaskDetail as Detail } from '../task/task-detail.tsx';

const loadDetail = async (): Promise<typeof Detail> => (await import('../task/task-detail.tsx')).TaskDetail;
const TaskDetail = onDemand(loadDetail);

const taskIdPattern = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

interface Props {
  taskId: string | undefined;
  /** Whether the list shows any, so that the person is likely to open one. */
  hasRows: boolean;
  onAnswered(decision?: string): void;
}

/** What stands beside the list. */
export function OpenTask({ taskId, hasRows, onAnswered }: Props): ReactNode {
  const { t } = useI18n();
  const hasShortcuts = useKeyboard()?.enabled;
  useEffect(() => {
    // A failure shows when a task is opened.
    if (hasRows) loadDetail().catch(() => {});
  }, [hasRows]);

  if (taskId === undefined) {
    return (
      hasRows && (
        <EmptyState icon={MousePointerClick} title={t('Choose a task')}>
          {hasShortcuts && t('Move with J and K, open with Enter, and press ? for all shortcuts.')}
        </EmptyState>
      )
    );
  }
  if (!taskIdPattern.test(taskId)) {
    return (
      <EmptyState icon={SearchX} title={t('Not found')}>
        {t('This does not exist, or it is not yours to see.')}
      </EmptyState>
    );
  }
  return (
    <div data-open-task>
      <TaskDetail taskId={taskId} onAnswered={onAnswered} />
    </div>
  );
}
