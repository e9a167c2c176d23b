import { Group, Stack, Text, Title } from '@mantine/core';
import { type ReactNode, useId, useState } from 'react';
import classes from './panel.module.css';

export interface TitledProps {
  title: string;
  /** Shown across from the title. */
  aside?: ReactNode;
  children: ReactNode;
}

/** A titled section of a detail pane, below its h2. */
export function Panel({ title, aside, children }: TitledProps): ReactNode {
  const titleId = useId();
  return (
    <Stack component="section" aria-labelledby={titleId} gap="sm" pt="md" className={classes.panel}>
      <Group justify="space-between" gap="xs">
        <Title id={titleId} order={3} size="h6">
          {title}
        </Title>
        {aside}
      </Group>
      {children}
    </Stack>
  );
}

/** Secondary text. */
export const Muted = Text.withProps({ size: 'sm', c: 'dimmed' });

interface DisclosureProps {
  summary: ReactNode;
  /** Opens it, as when something inside has a problem. It stays open afterwards. */
  isNeeded?: boolean;
  /** Replaces the usual look. */
  className?: string;
  children: ReactNode;
}

/** A `details` element whose children are rendered, and so run their queries, only while it is open. */
export function Disclosure({
  summary,
  isNeeded,
  className = classes.disclosure,
  children,
}: DisclosureProps): ReactNode {
  const [wasOpened, setOpened] = useState(false);
  const isOpen = isNeeded || wasOpened;
  return (
    <details
      className={className}
      open={isOpen}
      onToggle={({ currentTarget }) => setOpened(currentTarget.open)}
    >
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}
