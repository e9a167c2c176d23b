import type { ReactNode } from 'react';
import type { Task } from '../../client/tasks.ts';

export function TaskForm(_props: { task: Task; onAnswered?(): void }): ReactNode {
  return null;
}
