import { Group, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';

interface ProblemRowProps {
  title: ReactNode;
  /** A control before the heading. */
  lead?: ReactNode;
  /** The level of its heading. */
  order?: 2 | 3;
  facts: ReactNode;
  cause: string;
  /** The buttons that put it right. */
  actions: ReactNode;
  /** More about the cause. */
  children?: ReactNode;
}

/** Something that is stuck, why, and what can be done about it. */
export function ProblemRow({
  title,
  lead,
  order = 3,
  facts,
  cause,
  actions,
  children,
}: ProblemRowProps): ReactNode {
  return (
    <Stack component="li" gap={6} py="sm" style={{ borderTop: '1px solid var(--bf-border)' }}>
      <div>
        <Group gap="xs" wrap="nowrap">
          {lead}
          <Title order={order} size="h6" miw={0} style={{ overflowWrap: 'anywhere' }}>
            {title}
          </Title>
        </Group>
        <Group gap="0 12px" fz="sm" c="dimmed" mih={24}>
          {facts}
        </Group>
      </div>
      <Text size="sm">{cause}</Text>
      {children}
      <Group gap="xs" mt={2}>
        {actions}
      </Group>
    </Stack>
  );
}

/** An error in the words of the program that met it. */
export const ErrorText = Text.withProps({
  size: 'xs',
  px: 10,
  py: 6,
  bg: 'var(--bf-surface)',
  style: { borderInlineStart: '3px solid var(--bf-warning)', overflowWrap: 'anywhere' },
});
