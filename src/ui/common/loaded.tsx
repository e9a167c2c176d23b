import { Button } from '@mantine/core';
import { CloudOff, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { ApiError } from '../../client/api-error.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { EmptyState } from './empty-state.tsx';
import { explain } from './failure.tsx';
import { Loading } from './loading.tsx';

interface Props<Data> {
  query: { data: Data | undefined; error: Error | null; refetch(): unknown };
  children(data: Data): ReactNode;
}

/** What has been read stays on screen when a later read fails, and with it whatever is being typed. */
export function Loaded<Data>({ query: { data, error, refetch }, children }: Props<Data>): ReactNode {
  const { t } = useI18n();
  if (error instanceof ApiError && error.code.endsWith('_not_found') && error.code !== 'route_not_found') {
    return (
      <EmptyState icon={SearchX} title={t('Not found')}>
        {t('This does not exist, or it is not yours to see.')}
      </EmptyState>
    );
  }
  if (data !== undefined) return children(data);
  if (!error) return <Loading />;
  return (
    <EmptyState
      icon={CloudOff}
      title={t('This could not be loaded')}
      action={
        <Button variant="default" onClick={() => refetch()}>
          {t('Try again')}
        </Button>
      }
    >
      {explain(t, error)}
    </EmptyState>
  );
}
