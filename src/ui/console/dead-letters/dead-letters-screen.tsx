import { Anchor, Button, Checkbox, Group, Stack, Text, Title } from '@mantine/core';
import { MailCheck } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import type { DeadLetter, LetterRepair } from '../../../client/resources/runs.ts';
import { limits } from '../../../core/limits.ts';
import { EmptyState } from '../../common/feedback/states.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { validateFields } from '../../common/inputs/use-submit-guard.ts';
import { Page } from '../../common/layout/page.tsx';
import { PagedList } from '../../common/layout/paged-list.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { usePagedQuery } from '../../live/queries.tsx';
import { hrefOf, navigate, useRoute } from '../../navigation/route.ts';
import { useSession } from '../../session/session.ts';
import { RunLink, useActorNames } from '../common/values.tsx';
import { DeadLetterRow } from './dead-letter-row.tsx';
import { LetterFilters, readLetterFilters } from './letter-filters.tsx';
import {
  doneText,
  type LetterOutcome,
  LetterReport,
  RepairAllLetters,
  SelectionDialog,
} from './letter-repairs.tsx';

export function DeadLettersScreen(): ReactNode {
  const { t } = useI18n();
  const { deadLetters } = useSession().client;
  const toast = useToast();
  const conditions = readLetterFilters(useRoute().params);
  const { runId, ...narrowing } = conditions;
  const isFiltered = Object.keys(narrowing).length > 0;
  const letters = usePagedQuery(['runs', 'dead-letters', conditions], (cursor) =>
    deadLetters.list({ ...conditions, cursor }),
  );
  const shown = letters.data ?? [];
  const filters = useRef<HTMLFormElement>(null);
  const [timesCleared, setTimesCleared] = useState(0);
  // It outlasts a change of filter, so the dialog names every letter in it.
  const [selected, setSelected] = useState<DeadLetter[]>([]);
  const [asked, ask] = useState<{ repair: LetterRepair; letters: DeadLetter[] }>();
  const [report, setReport] = useState<{ outcome: LetterOutcome; known: DeadLetter[] }>();
  const selectedIds = new Set(selected.map(({ entryId }) => entryId));
  const isFull = selected.length >= limits.maxPageSize;
  const shownSelected = shown.filter(({ entryId }) => selectedIds.has(entryId)).length;

  function select(removed: readonly { entryId: string }[], added: readonly DeadLetter[]): void {
    const ids = new Set(removed.map(({ entryId }) => entryId));
    setSelected((before) =>
      [...before.filter(({ entryId }) => !ids.has(entryId)), ...added].slice(0, limits.maxPageSize),
    );
  }

  function finish(outcome: LetterOutcome): void {
    const hasFailures = outcome.results.some(({ ok }) => !ok);
    setReport(hasFailures ? { outcome, known: [...selected, ...shown] } : undefined);
    if (!hasFailures) toast({ text: doneText(t, outcome) });
    select(outcome.results, []);
  }

  function clearFilters(): void {
    navigate(hrefOf(['dead-letters'], new URLSearchParams(runId ? { runId } : {})));
    setTimesCleared(timesCleared + 1);
  }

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
      <LetterFilters ref={filters} key={timesCleared} conditions={conditions} />
      <Group justify="space-between" gap="xs" my="xs" mih={30}>
        <Group gap="xs">
          {shown.length > 0 && (
            <Checkbox
              label={t('Select all shown')}
              checked={shownSelected === shown.length}
              indeterminate={shownSelected > 0 && shownSelected < shown.length}
              onChange={() => select(shown, shownSelected === shown.length || isFull ? [] : shown)}
            />
          )}
          {selected.length > 0 && (
            <>
              <Button size="xs" variant="light" onClick={() => ask({ repair: 'retry', letters: selected })}>
                {t('Retry {count} selected', { count: selected.length })}
              </Button>
              <Button
                size="xs"
                variant="default"
                onClick={() => ask({ repair: 'discard', letters: selected })}
              >
                {t('Discard {count} selected', { count: selected.length })}
              </Button>
              <Button size="compact-sm" fz="xs" variant="subtle" onClick={() => setSelected([])}>
                {t('Clear selection')}
              </Button>
            </>
          )}
        </Group>
        <Group gap={0}>
          {isFiltered && (
            <Button size="compact-sm" fz="xs" variant="subtle" onClick={clearFilters}>
              {t('Clear filters')}
            </Button>
          )}
          <RepairAllLetters
            conditions={conditions}
            areComplete={() => validateFields(filters.current)}
            onDone={finish}
          />
        </Group>
      </Group>
      {report && <LetterReport {...report} onClose={() => setReport(undefined)} />}
      {asked && <SelectionDialog {...asked} onDone={finish} onClose={() => ask(undefined)} />}
      <PagedList
        query={letters}
        empty={
          isFiltered ? (
            <EmptyState title={t('No dead letter matches')}>
              {t('Try other words, or fewer filters.')}
            </EmptyState>
          ) : (
            <EmptyState icon={MailCheck} title={t('No dead letters')}>
              {t('Nothing is stuck on its way.')}
            </EmptyState>
          )
        }
      >
        {(letter) => (
          <DeadLetterRow
            key={letter.entryId}
            letter={letter}
            order={2}
            selection={{
              isSelected: selectedIds.has(letter.entryId),
              isFull,
              set: (isOn) => select([letter], isOn ? [letter] : []),
            }}
          />
        )}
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
