import { Button, Menu } from '@mantine/core';
import type { ReactNode } from 'react';
import { type Demo, demoKeyOf } from './demo.ts';
import { UserLabel } from './user-label.tsx';

export function UserSwitcher({ demo: { users, current, switchTo } }: { demo: Demo }): ReactNode {
  return (
    <Menu position="bottom-end" shadow="md">
      <Menu.Target>
        <Button
          variant="subtle"
          color="gray"
          h={42}
          px={6}
          maw="58vw"
          rightSection="▾"
          aria-label={`${current.name}: switch user`}
        >
          <UserLabel user={current} />
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Label>Switch demo user</Menu.Label>
        {users.map((user) => (
          <Menu.Item key={demoKeyOf(user)} disabled={user === current} onClick={() => switchTo(user)}>
            <UserLabel user={user} />
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
