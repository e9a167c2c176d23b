import { Alert } from '@mantine/core';
import type { ReactNode } from 'react';

/** Why a write did not go through. */
export function Failure({ error }: { error: Error | null }): ReactNode {
  return error && <Alert color="red">{error.message}</Alert>;
}
