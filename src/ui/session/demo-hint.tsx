import { Button, Group, Paper, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { View } from '../navigation/route.ts';
import type { DemoUser } from './demo.ts';
import { useSession } from './session.ts';

interface Props {
  /** Picks the colleague whose turn it is. */
  next(user: DemoUser): boolean;
  view: View;
  children(name: string): string;
}

/** Points a newcomer to the next step. Outside the demo it shows nothing. */
export function DemoHint({ next, view, children }: Props): ReactNode {
  const { demo, me } = useSession();
  const colleague = demo?.users.find(
    (user) => user.tenant === me.tenant && user.userId !== me.userId && next(user),
  );
  if (!demo || !colleague) return null;
  return (
    <Paper component="aside" px="md" py="sm" bg="var(--mantine-primary-color-light)">
      <Group justify="space-between" gap="xs">
        <Text size="sm" flex="1 1 16rem">
          {children(colleague.name)}
        </Text>
        <Button size="xs" onClick={() => demo.switchTo(colleague, view)}>
          Switch to {colleague.name}
        </Button>
      </Group>
    </Paper>
  );
}
