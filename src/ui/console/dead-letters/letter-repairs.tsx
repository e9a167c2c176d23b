import { Button, CloseButton, Group, List } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { ChevronDown } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import type {
  DeadLetter,
  DeadLetterConditions,
  LetterRepair,
  LetterResult,
} from '../../../client/resources/runs.ts';
import { ConfirmDialog } from '../../common/dialogs/form-dialog.tsx';
import { errorMessage, Notice } from '../../common/feedback/notice.tsx';
import { Loaded } from '../../common/feedback/states.tsx';
import { ActionMenu } from '../../common/inputs/action-menu.tsx';
import { type Translator, useI18n } from '../../i18n/i18n.tsx';
import { readOnce } from '../../live/queries.tsx';
import { workflowTitleOf } from '../../runs/labels.ts';
import { useSession } from '../../session/session.ts';

export interface LetterOutcome {
  repair: LetterRepair;
  results: LetterResult[];
}

export function requestTitleOf({ request }: DeadLetter): string | undefined {
  return request ? (request.title ?? workflowTitleOf(request)) : undefined;
}

function nameOfLetter(t: Translator, letter: DeadLetter): string {
  const title = [requestTitleOf(letter), letter.request?.key].filter(Boolean).join(' · ');
  return title ? t('{title}, to {target}', { title, target: letter.target }) : letter.target;
}

export function effectOf(t: Translator, repair: LetterRepair): string {
  return repair === 'retry'
    ? t(
        'Each message is sent again under its old key, so a receiver that already has it can tell. Remove the cause first, or it will fail again.',
      )
    : t(
        'A discarded message is never delivered. Its run is not canceled or undone: it goes on without it, and the messages that waited behind it go out. The run’s history records who discarded it. This cannot be taken back.',
      );
}

export function doneText(t: Translator, { repair, results }: LetterOutcome): string {
  const done = results.filter(({ ok }) => ok).length;
  return repair === 'retry'
    ? t.count(done, 'Trying {count} message again.', 'Trying {count} messages again.')
    : t.count(done, 'Discarded {count} message.', 'Discarded {count} messages.');
}

interface DialogProps {
  repair: LetterRepair;
  onDone(outcome: LetterOutcome): void;
  onClose(): void;
}

export function SelectionDialog({
  repair,
  letters,
  onDone,
  onClose,
}: DialogProps & { letters: DeadLetter[] }): ReactNode {
  const { t } = useI18n();
  const { deadLetters } = useSession().client;
  const count = letters.length;
  const entryIds = letters.map(({ entryId }) => entryId);
  return (
    <ConfirmDialog
      title={
        repair === 'retry'
          ? t.count(count, 'Retry {count} message?', 'Retry {count} messages?')
          : t.count(count, 'Discard {count} message?', 'Discard {count} messages?')
      }
      submitLabel={repair === 'retry' ? t('Retry') : t('Discard')}
      destructive={repair === 'discard'}
      onConfirm={async () => onDone({ repair, results: await deadLetters[`${repair}Many`](entryIds) })}
      onClose={onClose}
    >
      <span>{effectOf(t, repair)}</span>
      <List size="sm">
        {letters.map((letter) => (
          <List.Item key={letter.entryId}>{nameOfLetter(t, letter)}</List.Item>
        ))}
      </List>
    </ConfirmDialog>
  );
}

interface RepairAllProps extends Pick<DialogProps, 'onDone'> {
  conditions: DeadLetterConditions;
  /** False while a filter holds an invalid date, which does not narrow the list. */
  areComplete(): boolean;
}

