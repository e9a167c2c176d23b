import { Button } from '@mantine/core';
import { type ComponentType, lazy, type ReactNode, Suspense, useState } from 'react';
import { ErrorBoundary as Boundary } from 'react-error-boundary';
import { useI18n } from '../../i18n/i18n.tsx';
import { preloadWhenQuiet } from './preload.ts';
import { EmptyState, Loading } from './states.tsx';

interface ErrorBoundaryProps {
  /** Replaces the usual message. */
  fallback?: ReactNode;
  onError?(): void;
  children: ReactNode;
}

/** Keeps a component that throws, or whose script did not load, from blanking the page. */
export function ErrorBoundary({ fallback = <Broken />, ...props }: ErrorBoundaryProps): ReactNode {
  return <Boundary fallback={fallback} {...props} />;
}

function Broken(): ReactNode {
  const { t } = useI18n();
  return (
    <EmptyState
      title={t('This could not be shown')}
      action={
        <Button variant="default" onClick={() => location.reload()}>
          {t('Reload')}
        </Button>
      }
    >
      {t('Reload the page to try again.')}
    </EmptyState>
  );
}

export type LazyComponent<Props> = ComponentType<Props> & {
  /** Loads the script ahead of time. A failure is reported when the component is shown. */
  preload(): void;
};

/** A component whose script loads when it is first shown. */
export function lazyComponent<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
  fallback: ReactNode = <Loading />,
): LazyComponent<Props> {
  let loaded: ComponentType<Props> | undefined;
  async function loadAndKeep(): Promise<{ default: ComponentType<Props> }> {
    loaded = await load();
    return { default: loaded };
  }
  const Suspending = lazy(loadAndKeep);
  // biome-ignore lint/correctness/noComponentHookFactories: it is called once, as a module loads
  function Lazy(props: Props): ReactNode {
    // `lazy` suspends once even if the script is there, and React then keeps the fallback for 300 ms.
    const [Component] = useState<ComponentType<Props>>(() => loaded ?? Suspending);
    return (
      <ErrorBoundary>
        <Suspense fallback={fallback}>
          <Component {...props} />
        </Suspense>
      </ErrorBoundary>
    );
  }
  return Object.assign(Lazy, { preload: () => void loadAndKeep().catch(() => {}) });
}

/** A dialog whose script loads when it is first opened. Nothing shows until then. */
export function lazyDialog<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
): ComponentType<Props> {
  return lazyComponent(load, null);
}

/** A `lazyDialog` whose script is loaded once the page is quiet. */
export function preloadedDialog<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
): ComponentType<Props> {
  const dialog = lazyComponent(load, null);
  preloadWhenQuiet(dialog.preload);
  return dialog;
}
