import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { useLiveUpdates } from './use-live-updates.ts';

const notices = {
  reconnecting: 'Reconnecting… This page will catch up when the server is back.',
  'signed-out': 'You have been signed out. Sign in again in another tab to carry on here.',
};

export function ConnectionNotice(): ReactNode {
  const connection = useLiveUpdates();
  return (
    <div role="status">
      {connection !== 'live' && (
        <Text size="sm" ta="center" px="md" py={6} bg="var(--mantine-color-yellow-light)">
          {notices[connection]}
        </Text>
      )}
    </div>
  );
}
