import { Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';

interface Props {
  title: string;
  children: ReactNode;
  action?: ReactNode;
}

export function EmptyState({ title, children, action }: Props): ReactNode {
  return (
    <Stack align="center" ta="center" gap={4} px="lg" py={56}>
      <Text fw={600}>{title}</Text>
      <Text size="sm" c="dimmed" maw={360} mb="sm">
        {children}
      </Text>
      {action}
    </Stack>
  );
}
