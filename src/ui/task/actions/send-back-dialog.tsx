import { Textarea } from '@mantine/core';
import { randomId } from '@mantine/hooks';
import { type ReactNode, useState } from 'react';
import type { TaskSummary } from '../../../client/resources/tasks.ts';
import { FormDialog } from '../../common/dialogs/form-dialog.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useLocalizer, useSession } from '../../session/session.ts';

interface Props {
  task: TaskSummary;
  onSent(): void;
  onClose(): void;
}

export function SendBackDialog({ task, onSent, onClose }: Props): ReactNode {
  const { t, nameOf } = useLocalizer();
  const { client } = useSession();
  // The key changes with the text, so that a retry after a lost response asks only once.
  const [{ text, idempotencyKey }, setQuestion] = useState({ text: '', idempotencyKey: '' });
  const [hasTried, setHasTried] = useState(false);
  const reason = text.trim();
  const sendBack = useApiMutation(() => client.tasks.sendBack(task.taskId, { reason, idempotencyKey }));
  const name = task.createdBy ? nameOf(task.createdBy) : t('The requester');

  function onSuccess(): void {
    onClose();
    onSent();
  }

  return (
    <FormDialog
      title={t('Send back to {name}', { name })}
      submitLabel={t('Send back')}
      mutation={sendBack}
      onSubmit={() => (reason ? sendBack.mutate(undefined, { onSuccess }) : setHasTried(true))}
      onClose={onClose}
    >
      <Muted>
        {t(
          'The task stays with you, and its deadlines pause until {name} replies. You can still decide at any time.',
          { name },
        )}
      </Muted>
      <Textarea
        label={t('What do you need?')}
        description={t('The requester and the other approvers can read it.')}
        data-autofocus
        minRows={3}
        value={text}
        error={hasTried && !reason && t('Say what is missing or unclear.')}
        onChange={({ currentTarget }) =>
          setQuestion({ text: currentTarget.value, idempotencyKey: randomId('ask-') })
        }
      />
    </FormDialog>
  );
}
