import { useEffect, useState } from 'react';

/** On unmount, restores the focus to the element that had it on mount. */
export function useFocusReturn(): void {
  const [opener] = useState(focusedElement);
  useEffect(() => () => void setTimeout(() => opener?.focus({ preventScroll: true })), [opener]);
}

/** `document.activeElement`, but it also looks into shadow roots. */
export function focusedElement(): HTMLElement | null {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element as HTMLElement | null;
}

/** True after the element that had the focus is removed. `:focus-within` would not see into the top layer. */
export function isFocusLost(): boolean {
  return document.activeElement === document.body;
}
