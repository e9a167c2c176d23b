import { useDidUpdate } from '@mantine/hooks';
import { type DOMAttributes, useRef } from 'react';
import { isFocusLost } from '../../common/dialogs/use-focus-return.ts';
import type { TextHistory } from './history.ts';

const textField = 'textarea, input:not([type=checkbox], [type=radio], [type=file])';

/** Listeners for the frame. They make the typing in one field one step, and undo and redo by keyboard. */
export function useUndoKeys(history: TextHistory, text: string): DOMAttributes<HTMLElement> {
  const typing = useRef<{ field: Element; hasEdited: boolean }>(undefined);
  /** The dialog that last had the focus, if it is one of the frame's, and then the frame. */
  const holders = useRef<(HTMLElement | null)[]>([]);
  // An edit or an undo may take away the control that had the focus, and the keys must still get here.
  useDidUpdate(() => {
    const holder = holders.current.find((element) => element?.isConnected);
    if (isFocusLost()) holder?.focus({ preventScroll: true });
  }, [text]);
  return {
    onFocusCapture({ target, currentTarget: frame }) {
      holders.current = [
        frame.contains(target) ? null : target.closest<HTMLElement>('[aria-modal=true]'),
        frame,
      ];
    },
    onChangeCapture({ target }) {
      const field = target as Element;
      if (!field.matches(textField)) return;
      const run = typing.current?.field === field ? typing.current : { field, hasEdited: false };
      typing.current = run;
      history.causeOfEvent(run);
      queueMicrotask(() => {
        run.hasEdited ||= history.isLastCause(run);
      });
    },
    onBlurCapture() {
      typing.current = undefined;
    },
    onKeyDown(event) {
      const key = event.key.toLowerCase();
      if (!(event.ctrlKey || event.metaKey) || event.altKey || (key !== 'z' && key !== 'y')) return;
      // A field that is not part of the text, such as a search or a preview, keeps the browser's own undo.
      if (typing.current?.hasEdited === false) return;
      event.preventDefault();
      if (key === 'y' || event.shiftKey) history.redo();
      else history.undo();
    },
  };
}
