import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { TaskSummary } from '../../../client/resources/tasks.ts';
import { FormDialog } from '../../common/dialogs/form-dialog.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { useReasonField } from './use-reason-field.tsx';

interface Props {
  task: Pick<TaskSummary, 'taskId' | 'title' | 'askedBy'>;
  onClose(): void;
}

export function CancelDialog({ task, onClose }: Props): ReactNode {
  const { t } = useI18n();
  const { client } = useSession();
  const reason = useReasonField();
  const cancel = useApiMutation(() => client.tasks.cancel(task.taskId, reason.options).then(onClose));
  return (
    <FormDialog
      title={t('Cancel this task?')}
      submitLabel={t('Cancel the task')}
      cancelLabel={t('Keep it')}
      destructive
      mutation={cancel}
      onSubmit={cancel.mutate}
      onClose={onClose}
    >
      <Text size="sm">
        {task.askedBy
          ? t(
              'No one will be able to answer “{title}”, and whoever asked is told that it was canceled. This cannot be undone.',
              { title: task.title },
            )
          : t(
              'No one will be able to answer “{title}”. A request that waits for this answer stops, unless its workflow has another way to go on. This cannot be undone.',
              { title: task.title },
            )}
      </Text>
      {reason.field}
    </FormDialog>
  );
}
