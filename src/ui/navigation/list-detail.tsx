import { Anchor, Box, Group, Title } from '@mantine/core';
import { useDidUpdate } from '@mantine/hooks';
import { type ReactNode, useRef } from 'react';
import { ErrorBoundary } from '../common/error-boundary.tsx';
import classes from './list-detail.module.css';
import { hrefOf, type Route } from './route.ts';

interface Props {
  title: string;
  route: Route;
  /** Shown beside the title. */
  controls?: ReactNode;
  list: ReactNode;
  /** The selected item, or what stands in for one. */
  children: ReactNode;
}

/** A list beside its selected item. A phone shows one of the two. */
export function ListDetail({ title, route: { view, selected }, controls, list, children }: Props): ReactNode {
  const detail = useRef<HTMLElement>(null);
  // Spares keyboard users the rest of the list.
  useDidUpdate(() => {
    if (selected) detail.current?.focus();
  }, [selected]);

  return (
    <main className={classes.panes} data-selected={selected !== undefined}>
      <section className={classes.list} aria-label={title}>
        <Group justify="space-between" px={20} mih={64}>
          <Title order={1} size="h4">
            {title}
          </Title>
          {controls}
        </Group>
        {list}
      </section>
      <section key={selected} ref={detail} tabIndex={-1} className={classes.detail} aria-label="Details">
        <Anchor href={hrefOf({ view })} hiddenFrom="sm" display="inline-block" size="sm" py="xs" mb="xs">
          ← Back to the list
        </Anchor>
        <Box maw={720} mx="auto">
          <ErrorBoundary>{children}</ErrorBoundary>
        </Box>
      </section>
    </main>
  );
}
