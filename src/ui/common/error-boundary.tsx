import { Button } from '@mantine/core';
import { Component, type ReactNode } from 'react';
import { useI18n } from '../i18n/i18n.tsx';
import { EmptyState } from './empty-state.tsx';

/** Keeps a part that cannot be drawn, or whose script did not load, from blanking the page. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override render(): ReactNode {
    return this.state.failed ? <Broken /> : this.props.children;
  }
}

function Broken(): ReactNode {
  const { t } = useI18n();
  return (
    <EmptyState
      title={t('This could not be shown')}
      action={
        <Button variant="default" onClick={() => location.reload()}>
          {t('Reload')}
        </Button>
      }
    >
      {t('Reload the page to try again.')}
    </EmptyState>
  );
}
