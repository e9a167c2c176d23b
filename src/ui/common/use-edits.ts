import { useQueryClient } from '@tanstack/react-query';
import { type DOMAttributes, useEffect, useRef } from 'react';

interface Edits {
  areUnsaved(): boolean;
  /** For the element around the fields. */
  watchers: DOMAttributes<HTMLElement>;
}

/** Edits are unsaved until their form is submitted and a write succeeds. A tick outside any form saves itself. */
export function useEdits(): Edits {
  const writes = useQueryClient().getMutationCache();
  const state = useRef<'saved' | 'edited' | 'submitted'>('saved');
  useEffect(
    () =>
      writes.subscribe((event) => {
        if (event.type !== 'updated' || state.current !== 'submitted') return;
        if (event.action.type === 'success') state.current = 'saved';
        if (event.action.type === 'error') state.current = 'edited';
      }),
    [writes],
  );
  return {
    areUnsaved: () => state.current !== 'saved',
    watchers: {
      onChangeCapture({ target }) {
        const savesItself = (target as Element).matches('[type=checkbox]:not(form *)');
        if (!savesItself || state.current === 'submitted') state.current = 'edited';
      },
      // A choice from a list fires no change event.
      onClickCapture({ target }) {
        if ((target as Element).closest('[role=option]')) state.current = 'edited';
      },
      onSubmitCapture() {
        if (state.current === 'edited') state.current = 'submitted';
      },
    },
  };
}
