import { Anchor, Group, Stack, Text, Title } from '@mantine/core';
import { MailCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { EmptyState } from '../../common/feedback/states.tsx';
import { Page } from '../../common/layout/page.tsx';
import { PagedList } from '../../common/layout/paged-list.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { usePagedQuery } from '../../live/queries.tsx';
import { hrefOf, useRoute } from '../../navigation/route.ts';
import { useSession } from '../../session/session.ts';
import { RunLink, useActorNames } from '../common/values.tsx';
import { DeadLetterRow } from './dead-letter-row.tsx';

export function DeadLettersScreen(): ReactNode {
  const { t } = useI18n();
  const { deadLetters } = useSession().client;
  const runId = useRoute().params.get('runId') ?? undefined;
  const letters = usePagedQuery(['runs', 'dead-letters', runId], (cursor) =>
    deadLetters.list({ runId, cursor }),
  );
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
        {(letter) => <DeadLetterRow key={letter.entryId} letter={letter} order={2} />}
      </PagedList>
      <DiscardedLetters runId={runId} />
    </Page>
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
