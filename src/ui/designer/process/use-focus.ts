import { type RefObject, useEffect, useRef, useState } from 'react';
import { focusedElement } from '../../common/dialogs/use-focus-return.ts';

/** The selected card, or the panel's field for a key of the document. */
type Focus = { on: 'diagram' } | { on: 'panel'; field: unknown; selectsText?: boolean };

interface FocusControl {
  diagram: RefObject<HTMLDivElement | null>;
  panel: RefObject<HTMLElement | null>;
  /** Takes effect once the changes of this event are on screen. */
  setFocus(focus: Focus): void;
}

const controls = 'input:not([type=hidden]), select, textarea, button';

export function useFocus(): FocusControl {
  const diagram = useRef<HTMLDivElement>(null);
  const panel = useRef<HTMLElement>(null);
  const [focus, setFocus] = useState<Focus>();
  useEffect(() => {
    if (!focus) return;
    // A dialog that has just closed returns the focus to its opener first.
    const timer = setTimeout(() => {
      if (focus.on === 'diagram') diagram.current?.querySelector<HTMLElement>('[aria-pressed=true]')?.focus();
      else if (panel.current) focusField(panel.current, focus.field, focus.selectsText);
    }, 1);
    return () => clearTimeout(timer);
  }, [focus]);
  return { diagram, panel, setFocus };
}

function focusField(panel: HTMLElement, key: unknown, selectsText: boolean | undefined): void {
  const field = panel.querySelector(`[data-field~="${CSS.escape(String(key))}"]`);
  const focused = focusedElement();
  const dialog = focused?.closest('[aria-modal=true]');
  // The field has found the exact place itself, or has opened a dialog for it.
  if (field?.contains(focused) || (dialog && !dialog.contains(panel))) return;
  const control = (field ?? panel.lastElementChild)?.querySelector<HTMLElement>(controls);
  control?.focus();
  if (selectsText && control instanceof HTMLInputElement) control.select();
}
