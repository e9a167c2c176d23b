import { Button, Group } from '@mantine/core';
import { type ReactNode, use } from 'react';
import type { TaskSummary } from '../../client/tasks.ts';
import { Notice } from '../common/notice.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { usePlaces } from '../navigation/places.tsx';
import { DemoContext, type DemoUser } from '../session/demo.ts';

/** Points a newcomer to the colleague whose turn it is. Outside the demo it shows nothing. */
export function DemoHint({ tasks }: { tasks: TaskSummary[] }): ReactNode {
  const { t } = useI18n();
  const { openTask } = usePlaces();
  const demo = use(DemoContext);
  if (!demo) return null;
  const { users, current, switchTo } = demo;
  const colleagues = users.filter(
    ({ tenant, userId, rights }) =>
      tenant === current.tenant && userId !== current.userId && rights?.includes('tasks:work'),
  );
  const turns = tasks.flatMap((task) =>
    colleagues.filter((user) => isAskedOf(task, user)).map((user) => ({ task, user })),
  );
  // Where several must vote, the first has often done so already.
  const turn = turns[(turns[0]?.task.approvals ?? 0) % turns.length];
  if (!turn) return null;
  const { name } = turn.user;
  return (
    <Notice tone="accent">
      <Group justify="space-between" gap="xs">
        {t('In this demo you can answer it as {name}.', { name })}
        <Button
          size="xs"
          onClick={() => {
            switchTo(turn.user);
            openTask(turn.task.taskId);
          }}
        >
          {t('Switch to {name}', { name })}
        </Button>
      </Group>
    </Notice>
  );
}

function isAskedOf({ claimedBy, assignment }: TaskSummary, { userId, roles = [] }: DemoUser): boolean {
  if (claimedBy) return claimedBy === userId;
  return assignment.users.includes(userId) || assignment.roles.some((role) => roles.includes(role));
}
