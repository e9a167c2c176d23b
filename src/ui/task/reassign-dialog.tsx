import type { ReactNode } from 'react';
import type { BulkResult } from '../../client/tasks.ts';

export function ReassignDialog(_props: {
  taskIds: readonly string[];
  onClose(): void;
  onDone?(results: BulkResult[]): void;
}): ReactNode {
  return null;
}
