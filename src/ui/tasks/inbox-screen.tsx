import { Button, SegmentedControl } from '@mantine/core';
import type { ReactNode } from 'react';
import { EmptyState } from '../common/empty-state.tsx';
import { ListDetail } from '../navigation/list-detail.tsx';
import { ListRow } from '../navigation/list-row.tsx';
import { PagedList } from '../navigation/paged-list.tsx';
import { hrefOf, navigate, newRequest, type Route } from '../navigation/route.ts';
import { useSession } from '../session/session.ts';
import { useTasks } from './queries.ts';
import { TaskDetail } from './task-detail.tsx';
import { PriorityBadge, TaskHolder, TaskTime } from './task-facts.tsx';

const views = [
  { value: 'inbox', label: 'Open' },
  { value: 'done', label: 'Done' },
];

export function InboxScreen(route: Route): ReactNode {
  const showsDone = route.view === 'done';
  const tasks = useTasks(showsDone ? 'done' : 'open');
  return (
    <ListDetail
      title="Inbox"
      route={route}
      controls={
        <SegmentedControl
          size="xs"
          aria-label="Tasks to show"
          data={views}
          value={route.view}
          onChange={(view) => navigate({ view: view === 'done' ? 'done' : 'inbox' })}
        />
      }
      list={
        <PagedList
          query={tasks}
          empty={
            showsDone ? (
              <EmptyState title="Nothing done yet">Finished tasks are kept here.</EmptyState>
            ) : (
              <NoOpenTasks />
            )
          }
        >
          {(task) => (
            <ListRow
              key={task.taskId}
              id={task.taskId}
              route={route}
              title={task.title}
              badge={<PriorityBadge priority={task.priority} />}
            >
              <TaskHolder task={task} />
              <TaskTime task={task} />
            </ListRow>
          )}
        </PagedList>
      }
    >
      {route.selected ? (
        <TaskDetail taskId={route.selected} />
      ) : (
        <EmptyState title="No task is selected">A task that you choose from the list opens here.</EmptyState>
      )}
    </ListDetail>
  );
}

function NoOpenTasks(): ReactNode {
  const { may } = useSession();
  return (
    <EmptyState
      title="You are all caught up"
      action={
        may('runs:start') && (
          <Button component="a" href={hrefOf(newRequest)}>
            Start a request
          </Button>
        )
      }
    >
      New tasks appear here as they arrive.
    </EmptyState>
  );
}
