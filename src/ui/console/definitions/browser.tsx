import { Group, TextInput } from '@mantine/core';
import { FileCode, Search } from 'lucide-react';
import type { ReactNode } from 'react';
import { EmptyState } from '../../common/empty-state.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { ListDetail } from '../../navigation/list-detail.tsx';
import { navigate } from '../../navigation/route.ts';
import { useSession } from '../../session/session.ts';
import classes from './definitions.module.css';
import { kindsFor } from './kinds.ts';
import { hrefFor, type Kind, usePlace } from './place.ts';
import { maxSearchLength } from './use-search.ts';

interface Props {
  kind: Kind;
  action?: ReactNode;
  /** Left out where there is nothing to search. */
  searchLabel?: string;
  filter?: ReactNode;
  list: ReactNode;
  children: ReactNode;
}

/** The definitions of one kind, beside the one that is open. */
export function Browser({ kind, action, searchLabel, filter, list, children }: Props): ReactNode {
  const { t } = useI18n();
  const kinds = kindsFor(useSession());
  const { selection, search, hrefTo } = usePlace(kind);
  return (
    <ListDetail
      title={t('Definitions')}
      aside={action}
      controls={
        <>
          <nav className={classes.kinds} aria-label={t('Kinds of definition')}>
            {kinds.map((each) => (
              <a
                key={each.kind}
                href={hrefFor([each.kind])}
                aria-current={each.kind === kind ? 'page' : undefined}
              >
                {each.label(t)}
              </a>
            ))}
          </nav>
          {searchLabel && (
            <Group gap="xs" mt="xs" wrap="nowrap">
              <TextInput
                type="search"
                flex={1}
                aria-label={searchLabel}
                placeholder={searchLabel}
                leftSection={<Search size={14} />}
                maxLength={maxSearchLength}
                value={search}
                onChange={(event) =>
                  navigate(hrefTo(selection, { search: event.currentTarget.value }), { replace: true })
                }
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
