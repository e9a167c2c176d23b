import { Button } from '@mantine/core';
import { type ComponentType, lazy, type ReactNode, Suspense } from 'react';
import { ErrorBoundary as Boundary } from 'react-error-boundary';
import { useI18n } from '../../i18n/i18n.tsx';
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

/** A component whose script loads when it is first shown. */
export function lazyComponent<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
  fallback: ReactNode = <Loading />,
): ComponentType<Props> {
  const Loaded = lazy(async () => ({ default: await load() }));
  return (props) => (
    <ErrorBoundary>
      <Suspense fallback={fallback}>
        <Loaded {...props} />
      </Suspense>
    </ErrorBoundary>
  );
}

/** A dialog whose script loads when it is first opened. Nothing shows until then. */
export function lazyDialog<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
): ComponentType<Props> {
  return lazyComponent(load, null);
}
