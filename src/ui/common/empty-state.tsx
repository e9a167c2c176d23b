import { Stack, Text } from '@mantine/core';
import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';

interface Props {
  icon?: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}

export function EmptyState({ icon: Icon, title, children, action }: Props): ReactNode {
  return (
    <Stack align="center" ta="center" gap={4} px="lg" py={56}>
      {Icon && <Icon size={32} strokeWidth={1.25} color="var(--bf-muted)" style={{ marginBottom: 8 }} />}
      <Text fw={600}>{title}</Text>
      <Text size="sm" c="dimmed" maw={360} mb="sm">
        {children}
      </Text>
      {action}
    </Stack>
  );
}
