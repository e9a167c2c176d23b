import { useMergedRef } from '@mantine/hooks';
import {
  type ComponentProps,
  type ComponentType,
  cloneElement,
  type ReactElement,
  type ReactNode,
  useLayoutEffect,
  useRef,
  useState,
} from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import { preloadWhenQuiet } from '../feedback/preload.ts';
import { useToast } from '../feedback/toasts.tsx';

export interface PopupProps {
  /** The button that opens it. */
  children: ReactElement<ComponentProps<'button'>>;
}

/**
 * A menu or popover that is only its button until that is first pressed. A list then renders no menu for each row, and
 * the first load has none of their code.
 */
export function lazyPopup<Props extends PopupProps>(
  role: 'menu' | 'dialog',
  load: () => Promise<ComponentType<Props>>,
): ComponentType<Props> {
  let loaded: ComponentType<Props> | undefined;
  async function loadAndKeep(): Promise<void> {
    loaded = await load();
  }
  preloadWhenQuiet(loadAndKeep);
  // biome-ignore lint/correctness/noComponentHookFactories: it is called once, as a module loads
  return function LazyPopup(props: Props): ReactNode {
    const { t } = useI18n();
    const toast = useToast();
    const [Popup, setPopup] = useState<ComponentType<Props>>();
    const button = useRef<HTMLButtonElement>(null);
    const ref = useMergedRef(button, props.children.props.ref);
    // The popup renders the button anew, so the focus and the press are handed on to that one.
    const isPressPending = useRef(true);
    useLayoutEffect(() => {
      if (!Popup || !isPressPending.current) return;
      isPressPending.current = false;
      button.current?.focus({ preventScroll: true });
      button.current?.click();
    }, [Popup]);

    if (Popup) return <Popup {...props}>{cloneElement(props.children, { ref })}</Popup>;
    const open = (): void => setPopup(() => loaded);
    return cloneElement(props.children, {
      'aria-haspopup': role,
      'aria-expanded': false,
      onClick(event) {
        event.stopPropagation();
        if (loaded) return open();
        loadAndKeep().then(open, () =>
          toast({ text: t('This could not be opened. Reload the page to try again.'), tone: 'danger' }),
        );
      },
    });
  };
}
