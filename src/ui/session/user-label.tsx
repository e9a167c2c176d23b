import { Avatar, Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { DemoUser } from './demo.ts';

export function UserLabel({ user }: { user: DemoUser }): ReactNode {
  return (
    <Group component="span" gap="xs" wrap="nowrap" ta="start">
      <Avatar component="span" name={user.name} color="initials" size={34} aria-hidden />
      <span>
        <Text span display="block" size="sm" fw={600} lh={1.25}>
          {user.name}
        </Text>{' '}
        <Text span display="block" size="xs" c="dimmed" fw={400}>
          {[user.title, user.tenant].filter(Boolean).join(' · ')}
        </Text>
      </span>
    </Group>
  );
}
