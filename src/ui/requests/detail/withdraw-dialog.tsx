import { Text, Textarea } from '@mantine/core';
import { useInputState } from '@mantine/hooks';
import { type ReactNode, useEffect } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import type { RequestDetails } from '../../../client/resources/requests.ts';
import { FormDialog } from '../../common/dialogs/form-dialog.tsx';
import { Notice } from '../../common/feedback/notice.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useLocalizer, useSession } from '../../session/session.ts';
import { describeClosure } from '../labels.ts';

export function WithdrawDialog({
  request,
  onClose,
}: {
  request: RequestDetails;
  onClose(): void;
}): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const { runs } = useSession().client;
  const [reason, setReason] = useInputState('');
  const withdraw = useApiMutation(() => runs.withdraw(request.runId, { reason: reason.trim() || undefined }));
  // By the status, since a withdrawal whose response was lost has worked too.
  const isWithdrawn = request.status === 'withdrawn';
  useEffect(() => {
    if (isWithdrawn) onClose();
  }, [isWithdrawn, onClose]);
  const isClosed = !request.actions.includes('withdraw');
  const wasRefused = hasCode(withdraw.error, 'request_closed');
  return (
    <FormDialog
      title={t('Withdraw this request?')}
      submitLabel={t('Withdraw request')}
      cancelLabel={t('Go back')}
      destructive
      disabled={isClosed}
      mutation={withdraw}
      error={wasRefused ? null : withdraw.error}
      onSubmit={() => withdraw.mutate(undefined, { onSuccess: onClose })}
      onClose={onClose}
    >
      <Text size="sm">{t('No one will be asked about it any more. This cannot be undone.')}</Text>
      <Textarea label={t('Reason (optional)')} rows={3} data-autofocus value={reason} onChange={setReason} />
      {(isClosed || wasRefused) && !isWithdrawn && !withdraw.isPending && (
        <Notice tone="danger">
          {t('Your request was not withdrawn.')} {describeClosure(localizer, request)}
        </Notice>
      )}
    </FormDialog>
  );
}
