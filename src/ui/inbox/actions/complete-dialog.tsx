import { Stack } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { TaskSummary } from '../../../client/resources/tasks.ts';
import { LazyAnswerForm } from '../../answer/lazy-answer-form.ts';
import { Dialog } from '../../common/dialogs/dialog.tsx';
import { Loaded, lastKnown } from '../../common/feedback/states.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { Values } from '../../common/values/values.tsx';
import { Answers } from '../../task/answers.tsx';
import { lostAccessOf, useHistory, useTask } from '../../task/queries.ts';
import { Background } from '../../task/request/background.tsx';
import { StatusNotice } from '../../task/status-notice.tsx';
import { RowFacts } from '../list/task-row.tsx';

interface Props {
  task: TaskSummary;
  onAnswered(taskId: string, decision?: string): void;
  onClose(): void;
}

/** Answers one task without leaving the list. */
export function CompleteDialog({ task: listed, onAnswered, onClose }: Props): ReactNode {
  const query = useTask(listed.taskId);
  const history = useHistory(listed.taskId);
  const lostAccess = lostAccessOf(query.error);
  const [hasBegun, setHasBegun] = useState(false);
  return (
    <Dialog title={(query.data ?? listed).title} size="lg" onClose={onClose}>
      <Loaded query={lastKnown(query)}>
        {(read) => {
          const task = lostAccess ? { ...read, actions: [] } : read;
          return (
            <Stack gap="md">
              {!lostAccess && (
                <Muted>
                  <RowFacts task={task} />
                </Muted>
              )}
              {task.description && <Values value={task.description} />}
              <StatusNotice task={task} history={history.data} lostAccess={lostAccess} hasBegun={hasBegun} />
              {!lostAccess && <Background task={task} />}
              {task.votes.length > 0 && !lostAccess && <Answers task={task} />}
              {(hasBegun || !task.barred) && (
                <LazyAnswerForm
                  key={task.taskId}
                  task={task}
                  firstSeen={listed}
                  onBegun={() => setHasBegun(true)}
                  onAnswered={(decision) => {
                    onAnswered(task.taskId, decision);
                    onClose();
                  }}
                />
              )}
            </Stack>
          );
        }}
      </Loaded>
    </Dialog>
  );
}
