import type { ReactNode } from 'react';
import type { Task } from '../../../client/resources/tasks.ts';
import { Loaded, lastKnown } from '../../common/feedback/states.tsx';
import { useProgress } from '../queries.ts';
import { TaskContext } from '../task-facts.tsx';
import { Amendments } from './amendments.tsx';
import { Messages } from './messages.tsx';
import { Stages } from './stages.tsx';

/** What someone should know of a request before they answer its task: its values, and how it got here. */
export function Background({ task }: { task: Task }): ReactNode {
  const query = useProgress(task.taskId);
  // Most tasks have none of this, so only those that are likely to show that it is loading or has failed.
  const isExpected = task.approvalId !== null || task.round > 1 || task.edition > 1 || !!task.sentBack;
  return (
    <>
      <TaskContext task={task} />
      {(query.data || isExpected) && (
        <Loaded query={lastKnown(query)}>
          {({ amendments, stages, messages }) => (
            <>
              <Amendments task={task} amendments={amendments} />
              <Stages task={task} stages={stages} />
              <Messages task={task} messages={messages} />
            </>
          )}
        </Loaded>
      )}
    </>
  );
}
