import { Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { hasCode } from '../../client/api-error.ts';
import { PersonPicker } from '../common/person-picker.tsx';
import { useToast } from '../common/toasts.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useWrite } from '../live/use-write.ts';
import { useSession } from '../session/session.ts';
import { ActionDialog } from './action-dialog.tsx';
import { ReasonField, reasonOf } from './reason-field.tsx';

interface Props {
  task: { taskId: string; title: string };
  onClose(): void;
}

export function DelegateDialog({ task: { taskId, title }, onClose }: Props): ReactNode {
  const { t } = useI18n();
  const { client, me } = useSession();
  const toast = useToast();
  const [userId, setUserId] = useState<string | null>(null);
  const [reason, setReason] = useState('');
  const [isMissing, setIsMissing] = useState(false);
  const delegate = useWrite(async (to: string) => {
    // A toast keeps its words, so the name must be known first.
    const [[person]] = await Promise.all([
      client.people.find([to]).catch(() => []),
      client.tasks.delegate(taskId, to, reasonOf(reason)),
    ]);
    toast({ text: t('Delegated to {name}.', { name: person?.name ?? to }) });
    onClose();
  });
  const isRefused = hasCode(delegate.error, 'invalid_assignment');
  const refusal = t(
    'This person cannot take the task. They may be barred from it, or have a vote of their own.',
  );
  return (
    <ActionDialog
      title={t('Delegate this task')}
      confirm={t('Delegate')}
      write={isRefused ? { isPending: false, error: null } : delegate}
      onSubmit={() => (userId ? delegate.mutate(userId) : setIsMissing(true))}
      onClose={onClose}
    >
      <Text size="sm" fw={600}>
        {title}
      </Text>
      <PersonPicker
        label={t('Delegate to')}
        description={t('They answer in your name. You can take it back until they do.')}
        error={isRefused ? refusal : isMissing && t('Choose a person.')}
        autoFocus
        without={[me.userId]}
        value={userId}
        onChange={(chosen) => {
          setUserId(chosen);
          setIsMissing(false);
          delegate.reset();
        }}
      />
      <ReasonField value={reason} onChange={setReason} />
    </ActionDialog>
  );
}
