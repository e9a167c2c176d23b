import { Anchor, Button, Group, Stack, Text, Title } from '@mantine/core';
import { MailCheck } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { DeadLetter } from '../../../client/resources/runs.ts';
import { ConfirmDialog } from '../../common/dialogs/form-dialog.tsx';
import { ErrorNotice } from '../../common/feedback/notice.tsx';
import { EmptyState } from '../../common/feedback/states.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { Page } from '../../common/layout/page.tsx';
import { PagedList } from '../../common/layout/paged-list.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useApiMutation, usePagedQuery } from '../../live/queries.tsx';
import { hrefOf, useRoute } from '../../navigation/route.ts';
import { useSession } from '../../session/session.ts';
import { Payload, RunLink, useActorNames } from '../common/values.tsx';

export function DeadLettersScreen(): ReactNode {
  const { t } = useI18n();
  const { deadLetters } = useSession().client;
  const runId = useRoute().params.get('runId') ?? undefined;
  const letters = usePagedQuery(['runs', 'dead-letters', runId], (cursor) =>
    deadLetters.list({ runId, cursor }),
  );
  const [toDiscard, setToDiscard] = useState<DeadLetter>();
  return (
    <Page
      title={runId ? t('Dead letters of one run') : t('Dead letters')}
      maxWidth={860}
      aside={
        runId && (
          <Anchor size="sm" href={hrefOf(['dead-letters'])}>
            {t('Show all')}
          </Anchor>
        )
      }
    >
      <Text size="sm" c="dimmed" mb="md">
        {t(
          'Messages that were refused or ran out of attempts. Until you retry or discard one, it holds back the later ones of its run or branch. A signal holds back only those to the same run.',
        )}
      </Text>
      <PagedList
        query={letters}
        empty={
          <EmptyState icon={MailCheck} title={t('No dead letters')}>
            {t('Nothing is stuck on its way.')}
          </EmptyState>
        }
      >
        {(letter) => (
          <DeadLetterRow key={letter.entryId} letter={letter} onDiscard={() => setToDiscard(letter)} />
        )}
      </PagedList>
      <DiscardedLetters runId={runId} />
      {toDiscard && (
        <ConfirmDialog
          title={t('Discard this message?')}
          submitLabel={t('Discard')}
          destructive
          onConfirm={() => deadLetters.discard(toDiscard.entryId)}
          onClose={() => setToDiscard(undefined)}
        >
          {t(
            'It will never be delivered to {target}, and the messages behind it go on. This cannot be taken back.',
            { target: toDiscard.target },
          )}
        </ConfirmDialog>
      )}
    </Page>
  );
}

function DeadLetterRow({ letter, onDiscard }: { letter: DeadLetter; onDiscard(): void }): ReactNode {
  const { t } = useI18n();
  const { deadLetters } = useSession().client;
  const toast = useToast();
  const { entryId, runId, target, attempts, error, deadAt, payload } = letter;
  const retry = useApiMutation(async () => {
    await deadLetters.retry(entryId);
    toast({ text: t('Trying {target} again', { target }) });
  });
  return (
    <Stack component="li" gap={4} py="sm" style={{ borderTop: '1px solid var(--bf-border)' }}>
      <Group justify="space-between" align="start" gap="xs">
        <div>
          <Title order={2} size="h6">
            {target}
          </Title>
          <Group gap="0 12px" fz="sm" c="dimmed">
            <span>{t.count(attempts, '{count} attempt', '{count} attempts')}</span>
            <RelativeTime at={deadAt} />
            {runId && <RunLink runId={runId}>{t('Open the run')}</RunLink>}
          </Group>
        </div>
        <Group gap="xs">
          <Button size="xs" variant="light" loading={retry.isPending} onClick={() => retry.mutate()}>
            {t('Retry')}
          </Button>
          <Button size="xs" variant="default" onClick={onDiscard}>
            {t('Discard')}
          </Button>
        </Group>
      </Group>
      <Text size="sm" c="var(--bf-danger)">
        {error.message}
      </Text>
      <ErrorNotice error={retry.error} />
      <Payload label={t('Payload')} value={payload} />
    </Stack>
  );
}

function DiscardedLetters({ runId }: { runId: string | undefined }): ReactNode {
  const { t } = useI18n();
  const { deadLetters } = useSession().client;
  const nameOf = useActorNames();
  const letters = usePagedQuery(['runs', 'discarded-letters', runId], (cursor) =>
    deadLetters.discarded({ runId, cursor }),
  );
  const none = <Muted>{t('Nothing has been discarded.')}</Muted>;
  return (
    <section>
      <Title order={2} size="h5" mt="xl" mb="xs">
        {t('Discarded messages')}
      </Title>
      <PagedList query={letters} empty={none}>
        {({ entryId, runId, target, discardedBy, discardedAt }) => (
          <Stack
            key={entryId + discardedAt}
            component="li"
            gap={0}
            py="xs"
            style={{ borderTop: '1px solid var(--bf-border)' }}
          >
            <Text size="sm">{target}</Text>
            <Group gap="0 12px" fz="sm" c="dimmed">
              <span>{t('Discarded by {name}', { name: nameOf(discardedBy) })}</span>
              <RelativeTime at={discardedAt} />
              {runId && <RunLink runId={runId}>{t('Open the run')}</RunLink>}
            </Group>
          </Stack>
        )}
      </PagedList>
    </section>
  );
}
