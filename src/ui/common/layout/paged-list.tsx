import { Button, Group, Text, UnstyledButton } from '@mantine/core';
import { type ReactNode, useRef } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import type { PagedQuery } from '../../live/queries.tsx';
import { RouteLink } from '../../navigation/route-link.tsx';
import { Loaded } from '../feedback/states.tsx';
import classes from './panes.module.css';
import { useRowGuard } from './use-row-guard.ts';

interface PagedListProps<Item> {
  query: PagedQuery<Item>;
  empty: ReactNode;
  /** Returns an `li`. */
  children(item: Item): ReactNode;
}

export function PagedList<Item>({ query, empty, children }: PagedListProps<Item>): ReactNode {
  const { t } = useI18n();
  const isUnfinished = query.data?.length === 0 && query.hasNextPage;
  if (isUnfinished) return <ShowMore query={query} label={t('No match so far. Look further')} />;
  return (
    <>
      <Loaded query={query}>
        {(items) => (items.length === 0 ? empty : <Rows>{items.map(children)}</Rows>)}
      </Loaded>
      <ShowMore query={query} />
    </>
  );
}

export function Rows({ children }: { children: ReactNode }): ReactNode {
  const list = useRef<HTMLUListElement>(null);
  return (
    <ul ref={list} className={classes.items} {...useRowGuard(list)}>
      {children}
    </ul>
  );
}

export function ShowMore({ query, label }: { query: PagedQuery<unknown>; label?: string }): ReactNode {
  const { t } = useI18n();
  const { hasNextPage, isFetchingNextPage, fetchNextPage } = query;
  if (!hasNextPage) return null;
  return (
    <Button variant="subtle" fullWidth loading={isFetchingNextPage} onClick={() => fetchNextPage()}>
      {label ?? t('Show more')}
    </Button>
  );
}

interface ListRowProps {
  /** Where the item has no address, the row is a button that calls `onClick`. */
  href: string | undefined;
  onClick?(): void;
  current: boolean;
  title: string;
  tag?: ReactNode;
  /** Details under the title. */
  children?: ReactNode;
}

export function ListRow({ href, onClick, current, title, tag, children }: ListRowProps): ReactNode {
  const content = (
    <>
      <Group justify="space-between" align="start" wrap="nowrap" gap="xs">
        <Text size="sm" fw={600} lineClamp={2}>
          {title}
        </Text>
        {tag}
      </Group>
      <Group justify="space-between" gap="0 1em" mt={2} fz="xs" c="dimmed">
        {children}
      </Group>
    </>
  );
  const shared = { className: classes.row, 'aria-current': current || undefined };
  return (
    <li>
      {href === undefined ? (
        <UnstyledButton {...shared} w="100%" onClick={onClick}>
          {content}
        </UnstyledButton>
      ) : (
        <RouteLink {...shared} href={href}>
          {content}
        </RouteLink>
      )}
    </li>
  );
}
