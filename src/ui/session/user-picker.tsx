import { Button, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { Brand } from '../shell/brand.tsx';
import { type DemoUser, demoKeyOf } from './demo.ts';
import { UserLabel } from './user-label.tsx';

export function UserPicker({
  users,
  onPick,
}: {
  users: DemoUser[];
  onPick(user: DemoUser): void;
}): ReactNode {
  return (
    <Stack component="main" maw={440} mx="auto" px="md" py="10vh" gap="xs">
      <Brand />
      <Title order={1} size="h2" mt="md">
        Who would you like to be?
      </Title>
      <Text c="dimmed" mb="sm">
        Start a request as one person, then switch to another to answer it. Each browser tab can be someone
        else.
      </Text>
      {users.map((user) => (
        <Button key={demoKeyOf(user)} variant="default" h={60} justify="start" onClick={() => onPick(user)}>
          <UserLabel user={user} />
        </Button>
      ))}
    </Stack>
  );
}
