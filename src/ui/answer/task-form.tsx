import type { ReactNode } from 'react';
import { onDemand } from '../common/on-demand.tsx';
import type { TaskFormProps } from './answer-form.tsx';

const AnswerForm = onDemand(async () => (await import('./answer-form.tsx')).AnswerForm);

/** A task's form, with its draft and its decisions. Its script loads when it is first shown. */
export function TaskForm(props: TaskFormProps): ReactNode {
  return <AnswerForm key={props.task.taskId} {...props} />;
}
