import { Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import { useConnection } from './live-updates.tsx';

export function ConnectionNotice(): ReactNode {
  const { t } = useI18n();
  const connection = useConnection();
  const notices = {
    reconnecting: t('Reconnecting… This page will catch up when the server is back.'),
    'signed-out': t('You have been signed out. Sign in again in another tab to carry on here.'),
  };
  return (
    <div role="status">
      {connection !== 'live' && (
        <Text
          size="sm"
          ta="center"
          px="md"
          py={6}
          bg="color-mix(in srgb, var(--bf-warning) 16%, var(--bf-background))"
        >
          {notices[connection]}
        </Text>
      )}
    </div>
  );
}
