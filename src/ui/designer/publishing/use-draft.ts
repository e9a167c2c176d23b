import { useQueryClient } from '@tanstack/react-query';
import { useEffect, useMemo, useState, useSyncExternalStore } from 'react';
import { useLeaveWarning } from '../../common/dialogs/leave-guard.ts';
import { useSession } from '../../session/session.ts';
import { DraftKeeper, type DraftState } from './draft-keeper.ts';
import { isNewDraft, type Opened, openDraftItem, unsavedItem } from './opened.ts';

export interface Draft extends DraftState {
  opened: Opened;
  keeper: DraftKeeper;
}

/** Saves a designer's text as the person's draft while they type, and when they leave. */
export function useDraft(opened: Opened, text: string, dataOf: (text: string) => unknown): Draft {
  const session = useSession();
  const cache = useQueryClient();
  const [keeper] = useState(
    () =>
      new DraftKeeper(
        opened,
        session.client.definitionDrafts,
        unsavedItem(session, opened.kind, opened.draftName),
        () => cache.invalidateQueries({ queryKey: ['definitions', 'drafts'] }),
        dataOf,
      ),
  );
  const [openDraft] = useState(() => (isNewDraft(opened) ? openDraftItem(session, opened.kind) : undefined));
  const state = useSyncExternalStore(keeper.subscribe, keeper.read);

  useEffect(() => keeper.setText(text), [keeper, text]);
  useLeaveWarning(() => {
    void keeper.save();
    return keeper.isBehind;
  });
  useEffect(() => {
    const save = (): void => void keeper.save();
    keeper.isOpen = true;
    openDraft?.write(opened.draftName);
    // A phone closes a hidden page without any further event.
    document.addEventListener('visibilitychange', save);
    return () => {
      document.removeEventListener('visibilitychange', save);
      keeper.isOpen = false;
      // A new definition that cannot be saved is in no list, so "New" must lead back to it.
      if (keeper.read().status !== 'failed') openDraft?.write(undefined);
      save();
    };
  }, [keeper, openDraft, opened.draftName]);

  return useMemo(() => ({ ...state, opened, keeper }), [state, opened, keeper]);
}
