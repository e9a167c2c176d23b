import { Button } from '@mantine/core';
import { Component, type ReactNode } from 'react';
import { EmptyState } from './empty-state.tsx';

/** Keeps a part that cannot be drawn, or whose script did not load, from blanking the page. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override render(): ReactNode {
    if (!this.state.failed) return this.props.children;
    return (
      <EmptyState
        title="This could not be shown"
        action={
          <Button variant="default" onClick={() => location.reload()}>
            Reload
          </Button>
        }
      >
        Reload the page to try again.
      </EmptyState>
    );
  }
}
