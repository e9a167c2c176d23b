import { Button } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { DeadLetter } from '../../../client/resources/runs.ts';
import { ConfirmDialog } from '../../common/dialogs/form-dialog.tsx';
import { ErrorNotice } from '../../common/feedback/notice.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useOwnsPage } from '../../navigation/links.tsx';
import { useSession } from '../../session/session.ts';
import { ErrorText, ProblemRow } from '../common/problem-row.tsx';
import { Payload, RunLink } from '../common/values.tsx';

export function DeadLetterRow({ letter, order }: { letter: DeadLetter; order: 2 | 3 }): ReactNode {
  const { t } = useI18n();
  const { deadLetters } = useSession().client;
  const toast = useToast();
  const hasRunScreens = useOwnsPage();
  const [isDiscarding, setDiscarding] = useState(false);
  const { entryId, runId, target, attempts, error, deadAt, payload } = letter;
  const retry = useApiMutation(async () => {
    await deadLetters.retry(entryId);
    toast({ text: t('Trying {target} again', { target }) });
  });
  return (
    <ProblemRow
      title={target}
      order={order}
      facts={
        <>
          <span>{t.count(attempts, '{count} attempt', '{count} attempts')}</span>
          <RelativeTime at={deadAt} />
          {runId && hasRunScreens && <RunLink runId={runId}>{t('Open the run')}</RunLink>}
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
      <Payload label={t('Payload')} value={payload} />
      {isDiscarding && (
        <ConfirmDialog
          title={t('Discard this message?')}
          submitLabel={t('Discard')}
          destructive
          onConfirm={() => deadLetters.discard(entryId)}
          onClose={() => setDiscarding(false)}
        >
          {t(
            'It will never be delivered to {target}, and the messages behind it go on. This cannot be taken back.',
            { target },
          )}
        </ConfirmDialog>
      )}
    </ProblemRow>
  );
}
