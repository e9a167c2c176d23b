import { Anchor, Group, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { Loaded } from '../common/loaded.tsx';
import { Panel } from '../common/panel.tsx';
import { isBlank, Values } from '../common/values.tsx';
import { hrefOf } from '../navigation/route.ts';
import { useTask } from './queries.ts';
import { TaskAnswer } from './task-answer.tsx';
import { TaskClaim } from './task-claim.tsx';
import { PriorityBadge, TaskHolder, TaskRequester, TaskTime } from './task-facts.tsx';
import { TaskHistory } from './task-history.tsx';
import { TaskNotice } from './task-notice.tsx';

export function TaskDetail({ taskId }: { taskId: string }): ReactNode {
  return (
    <Loaded query={useTask(taskId)}>
      {(task) => (
        <Stack>
          <Stack gap="xs">
            <Title order={2} size="h3">
              {task.title}
            </Title>
            <Group gap="0.5rem 1rem" fz="sm" c="dimmed">
              <PriorityBadge priority={task.priority} />
              <TaskRequester task={task} />
              <TaskHolder task={task} />
              <TaskTime task={task} />
              {task.runId && (
                <Anchor inherit href={hrefOf({ view: 'runs', selected: task.runId })}>
                  Open its run
                </Anchor>
              )}
              <TaskClaim task={task} />
            </Group>
          </Stack>
          {task.description && <Text style={{ whiteSpace: 'pre-wrap' }}>{task.description}</Text>}
          {!isBlank(task.contextData) && (
            <Panel title="About this task">
              <Values value={task.contextData} />
            </Panel>
          )}
          <TaskNotice task={task} />
          <TaskAnswer task={task} />
          <TaskHistory taskId={taskId} />
        </Stack>
      )}
    </Loaded>
  );
}
