import { Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import classes from './panes.module.css';

interface Props {
  href: string;
  current: boolean;
  title: string;
  tag?: ReactNode;
  /** The facts under the title. */
  children?: ReactNode;
}

export function ListRow({ href, current, title, tag, children }: Props): ReactNode {
  return (
    <li>
      <a className={classes.row} href={href} aria-current={current || undefined}>
        <Group justify="space-between" align="start" wrap="nowrap" gap="xs">
          <Text size="sm" fw={600} lineClamp={2}>
            {title}
          </Text>
          {tag}
        </Group>
        <Group justify="space-between" gap="0 1em" mt={2} fz="xs" c="dimmed">
          {children}
        </Group>
      </a>
    </li>
  );
}
