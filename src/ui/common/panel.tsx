import { Group, Stack, Title } from '@mantine/core';
import { type ReactNode, useId } from 'react';

interface Props {
  title: string;
  /** Shown across from the title. */
  aside?: ReactNode;
  children: ReactNode;
}

/** A named part of a detail pane, under its h2. */
export function Panel({ title, aside, children }: Props): ReactNode {
  const titleId = useId();
  return (
    <Stack
      component="section"
      aria-labelledby={titleId}
      gap="sm"
      pt="md"
      style={{ borderTop: '1px solid var(--bf-border)' }}
    >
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
