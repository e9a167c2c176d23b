import { Group } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { FileCode } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Page } from '../../../client/types.ts';
import { EmptyState } from '../../common/feedback/states.tsx';
import { maxSearchLength, SearchInput, searchDelayMs } from '../../common/inputs/search-input.tsx';
import { ListDetail } from '../../common/layout/page.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { type PagedQuery, usePagedQuery } from '../../live/queries.tsx';
import { RouteLink } from '../../navigation/route-link.tsx';
import { useSession } from '../../session/session.ts';
import classes from './definitions.module.css';
import { type DefinitionKind, definitionHref, kindsFor, useDefinitionsRoute } from './route.ts';

interface DefinitionsLayoutProps {
  kind: DefinitionKind;
  action?: ReactNode;
  /** Omit it if the list cannot be searched. */
  searchLabel?: string;
  filter?: ReactNode;
  list: ReactNode;
  children: ReactNode;
}

/** The definitions of one kind, beside the one that is open. */
export function DefinitionsLayout(props: DefinitionsLayoutProps): ReactNode {
  const { kind, action, searchLabel, filter, list, children } = props;
  const { t } = useI18n();
  const kinds = kindsFor(useSession());
  const { selection, search, hrefTo, setFilters } = useDefinitionsRoute(kind);
  return (
    <ListDetail
      title={t('Definitions')}
      aside={action}
      controls={
        <>
          <nav className={classes.kinds} aria-label={t('Kinds of definition')}>
            {kinds.map((each) => (
              <RouteLink
                key={each.kind}
                href={definitionHref([each.kind])}
                aria-current={each.kind === kind ? 'page' : undefined}
              >
                {each.label(t)}
              </RouteLink>
            ))}
          </nav>
          {searchLabel && (
            <Group gap="xs" mt="xs" wrap="nowrap">
              <SearchInput
                flex={1}
                aria-label={searchLabel}
                placeholder={searchLabel}
                value={search}
                onChange={(event) => setFilters({ search: event.currentTarget.value })}
              />
              {filter}
            </Group>
          )}
        </>
      }
      list={list}
      selected={selection?.name}
      backHref={hrefTo(undefined)}
    >
      {children || (
        <EmptyState icon={FileCode} title={t('Nothing is open')}>
          {t('Choose a definition from the list.')}
        </EmptyState>
      )}
    </ListDetail>
  );
}

/** A paged list that is refetched when typing pauses. */
export function useSearch<Item>(
  key: unknown[],
  typed: string,
  read: (search: string, cursor: string | null) => Promise<Page<Item>>,
): PagedQuery<Item> {
  const [search] = useDebouncedValue(typed.trim().slice(0, maxSearchLength), searchDelayMs);
  return usePagedQuery(['definitions', 'list', ...key, search], (cursor) => read(search, cursor));
}
