import type { ReactNode } from 'react';
import { Page } from '../../common/layout/page.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { AttentionList } from './attention-list.tsx';

export function AttentionScreen(): ReactNode {
  const { t } = useI18n();
  return (
    <Page title={t('Needs attention')} maxWidth={860}>
      <AttentionList />
    </Page>
  );
}
