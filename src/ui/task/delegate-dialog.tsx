import type { ReactNode } from 'react';

export function DelegateDialog(_props: { taskId: string; onClose(): void }): ReactNode {
  return null;
}
