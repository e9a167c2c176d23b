import type { ReactNode } from 'react';
import type { Task } from '../../client/tasks.ts';
import { LazyForm } from '../forms/lazy-form.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useWrite } from '../live/use-write.ts';
import { useSession } from '../session/session.ts';

export function TaskForm({ task, onAnswered }: { task: Task; onAnswered?(): void }): ReactNode {
  const { t } = useI18n();
  const { client } = useSession();
  const complete = useWrite(async (data: unknown) => {
    await client.tasks.complete(task.taskId, data);
    onAnswered?.();
  });
  return (
    <LazyForm
      form={task.form}
      submitLabel={t('Submit')}
      disabled={!task.actions.includes('complete')}
      onSubmit={complete.mutateAsync}
    />
  );
}
