import { Component, type ReactNode } from 'react';

/** Keeps a host's widget apart from ours of the same name, which may have to stand in for it. */
export function hostName(widget: string): string {
  return `host:${widget}`;
}

/** Keeps a host's widget that throws from taking the form with it. */
export class WidgetBoundary extends Component<
  { onFailure(): void; children: ReactNode },
  { failed: boolean }
> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override componentDidCatch(): void {
    this.props.onFailure();
  }

  override render(): ReactNode {
    return this.state.failed ? null : this.props.children;
  }
}
