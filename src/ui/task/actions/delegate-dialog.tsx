import { Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import type { TaskSummary } from '../../../client/resources/tasks.ts';
import { FormDialog } from '../../common/dialogs/form-dialog.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { PersonPicker } from '../../common/inputs/person-picker.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { useReasonField } from './use-reason-field.tsx';

export function DelegateDialog({ task, onClose }: { task: TaskSummary; onClose(): void }): ReactNode {
  const { t } = useI18n();
  const { client, me } = useSession();
  const toast = useToast();
  const [userId, setUserId] = useState<string | null>(null);
  const reason = useReasonField();
  const [isMissing, setIsMissing] = useState(false);
  const delegate = useApiMutation(async (to: string) => {
    // A toast's text never updates, so the name must be looked up first.
    const [[person]] = await Promise.all([
      client.people.find([to]).catch(() => []),
      client.tasks.delegate(task.taskId, to, reason.options),
    ]);
    toast({ text: t('Delegated to {name}.', { name: person?.name ?? to }) });
    onClose();
  });
  const isRefused = hasCode(delegate.error, 'invalid_assignment', 'not_eligible');
  const invalidAssignment = t(
    'This person cannot take the task. They may be away, barred from it, or have a vote of their own.',
  );
  return (
    <FormDialog
      title={t('Delegate this task')}
      submitLabel={t('Delegate')}
      mutation={delegate}
      error={isRefused ? null : delegate.error}
      onSubmit={() => (userId ? delegate.mutate(userId) : setIsMissing(true))}
      onClose={onClose}
    >
      <Text size="sm" fw={600}>
        {task.title}
      </Text>
      <PersonPicker
        label={t('Delegate to')}
        description={t('They answer in your name. You can take it back until they do.')}
        error={isRefused ? invalidAssignment : isMissing && t('Choose a person.')}
        autoFocus
        without={[me.userId]}
        candidates={{
          key: ['delegate', task.taskId],
          search: (search) => client.tasks.candidates(task.taskId, { for: 'delegate', search }),
        }}
        value={userId}
        onChange={(chosen) => {
          setUserId(chosen);
          setIsMissing(false);
          delegate.reset();
        }}
      />
      {reason.field}
    </FormDialog>
  );
}