export function RepairAllLetters({ conditions, areComplete, onDone }: RepairAllProps): ReactNode {
  const { t } = useI18n();
  const [chosen, choose] = useState<{ repair: LetterRepair; conditions: DeadLetterConditions }>();
  const labels = { retry: t('Retry all'), discard: t('Discard all') };
  const actions = (['retry', 'discard'] as const).map((repair) => ({
    label: labels[repair],
    run: () => areComplete() && choose({ repair, conditions }),
  }));
  return (
    <>
      <ActionMenu actions={actions}>
        <Button size="compact-sm" fz="xs" variant="subtle" rightSection={<ChevronDown size={14} />}>
          {t('All that match')}
        </Button>
      </ActionMenu>
      {chosen && (
        <MatchingDialog
          {...chosen}
          label={labels[chosen.repair]}
          onDone={onDone}
          onClose={() => choose(undefined)}
        />
      )}
    </>
  );
}

function MatchingDialog({
  repair,
  conditions,
  label,
  onDone,
  onClose,
}: DialogProps & { conditions: DeadLetterConditions; label: string }): ReactNode {
  const { t } = useI18n();
  const { deadLetters } = useSession().client;
  // Counted once, so that the user confirms the number that they saw.
  const counted = useQuery({
    queryKey: ['repairable', useId()],
    queryFn: () => deadLetters.count(conditions),
    ...readOnce,
  });
  // Kept across attempts, so that one after a lost connection goes on from there.
  const [progress] = useState({ cursor: null as string | null, results: [] as LetterResult[] });

  async function confirm(): Promise<void> {
    const filter = { ...conditions, deadBefore: counted.data?.deadBefore as string };
    do {
      const page = await deadLetters.repair(repair, filter, { cursor: progress.cursor });
      progress.results.push(...page.results);
      progress.cursor = page.nextCursor;
    } while (progress.cursor);
    onDone({ repair, results: progress.results });
  }

  return (
    <ConfirmDialog
      title={repair === 'retry' ? t('Retry all messages that match?') : t('Discard all messages that match?')}
      submitLabel={label}
      destructive={repair === 'discard'}
      disabled={!counted.data?.total && !counted.data?.capped}
      onConfirm={confirm}
      onClose={onClose}
    >
      <Loaded query={counted}>
        {({ total, capped, runs }) => (
          <Notice tone={total > 0 || capped ? 'warning' : 'neutral'}>
            {capped
              ? t('There are too many to count. This applies to at least {count} messages.', { count: total })
              : t.count(total, 'This applies to {count} message.', 'This applies to {count} messages.')}{' '}
            {!capped && runs > 0 && t.count(runs, '{count} run is affected.', '{count} runs are affected.')}
          </Notice>
        )}
      </Loaded>
      <span>{effectOf(t, repair)}</span>
    </ConfirmDialog>
  );
}

const maxListed = 20;

/** What did not go through, and why. `known` gives the letters their names. */
export function LetterReport({
  outcome,
  known,
  onClose,
}: {
  outcome: LetterOutcome;
  known: readonly DeadLetter[];
  onClose(): void;
}): ReactNode {
  const { t } = useI18n();
  const failures = outcome.results.filter((result) => !result.ok);
  return (
    <Notice tone="warning">
      <Group justify="space-between" align="start" wrap="nowrap" gap="xs">
        <div>
          {failures.length < outcome.results.length && <div>{doneText(t, outcome)}</div>}
          {t.count(
            failures.length,
            '{count} message was left as it is:',
            '{count} messages were left as they are:',
          )}
        </div>
        <CloseButton aria-label={t('Dismiss')} onClick={onClose} />
      </Group>
      <List size="sm">
        {failures.slice(0, maxListed).map(({ entryId, error }) => {
          const letter = known.find((each) => each.entryId === entryId);
          return (
            <List.Item key={entryId}>
              <strong>{letter ? nameOfLetter(t, letter) : entryId}</strong>{' '}
              <div>
                {error.code === 'dead_letter_not_found'
                  ? t('It had already been retried or discarded.')
                  : errorMessage(t, error)}
              </div>
            </List.Item>
          );
        })}
      </List>
      {failures.length > maxListed && t('And {count} more.', { count: failures.length - maxListed })}
    </Notice>
  );
}
