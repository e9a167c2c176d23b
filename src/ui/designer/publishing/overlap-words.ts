import { getOwn } from '../../../forms/json.ts';
import { humanize } from '../../i18n/formats.ts';
import type { Localizer } from '../../session/session.ts';
import { detailsInWords, sideOf, subjectOf } from './changes/change-words.ts';
import { changesBetween } from './changes/changes.ts';
import type { DefinitionKind } from './definitions.ts';
import type { Merge } from './merge.ts';

interface OverlapInWords {
  id: string;
  /** As in "Stage “Finance” in “Approval” › Condition". */
  place: string;
  mine: string;
  theirs: string;
}

/** Tells each overlap by what would change if the person gave way there alone. */
export function overlapsInWords(localizer: Localizer, kind: DefinitionKind, merge: Merge): OverlapInWords[] {
  const { t } = localizer;
  const own = sideOf(kind, merge.dataWith([]));
  const asWritten = (value: unknown): string => (value === undefined ? t('not set') : JSON.stringify(value));
  const inOrder = (items: unknown[]): string =>
    items
      .map(
        (item) =>
          getOwn(item, 'label') ?? getOwn(item, 'name') ?? humanize(String(getOwn(item, 'id') ?? item)),
      )
      .join(', ');
  return merge.overlaps.map(({ id, mine, theirs }) => {
    const other = sideOf(kind, merge.dataWith([id]));
    const [change] = changesBetween(kind, own.data, other.data);
    const fallback = { id, mine: asWritten(mine), theirs: asWritten(theirs) };
    if (!change) return { ...fallback, place: t('General settings') };
    const place = subjectOf(t, change);
    if (change.action === 'moved' && Array.isArray(mine) && Array.isArray(theirs))
      return { id, place: `${place} › ${t('Order')}`, mine: inOrder(mine), theirs: inOrder(theirs) };
    if (change.action === 'added' && mine === undefined)
      return { id, place, mine: t('Removed'), theirs: t('Kept, with their changes') };
    if (change.action === 'removed' && theirs === undefined)
      return { id, place, mine: t('Kept, with your changes'), theirs: t('Removed') };
    const details = detailsInWords(localizer, [own, other], change);
    const [only] = details.length === 1 ? details : [];
    const named = only ? `${place} › ${only.name}` : place;
    const [myWords, theirWords] = (['before', 'after'] as const).map((side) =>
      details
        .map(({ name, [side]: value = '' }) => (only ? value : t('{name}: {value}', { name, value })))
        .join('; '),
    );
    const isTold = details.every(({ before, after }) => before !== undefined && after !== undefined);
    return isTold && myWords && theirWords && myWords !== theirWords
      ? { id, place: named, mine: myWords, theirs: theirWords }
      : { ...fallback, place: named };
  });
}
