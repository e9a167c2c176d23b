import { Skeleton, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { useI18n } from '../i18n/i18n.tsx';

export function Loading(): ReactNode {
  const { t } = useI18n();
  return (
    <Stack p="md" gap="md" role="progressbar" aria-label={t('Loading')}>
      <Skeleton h={18} w="60%" />
      <Skeleton h={12} />
      <Skeleton h={12} w="80%" />
    </Stack>
  );
}
