import { Box } from '@mantine/core';
import type { ReactNode } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import { ConnectionNotice } from '../../live/live-updates.tsx';
import { AttentionList } from './attention-list.tsx';

/** The list in a host's page, which gives it its heading. */
export function EmbeddedAttention(): ReactNode {
  const { t } = useI18n();
  return (
    <Box component="section" aria-label={t('Needs attention')} px="md" py={4} bg="var(--bf-background)">
      <ConnectionNotice />
      <AttentionList />
    </Box>
  );
}
