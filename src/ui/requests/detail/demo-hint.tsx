import { Button, Group } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { createClient } from '../../../client/client.ts';
import type { RequestSummary } from '../../../client/resources/requests.ts';
import type { Run } from '../../../client/resources/runs.ts';
import type { DemoUser } from '../../../http/inbox-page.ts';
import { Notice } from '../../common/feedback/notice.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useLinks } from '../../navigation/links.tsx';
import { type Demo, demoKeyOf } from '../../shell/demo-sign-in.tsx';

interface DemoHintProps extends Pick<RequestSummary, 'current'> {
  demo: Demo;
  run: Run;
}

/** Points a newcomer to the colleague whose turn it is. */
export function DemoHint({ demo, run, current }: DemoHintProps): ReactNode {
  const { t } = useI18n();
  const { openTask } = useLinks();
  const { data: turn } = useQuery({
    queryKey: ['runs', 'demo-turn', run.runId, current],
    queryFn: () => findTurn(demo, run, new Set(current.map(({ taskId }) => taskId))),
  });
  // After a send-back it is the requester's own turn.
  if (!turn || current.some(({ needsReply }) => needsReply)) return null;
  const { name } = turn.user;
  const takeTurn = (): void => {
    demo.switchTo(turn.user);
    openTask(turn.task.taskId);
  };
  return (
    <Notice tone="accent">
      <Group justify="space-between" gap="xs">
        {t('In this demo you can answer it as {name}.', { name })}
        <Button size="xs" onClick={takeTurn}>
          {t('Switch to {name}', { name })}
        </Button>
      </Group>
    </Notice>
  );
}

/** Searches the colleagues' inboxes for the request's open tasks, which the demo allows. */
async function findTurn(
  { users, current }: Demo,
  run: Run,
  known: Set<string>,
): Promise<{ user: DemoUser; task: { taskId: string } } | null> {
  const colleagues = users.filter(
    (user) => user.tenant === current.tenant && user !== current && user.rights?.includes('tasks:work'),
  );
  const inboxes = await Promise.all(
    colleagues.map(async (user) => {
      const { tasks } = createClient({ baseUrl: '.', headers: { 'x-demo-user': demoKeyOf(user) } });
      const { items } = await tasks.list({ workflow: run.workflow, order: 'newest' });
      return items.map((task) => ({ user, task }));
    }),
  );
  return inboxes.flat().find(({ task }) => known.has(task.taskId)) ?? null;
}
