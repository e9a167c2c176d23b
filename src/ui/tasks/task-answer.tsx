import { type ReactNode, useState } from 'react';
import type { Task } from '../../client/types.ts';
import { Panel } from '../common/panel.tsx';
import { Values } from '../common/values.tsx';
import { LazyForm } from '../forms/lazy-form.tsx';
import { useCompleteTask } from './queries.ts';
import { isOpen } from './task-facts.tsx';

/** The form while the task is open, and what was submitted once it is completed. */
export function TaskAnswer({ task }: { task: Task }): ReactNode {
  const complete = useCompleteTask(task.taskId);
  const mayComplete = task.actions.includes('complete');
  // A form that was shown stays when a colleague claims the task, so that their releasing it loses nothing.
  const [formShown, setFormShown] = useState(mayComplete);
  if (mayComplete && !formShown) setFormShown(true);

  if (task.status === 'completed') {
    return (
      <Panel title="Answer">
        <Values value={task.responseData} schema={task.form.jsonSchema} />
      </Panel>
    );
  }
  if (!isOpen(task) || !formShown) return null;
  return (
    <Panel title="Your answer">
      <LazyForm
        form={task.form}
        submitLabel="Submit"
        disabled={!mayComplete}
        onSubmit={complete.mutateAsync}
      />
    </Panel>
  );
}
