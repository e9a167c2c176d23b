import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { DraftBase } from '../../../documents/definition-drafts.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { readOnce } from '../../live/queries.tsx';
import { type UserSession, useSession } from '../../session/session.ts';
import { StorageItem } from '../../session/storage-item.ts';
import {
  baseOf,
  type DefinitionKind,
  nextVersion,
  type Reference,
  readCurrent,
  readVersion,
  withVersion,
} from './definitions.ts';

export interface DraftText {
  text: string;
  basedOn: DraftBase | null;
}

/** What this tab has typed, and the server may lack. */
export interface UnsavedDraft extends DraftText {
  /** Of the draft that it was typed into. */
  revision: number;
  /** A text that may have been saved, though no answer said so. */
  sent?: string;
}

/** What a designer starts from. */
export interface Opened extends DraftText {
  kind: DefinitionKind;
  draftName: string;
  /** What it would have started from without a draft. */
  published: DraftText;
  /** Whether that is another version than the one in use. */
  isOutdated: boolean;
  saved: (DraftText & { revision: number; savedAt: string }) | null;
  unsaved: UnsavedDraft | undefined;
}

/** A definition that is not published yet has no name, so its draft gets one with this prefix. */
const newPrefix = 'new:';

export function unsavedItem(
  { me }: UserSession,
  kind: DefinitionKind,
  draftName: string,
): StorageItem<UnsavedDraft> {
  return new StorageItem('unpublished-text', me, [kind, draftName]);
}

/** The name of the new definition's draft that this tab has open, so that a reload returns to it. */
export function openDraftItem({ me }: UserSession, kind: DefinitionKind): StorageItem<string> {
  return new StorageItem('new-definition', me, [kind]);
}

/** Reads the person's draft, or else the published text. Without a `base`, it begins a new definition. */
export function useOpened(kind: DefinitionKind, base: Reference | undefined): UseQueryResult<Opened> {
  const session = useSession();
  const { t } = useI18n();
  const { client } = session;

  async function readPublished(reference: Reference): Promise<Pick<Opened, 'published' | 'isOutdated'>> {
    const [opened, current, next] = await Promise.all([
      readVersion(client, kind, reference),
      readCurrent(client, kind, reference.name),
      nextVersion(client, kind, reference.name),
    ]);
    return {
      published: { text: withVersion(kind, opened.text, next), basedOn: baseOf(current, opened) },
      isOutdated: !!current?.isLive && current.revision !== opened.revision,
    };
  }

  return useQuery({
    queryKey: ['definitions', 'opened', kind, base],
    async queryFn(): Promise<Opened> {
      const draftName = base?.name ?? openDraftItem(session, kind).read() ?? newDraftName();
      const isNew = !base || (base.name.startsWith(newPrefix) && base.version === undefined);
      const [saved, start] = await Promise.all([
        client.definitionDrafts.get(kind, draftName),
        isNew ? { published: { text: '', basedOn: null }, isOutdated: false } : readPublished(base),
      ]);
      const unsaved = unsavedItem(session, kind, draftName).read();
      if (base && isNew && !saved && !unsaved)
        throw new Error(t('This draft has been published or discarded.'));
      const { text, basedOn } = unsaved ?? saved ?? start.published;
      return { ...start, kind, draftName, text, basedOn, saved, unsaved };
    },
    ...readOnce,
  });
}

/** `crypto.randomUUID` is missing from a page that is served without TLS. */
function newDraftName(): string {
  return (
    newPrefix + Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(36)).join('')
  );
}

export function isNewDraft({ published }: Opened): boolean {
  return published.basedOn === null;
}
