import { Paper, Stack, Title } from '@mantine/core';
import { type ReactNode, useId } from 'react';

export function Panel({ title, children }: { title: string; children: ReactNode }): ReactNode {
  const titleId = useId();
  return (
    <Paper component="section" aria-labelledby={titleId} withBorder p="md">
      <Stack gap="sm">
        <Title id={titleId} order={3} size="h6" c="dimmed">
          {title}
        </Title>
        {children}
      </Stack>
    </Paper>
  );
}
