import { Stack, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { TaskSummary } from '../../client/tasks.ts';
import { Dialog } from '../common/dialog.tsx';
import { Loaded } from '../common/loaded.tsx';
import { onDemand } from '../common/on-demand.tsx';
import { isBlank, Values } from '../common/values.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useSession } from '../session/session.ts';
import { useNames } from '../session/use-names.ts';
import { rowFacts } from './row-facts.ts';

const TaskForm = onDemand(async () => (await import('../answer/task-form.tsx')).TaskForm);

/** Answers one task without leaving the list. */
export function CompleteDialog({ task: listed, onClose }: { task: TaskSummary; onClose(): void }): ReactNode {
  const { t, format } = useI18n();
  const { client, me } = useSession();
  const nameOf = useNames();
  const { locale, timeZone } = format;
  const query = useQuery({
    queryKey: ['task', listed.taskId],
    queryFn: () => client.tasks.get(listed.taskId, { locale, timeZone }),
  });
  return (
    <Dialog title={(query.data ?? listed).title} size="lg" onClose={onClose}>
      <Loaded query={query}>
        {(task) => (
          <Stack gap="md">
            <Text size="sm" c="dimmed">
              {rowFacts(task, { t, format, nameOf, self: me.userId }).join(' · ')}
            </Text>
            {task.description && <Values value={task.description} />}
            {!isBlank(task.contextData) && <Values value={task.contextData} />}
            <TaskForm task={task} onAnswered={onClose} />
          </Stack>
        )}
      </Loaded>
    </Dialog>
  );
}
