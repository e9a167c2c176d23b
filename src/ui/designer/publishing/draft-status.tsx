import { Group, Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import { errorMessage, Notice } from '../../common/feedback/notice.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import type { Draft } from './use-draft.ts';

/** A word or two for the toolbar. */
export function DraftStatus({ draft: { status } }: { draft: Draft }): ReactNode {
  const { t } = useI18n();
  const words = {
    none: '',
    saving: t('Saving…'),
    saved: t('Draft saved'),
    failed: t('Not saved'),
    elsewhere: t('Not saved'),
  };
  const isAtRisk = status === 'failed' || status === 'elsewhere';
  return (
    <Text size="xs" c={isAtRisk ? 'var(--bf-danger)' : 'dimmed'} style={{ whiteSpace: 'nowrap' }}>
      {words[status]}
    </Text>
  );
}

interface NoticesProps {
  draft: Draft;
  /** Must be a step that can be undone. */
  onReplace(text: string): void;
}

/** Says where the text came from, and why it is not being saved. */
export function DraftNotices({ draft, onReplace }: NoticesProps): ReactNode {
  const { t, format } = useI18n();
  const { opened, keeper, error, other } = draft;
  const [isDismissed, setDismissed] = useState(false);

  if (other)
    return (
      <Line
        tone="warning"
        text={t('You changed this draft in another window ({time}). Which do you want to keep?', {
          time: format.instant(other.savedAt),
        })}
      >
        <SmallButton onClick={() => onReplace(keeper.settle('theirs'))}>{t('Use the other one')}</SmallButton>
        <SmallButton onClick={() => keeper.settle('mine')}>{t('Keep this one')}</SmallButton>
      </Line>
    );
  if (error) {
    const cause = hasCode(error, 'payload_too_large')
      ? t('The text is larger than 1 MB, which is the most that can be published.')
      : errorMessage(t, error);
    const text = draft.isRetrying
      ? t('Your latest changes are not saved yet. Keep this page open: saving is tried again by itself.')
      : t('Your latest changes are not saved. {cause}', { cause });
    return (
      <Line tone="danger" text={text}>
        <SmallButton onClick={() => keeper.save()}>{t('Try again')}</SmallButton>
      </Line>
    );
  }
  const isResumed = opened.text !== opened.published.text;
  if (isDismissed || (isResumed ? draft.status === 'none' || !opened.basedOn : !opened.isOutdated))
    return null;
  const text = isResumed
    ? t('This is your draft, with changes that are not published yet.')
    : t('This is not the version in use. Publishing it will replace that one.');
  return (
    <Line tone="neutral" text={text}>
      {isResumed && (
        <SmallButton onClick={() => onReplace(keeper.discard())}>{t('Discard the draft')}</SmallButton>
      )}
      <SmallButton onClick={() => setDismissed(true)}>{t('OK')}</SmallButton>
    </Line>
  );
}

function Line({
  tone,
  text,
  children,
}: {
  tone: 'neutral' | 'warning' | 'danger';
  text: string;
  children: ReactNode;
}): ReactNode {
  return (
    <Notice tone={tone}>
      <Group gap="4px 10px" my={-4} mih={30}>
        {text}
        {children}
      </Group>
    </Notice>
  );
}
