import { Skeleton, Stack } from '@mantine/core';
import type { ReactNode } from 'react';

export function Loading(): ReactNode {
  return (
    <Stack p="sm" gap="sm" role="progressbar" aria-label="Loading">
      <Skeleton h={18} w="60%" />
      <Skeleton h={12} />
      <Skeleton h={12} w="80%" />
    </Stack>
  );
}
