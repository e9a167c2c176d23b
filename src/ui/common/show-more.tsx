import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import type { PagedQuery } from '../live/use-pages.ts';

export function ShowMore({ query }: { query: PagedQuery<unknown> }): ReactNode {
  const { t } = useI18n();
  if (!query.hasNextPage) return null;
  return (
    <Button
      variant="subtle"
      fullWidth
      loading={query.isFetchingNextPage}
      onClick={() => query.fetchNextPage()}
    >
      {t('Show more')}
    </Button>
  );
}
