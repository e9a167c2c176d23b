import type { QueryClient } from '@tanstack/react-query';
import type { DraftSaver } from './draft-saver.ts';
import type { LocalDraft } from './local-draft.ts';

export interface HeldDraft {
  draft: LocalDraft;
  saver: DraftSaver;
  /** Of whatever has the draft now: its form, or this store. */
  onChange(): void;
}

// In memory only, since an answer may be sensitive. They go with the person's cache.
const keptByCache = new WeakMap<QueryClient, Map<string, { held: HeldDraft; release(): void }>>();

/** The draft whose form was closed before its edits were saved. */
export function keptDraft(cache: QueryClient, taskId: string): HeldDraft | undefined {
  return keptByCache.get(cache)?.get(taskId)?.held;
}

export function releaseDraft(cache: QueryClient, taskId: string): void {
  keptByCache.get(cache)?.get(taskId)?.release();
}

/** Keeps it until it is saved or its form is back, and meanwhile warns before the page is left. */
export function keepDraft(cache: QueryClient, taskId: string, held: HeldDraft): void {
  if (held.draft.unsaved.length === 0) return;
  releaseDraft(cache, taskId);
  const kept = keptByCache.get(cache) ?? new Map();
  const warn = (event: BeforeUnloadEvent): void => void (held.saver.isBehind && event.preventDefault());
  const release = (): void => {
    removeEventListener('beforeunload', warn);
    held.onChange = () => {};
    kept.delete(taskId);
  };
  addEventListener('beforeunload', warn);
  held.onChange = () => void (held.draft.unsaved.length === 0 && release());
  keptByCache.set(cache, kept.set(taskId, { held, release }));
}
