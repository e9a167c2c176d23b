import { lazy, type ReactNode, Suspense } from 'react';
import { ErrorBoundary } from '../common/error-boundary.tsx';
import { Loading } from '../common/loading.tsx';
import type { SchemaFormProps } from './schema-form.tsx';

const SchemaForm = lazy(async () => ({ default: (await import('./schema-form.tsx')).SchemaForm }));

/** A form whose libraries, which are half of the page's script, load when it is first shown. */
export function LazyForm(props: SchemaFormProps): ReactNode {
  return (
    <ErrorBoundary>
      <Suspense fallback={<Loading />}>
        <SchemaForm {...props} />
      </Suspense>
    </ErrorBoundary>
  );
}
