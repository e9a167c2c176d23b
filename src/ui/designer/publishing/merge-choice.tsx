import { Button, Group, Radio, Stack, Text, Title } from '@mantine/core';
import { type ReactNode, useMemo, useState } from 'react';
import { Muted } from '../../common/layout/panel.tsx';
import { useLocalizer } from '../../session/session.ts';
import { isSameText } from './changes/changes-view.tsx';
import type { DefinitionKind } from './definitions.ts';
import type { Merge } from './merge.ts';
import { overlapsInWords } from './overlap-words.ts';
import classes from './publishing.module.css';

interface Props {
  kind: DefinitionKind;
  merge: Merge;
  theirText: string;
  /** The buttons for not merging. */
  children: ReactNode;
  onMerge(merged: string): void;
  onTakeTheirs(): void;
}

/** Offers both people's changes, and asks whose to keep where they overlap. Nothing is chosen for the person. */
export function MergeChoice({ kind, merge, theirText, children, onMerge, onTakeTheirs }: Props): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const [choices, setChoices] = useState<Record<string, string>>({});
  const overlaps = useMemo(() => overlapsInWords(localizer, kind, merge), [localizer, kind, merge]);
  const addsNothing = useMemo(
    () => merge.overlaps.length === 0 && isSameText(kind, merge.textWith([]), theirText),
    [kind, merge, theirText],
  );
  if (addsNothing)
    return (
      <>
        <Text size="sm">
          {t('Their version already has all of your changes, so there is nothing to add.')}
        </Text>
        <Button ms="auto" onClick={onTakeTheirs}>
          {t('Continue with theirs')}
        </Button>
      </>
    );
  const yielded = overlaps.flatMap(({ id }) => (choices[id] === 'theirs' ? id : []));
  return (
    <>
      {overlaps.length === 0 ? (
        <Muted>{t('None of your changes goes against theirs, so both can be kept.')}</Muted>
      ) : (
        <div>
          <Title order={3} size="h6">
            {t('What you both changed')}
          </Title>
          <Muted>{t('Choose which to keep. All other changes, yours and theirs, are kept.')}</Muted>
        </div>
      )}
      {overlaps.map(({ id, place, mine, theirs }) => (
        <Radio.Group
          key={id}
          className={classes.overlap}
          label={place}
          value={choices[id] ?? null}
          onChange={(choice) => setChoices({ ...choices, [id]: choice })}
        >
          <Stack gap={6} mt={6}>
            <Radio value="mine" label={t('Yours: {value}', { value: mine })} />
            <Radio value="theirs" label={t('Theirs: {value}', { value: theirs })} />
          </Stack>
        </Radio.Group>
      ))}
      <Group justify="end" gap="xs">
        {children}
        <Button
          disabled={overlaps.some(({ id }) => !choices[id])}
          onClick={() => onMerge(merge.textWith(yielded))}
        >
          {t('Merge both')}
        </Button>
      </Group>
    </>
  );
}
