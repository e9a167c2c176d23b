import type { ReactNode } from 'react';
import type { Task } from '../../client/tasks.ts';
import { onDemand } from '../common/on-demand.tsx';

export interface TaskFormProps {
  task: Task;
  /** The task's edition when the person first saw it. */
  firstEdition: number;
  /** The person has typed something, or tried to answer. */
  onBegun(): void;
  /** Gets the words on the decision's button, if the form has one. */
  onAnswered?(decision?: string): void;
}

const AnswerForm = onDemand(async () => (await import('./answer-form.tsx')).AnswerForm);

/** A task's form, with its draft and its decisions. Its script loads when it is first shown. */
export function TaskForm(props: TaskFormProps): ReactNode {
  return <AnswerForm key={props.task.taskId} {...props} />;
}
