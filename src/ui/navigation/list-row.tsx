import { Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import classes from './list-detail.module.css';
import { hrefOf, type Route } from './route.ts';

interface Props {
  id: string;
  route: Route;
  title: string;
  badge: ReactNode;
  /** The facts under the title. */
  children: ReactNode;
}

export function ListRow({ id, route, title, badge, children }: Props): ReactNode {
  return (
    <li>
      <a
        className={classes.row}
        href={hrefOf({ ...route, selected: id })}
        aria-current={id === route.selected || undefined}
      >
        <Group justify="space-between" align="start" wrap="nowrap" gap="xs">
          <Text size="sm" fw={600} lineClamp={2}>
            {title}
          </Text>
          {badge}
        </Group>
        <Group justify="space-between" gap="0 1rem" mt={4} fz="sm" c="dimmed">
          {children}
        </Group>
      </a>
    </li>
  );
}
