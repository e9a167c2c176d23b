import { Stack, VisuallyHidden } from '@mantine/core';
import { diffArrays } from 'diff';
import { ArrowRight } from 'lucide-react';
import { type ReactNode, useMemo } from 'react';
import { Tag } from '../../../common/feedback/tag.tsx';
import { Disclosure, Muted } from '../../../common/layout/panel.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useLocalizer } from '../../../session/session.ts';
import { type DefinitionKind, dataOf, withVersion } from '../definitions.ts';
import { linesOf, maxEditLength } from '../merge.ts';
import classes from '../publishing.module.css';
import { detailsInWords, type Side, sideOf, subjectOf } from './change-words.ts';
import { type Change, changesBetween } from './changes.ts';

interface Texts {
  before: string;
  after: string;
}

const tones = { added: 'success', removed: 'danger', changed: 'accent', moved: 'neutral' } as const;
const maxChangesShown = 100;
const maxLinesShown = 2000;
const contextLines = 2;

/** What differs between two texts: in words, and then line by line. */
export function Changes({ kind, before, after }: Texts & { kind: DefinitionKind }): ReactNode {
  const { t } = useI18n();
  const { changes, sides, isSame } = useMemo(() => {
    const [earlier, later] = [dataOf(before), dataOf(after)];
    return {
      changes: changesBetween(kind, earlier, later),
      sides: [earlier, later].map((data) => sideOf(kind, data)),
      isSame: isSameText(kind, before, after),
    };
  }, [kind, before, after]);
  if (isSame) return <Muted>{t('Nothing is different.')}</Muted>;
  return (
    <Stack gap={6}>
      {changes.length === 0 && <Muted>{t('Only comments or the layout of the text are different.')}</Muted>}
      {changes.length > 0 && (
        <ul className={classes.changes}>
          {changes.slice(0, maxChangesShown).map((change, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: changes have no identity and no state
            <ChangeRow key={index} change={change} sides={sides} />
          ))}
        </ul>
      )}
      {changes.length > maxChangesShown && (
        <Muted>
          {t.count(changes.length - maxChangesShown, 'And {count} more change.', 'And {count} more changes.')}
        </Muted>
      )}
      <Disclosure summary={t('Compare the texts')}>
        <TextDiff before={before} after={after} />
      </Disclosure>
    </Stack>
  );
}

/** Apart from the version's number. */
export function isSameText(kind: DefinitionKind, one: string, other: string): boolean {
  return withVersion(kind, one, 1).trimEnd() === withVersion(kind, other, 1).trimEnd();
}

function ChangeRow({ change, sides }: { change: Change; sides: Side[] }): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const actions = { added: t('Added'), removed: t('Removed'), changed: t('Changed'), moved: t('Moved') };
  return (
    <li>
      <Tag tone={tones[change.action]}>{actions[change.action]}</Tag>{' '}
      <div>
        <b>{subjectOf(t, change)}</b>
        {detailsInWords(localizer, sides, change).map(({ name, before, after }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: two settings may have one name
          <div key={index} className={classes.detail}>
            {' '}
            {name}
            {before !== undefined && after !== undefined && before !== after && (
              <>
                : <del>{before}</del> <ArrowRight size={12} role="img" aria-label={t('becomes')} />{' '}
                <ins>{after}</ins>
              </>
            )}
          </div>
        ))}
      </div>
    </li>
  );
}

interface DiffLine {
  mark: 'added' | 'removed' | 'same' | 'gap';
  text: string;
  /** In the later text. */
  number?: number;
}

function TextDiff({ before, after }: Texts): ReactNode {
  const { t } = useI18n();
  const lines = useMemo(() => diffLinesOf(before, after), [before, after]);
  const signs = { added: '+', removed: '−', same: '', gap: '' };
  const words = { added: t('Added'), removed: t('Removed'), same: '', gap: '' };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <section className={classes.diff} aria-label={t('Changed lines')} tabIndex={0}>
      {lines.slice(0, maxLinesShown).map(({ mark, text, number }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a line is known by its place
        <div key={index} data-mark={mark}>
          <span aria-hidden>{number}</span>
          <span aria-hidden>{signs[mark]}</span>
          <code>
            <VisuallyHidden>{words[mark]} </VisuallyHidden>
            {text}
          </code>
        </div>
      ))}
      {lines.length > maxLinesShown && <Muted p="xs">{t('The rest is too long to show.')}</Muted>}
    </section>
  );
}

function diffLinesOf(before: string, after: string): DiffLine[] {
  const [earlier, later] = [linesOf(before), linesOf(after)];
  const parts = diffArrays(earlier, later, { maxEditLength }) ?? [
    { value: earlier, removed: true, added: false },
    { value: later, removed: false, added: true },
  ];
  let number = 0;
  return parts.flatMap(({ value, added, removed }, index): DiffLine[] => {
    if (removed) return value.map((text) => ({ mark: 'removed', text }));
    const lines = value.map((text): DiffLine => ({ mark: added ? 'added' : 'same', text, number: ++number }));
    const [head, tail] = [index === 0 ? 0 : contextLines, index === parts.length - 1 ? 0 : contextLines];
    if (added || lines.length <= head + tail + 1) return lines;
    return [...lines.slice(0, head), { mark: 'gap', text: '…' }, ...lines.slice(lines.length - tail)];
  });
}
