import { useDidUpdate } from '@mantine/hooks';
import { type FocusEventHandler, useRef } from 'react';

const controls = ':is(input, select, textarea, button):not([type=hidden], [tabindex="-1"], :disabled)';

/** When an edit takes away the control that had the focus, the nearest one gets it. Returns the frame's `onFocus`. */
export function useNeighbourFocus(text: string): FocusEventHandler {
  const last = useRef<Element[]>([]);
  useDidUpdate(() => {
    const [focused, ...around] = last.current;
    if (focused?.isConnected) return;
    const part = around.find((each) => each.isConnected && each.querySelector(controls));
    part?.querySelector<HTMLElement>(controls)?.focus({ preventScroll: true });
  }, [text]);
  return ({ target }) => {
    last.current = outward(target);
  };
}

/** The element and what holds it, within its section or dialog. */
function outward(element: Element | null): Element[] {
  const isBeyond = !element || element.matches('section, [aria-modal=true], body');
  return isBeyond ? [] : [element, ...outward(element.parentElement)];
}
