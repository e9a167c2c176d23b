import { Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { hasCode } from '../../client/api-error.ts';
import type { TaskSummary } from '../../client/tasks.ts';
import { Dialog } from '../common/dialog.tsx';
import { Loaded } from '../common/loaded.tsx';
import { onDemand } from '../common/on-demand.tsx';
import { Values } from '../common/values.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useSession } from '../session/session.ts';
import { useNames } from '../session/use-names.ts';
import { lastKnown, useHistory, useTask } from '../task/queries.ts';
import { StandingNotice } from '../task/standing-notice.tsx';
import { TaskContext } from '../task/task-context.tsx';
import { rowFacts } from './row-facts.ts';
import { useAnswerToast } from './use-answer-toast.ts';

const TaskForm = onDemand(async () => (await import('../answer/task-form.tsx')).TaskForm);

/** Answers one task without leaving the list. */
export function CompleteDialog({ task: listed, onClose }: { task: TaskSummary; onClose(): void }): ReactNode {
  const { t, format } = useI18n();
  const self = useSession().me.userId;
  const nameOf = useNames();
  const confirmAnswer = useAnswerToast();
  const query = useTask(listed.taskId);
  const history = useHistory(listed.taskId);
  const isGone = hasCode(query.error, 'task_not_found');
  return (
    <Dialog title={(query.data ?? listed).title} size="lg" onClose={onClose}>
      <Loaded query={lastKnown(query)}>
        {(read) => {
          const task = isGone ? { ...read, actions: [] } : read;
          const hasVoted = task.votes.some(({ actor }) => actor.userId === self);
          return (
            <Stack gap="md">
              <Text size="sm" c="dimmed">
                {rowFacts(task, { t, format, nameOf, self }).join(' · ')}
              </Text>
              {task.description && <Values value={task.description} />}
              <StandingNotice
                task={task}
                history={history.data}
                isGone={isGone}
                isInterrupted={!hasVoted && (isGone || !read.actions.includes('complete'))}
              />
              <TaskContext task={task} />
              <TaskForm
                task={task}
                onAnswered={() => {
                  confirmAnswer(task.taskId);
                  onClose();
                }}
              />
            </Stack>
          );
        }}
      </Loaded>
    </Dialog>
  );
}
