import { Button, Checkbox } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { DeadLetter } from '../../../client/resources/runs.ts';
import { ConfirmDialog } from '../../common/dialogs/form-dialog.tsx';
import { ErrorNotice } from '../../common/feedback/notice.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { workflowTitleOf } from '../../runs/labels.ts';
import { useSession } from '../../session/session.ts';
import { ErrorText, ProblemRow } from '../common/problem-row.tsx';
import { Payload, RunLink, useActorNames } from '../common/values.tsx';
import { effectOf, requestTitleOf } from './letter-repairs.tsx';

interface Props {
  letter: DeadLetter;
  order: 2 | 3;
  /** Where letters can be selected. */
  selection?: { isSelected: boolean; isFull: boolean; set(isSelected: boolean): void };
}

export function DeadLetterRow({ letter, order, selection }: Props): ReactNode {
  const { t } = useI18n();
  const { deadLetters } = useSession().client;
  const toast = useToast();
  const nameOf = useActorNames();
  const [isDiscarding, setDiscarding] = useState(false);
  const { entryId, runId, target, attempts, error, deadAt, payload, request } = letter;
  const title = requestTitleOf(letter);
  const retry = useApiMutation(async () => {
    await deadLetters.retry(entryId);
    selection?.set(false);
    toast({ text: t('Trying {target} again', { target }) });
  });
  return (
    <ProblemRow
      title={runId && title ? <RunLink runId={runId}>{title}</RunLink> : target}
      lead={
        selection && (
          <Checkbox
            aria-label={t('Select {title}', { title: title ?? target })}
            checked={selection.isSelected}
            disabled={selection.isFull && !selection.isSelected}
            onChange={(event) => selection.set(event.currentTarget.checked)}
          />
        )
      }
      order={order}
      facts={
        <>
          {request && (
            <>
              {request.title && <span>{workflowTitleOf(request)}</span>}
              {request.key && <span>{request.key}</span>}
              <span>{t('Requested by {name}', { name: nameOf(request.startedBy) })}</span>
              <span>{t('To {target}', { target })}</span>
            </>
          )}
          <span>{t.count(attempts, '{count} attempt', '{count} attempts')}</span>
          <RelativeTime at={deadAt} />
        </>
      }
      cause={t('Its receiver refused it, or could not be reached. Retry once that is put right.')}
      actions={
        <>
          <Button size="xs" variant="light" loading={retry.isPending} onClick={() => retry.mutate()}>
            {t('Retry')}
          </Button>
          <Button size="xs" variant="default" onClick={() => setDiscarding(true)}>
            {t('Discard')}
          </Button>
        </>
      }
    >
      <ErrorText>{error.message}</ErrorText>
      <ErrorNotice error={retry.error} />
      <Payload label={t('Content of the message')} value={payload} />
      {isDiscarding && (
        <ConfirmDialog
          title={t('Discard this message?')}
          submitLabel={t('Discard')}
          destructive
          onConfirm={() => deadLetters.discard(entryId).then(() => selection?.set(false))}
          onClose={() => setDiscarding(false)}
        >
          {effectOf(t, 'discard')}
        </ConfirmDialog>
      )}
    </ProblemRow>
  );
}
