import type { ReactNode } from 'react';

export function TaskDetail(_props: { taskId: string; onAnswered?(): void }): ReactNode {
  return null;
}
