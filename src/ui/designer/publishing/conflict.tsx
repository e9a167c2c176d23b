import { Button, Group, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { ErrorNotice, Notice } from '../../common/feedback/notice.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { useByline } from '../../console/definitions/detail.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { Changes } from './changes/changes-view.tsx';
import { type DefinitionKind, dataOf, titleIn } from './definitions.ts';
import { MergeChoice } from './merge-choice.tsx';
import type { Conflict } from './review.ts';

interface ConflictProps {
  kind: DefinitionKind;
  conflict: Conflict;
  error: Error | null;
  /** The first three are missing where there is no text to change. */
  onMerge?(merged: string): void;
  onTakeTheirs?(): void;
  onKeepBoth?(): void;
  onKeepMine(): void;
  onClose(): void;
}

/** Says who published what meanwhile, and asks what to do. Each choice is shown as changes before it is published. */
export function ConflictChoice(props: ConflictProps): ReactNode {
  const { kind, conflict, error, onMerge, onTakeTheirs, onKeepBoth, onKeepMine, onClose } = props;
  const { theirs, base, merge } = conflict;
  const { t } = useI18n();
  const facts = {
    version: String(theirs.version),
    byline: useByline()(theirs.publishedBy, theirs.publishedAt),
    name: theirs.name,
    title: titleIn(kind, dataOf(theirs.text)) ?? theirs.name,
  };
  const otherChoices = (
    <>
      <Button variant="default" onClick={onClose}>
        {t('Cancel')}
      </Button>
      {base && onTakeTheirs && (
        <Button variant="default" onClick={onTakeTheirs}>
          {t('Take theirs')}
        </Button>
      )}
      <Button variant="default" onClick={onKeepMine}>
        {t('Replace it with mine')}
      </Button>
    </>
  );
  if (base && !theirs.isLive)
    return (
      <Stack gap="sm">
        <Notice tone="warning">
          {t(
            'Not published yet: someone has changed “{title}” while you were working, and it is now out of use. Publishing yours puts it in use. What you wrote is kept.',
            facts,
          )}
        </Notice>
        {base.version !== theirs.version && <Changes kind={kind} before={base.text} after={theirs.text} />}
        <Group justify="end" gap="xs">
          <Button variant="default" onClick={onClose}>
            {t('Cancel')}
          </Button>
          <Button variant="default" onClick={onKeepMine}>
            {t('Put mine in use')}
          </Button>
        </Group>
      </Stack>
    );
  return (
    <Stack gap="sm">
      <Notice tone="warning">
        {base
          ? t(
              'Not published yet: version {version} ({byline}) came into use while you were working. What you wrote is kept.',
              facts,
            )
          : t(
              'Not published yet: the name “{name}” is taken by “{title}” ({byline}). What you wrote is kept.',
              facts,
            )}
      </Notice>
      {base ? (
        <>
          <Title order={3} size="h6">
            {t('What they changed')}
          </Title>
          <Changes kind={kind} before={base.text} after={theirs.text} />
          {onMerge && !merge && (
            <Muted>{t('Your changes and theirs overlap, so they cannot be merged.')}</Muted>
          )}
        </>
      ) : (
        <Text size="sm">
          {t('You can publish yours beside it under another name, or as its next version.')}
        </Text>
      )}
      <ErrorNotice error={error} />
      {merge && onMerge && onTakeTheirs ? (
        <MergeChoice
          key={theirs.revision}
          {...{ kind, merge, onMerge, onTakeTheirs }}
          theirText={theirs.text}
        >
          {otherChoices}
        </MergeChoice>
      ) : (
        <Group justify="end" gap="xs">
          {otherChoices}
          {!base && onKeepBoth && <Button onClick={onKeepBoth}>{t('Keep both')}</Button>}
        </Group>
      )}
    </Stack>
  );
}
