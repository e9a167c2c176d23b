import { useLocalStorage } from '@mantine/hooks';
import { createContext, type ReactNode, use, useEffect, useRef, useState } from 'react';

export interface Shortcut {
  /** As `KeyboardEvent.key` names it, such as `j`, `?` or `Escape`. */
  key: string;
  /** Shown in the list of shortcuts. */
  label: string;
  /** One key must never decide a task or do anything else that cannot be taken back. */
  run(): void;
  /** Whether a held key repeats it. Off by default, or it would act on one task after another. */
  repeats?: boolean;
}

type Source = { current: readonly Shortcut[] };

interface Keyboard {
  sources: Set<Source>;
  /** People who dictate, or who hit keys by accident, can turn single-key shortcuts off. */
  enabled: boolean;
  setEnabled(enabled: boolean): void;
}

const KeyboardContext = createContext<Keyboard | undefined>(undefined);

export function useKeyboard(): Keyboard | undefined {
  return use(KeyboardContext);
}

/** The shortcuts apply while the caller is mounted, no field has the focus and no dialog is open. Never when embedded. */
export function useShortcuts(shortcuts: readonly (Shortcut | false)[]): void {
  const sources = useKeyboard()?.sources;
  const source = useRef<readonly Shortcut[]>([]);
  useEffect(() => {
    source.current = shortcuts.filter((shortcut) => shortcut !== false);
  });
  useEffect(() => {
    sources?.add(source);
    return () => void sources?.delete(source);
  }, [sources]);
}

export function activeShortcuts(sources: Set<Source>): Shortcut[] {
  return [...sources].flatMap(({ current }) => current);
}

const controls =
  'input:not([type=checkbox]), textarea, select, [contenteditable], [role=menu], [role=listbox], [role=dialog]';

const textFields = 'input:not([type=checkbox], [type=radio]), textarea';

function leavesField({ key, target }: KeyboardEvent): boolean {
  const isOneLine = target instanceof HTMLInputElement;
  return key === 'Escape' || key === 'Tab' || (isOneLine && (key === 'Enter' || key === 'ArrowDown'));
}

export function KeyboardProvider({ children }: { children: ReactNode }): ReactNode {
  const [sources] = useState(() => new Set<Source>());
  const [enabled, setEnabled] = useLocalStorage({ key: 'batonflow.shortcuts', defaultValue: true });
  useEffect(() => {
    if (!enabled) return;
    // A colleague's answer can remove a field in mid-sentence. The rest of the typing must not trigger shortcuts.
    let isTyping = false;
    const trackTyping = (event: KeyboardEvent): void => {
      const { key, target } = event;
      if ((target as Element).matches(textFields)) isTyping = !leavesField(event);
      else if (key === 'Escape' || key === 'Tab') isTyping = false;
    };
    const endTyping = (): void => {
      isTyping = false;
    };
    const onKey = (event: KeyboardEvent): void => {
      if (isTyping) return;
      const isAltGraph = event.getModifierState('AltGraph');
      if (event.defaultPrevented || (!isAltGraph && (event.ctrlKey || event.metaKey || event.altKey))) return;
      if ((event.target as Element).closest(controls) || document.querySelector('[role=dialog]')) return;
      const shortcut = activeShortcuts(sources).findLast(({ key }) => key === event.key);
      if (!shortcut) return;
      event.preventDefault();
      if (!event.repeat || shortcut.repeats) shortcut.run();
    };
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener('keydown', trackTyping, { capture: true, signal });
    addEventListener('pointerdown', endTyping, { capture: true, signal });
    addEventListener('keydown', onKey, { signal });
    return () => listening.abort();
  }, [sources, enabled]);
  return <KeyboardContext value={{ sources, enabled, setEnabled }}>{children}</KeyboardContext>;
}
