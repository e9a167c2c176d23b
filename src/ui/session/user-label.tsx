import { Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Avatar } from '../common/avatar.tsx';
import { humanize } from '../common/words.ts';

export function UserLabel({
  user: { name, title, tenant },
}: {
  user: { name: string; title?: string; tenant?: string };
}): ReactNode {
  return (
    <Group component="span" gap="xs" wrap="nowrap" ta="start">
      <Avatar name={name} size={28} />
      <span>
        <Text span display="block" size="sm" fw={600} lh={1.25}>
          {name}
        </Text>{' '}
        <Text span display="block" size="xs" c="dimmed" fw={400}>
          {[title, tenant && humanize(tenant)].filter(Boolean).join(' · ')}
        </Text>
      </span>
    </Group>
  );
}
