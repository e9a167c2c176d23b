import { Tabs } from '@mantine/core';
import { useDebouncedValue, useInputState } from '@mantine/hooks';
import { CircleCheckBig, SearchX } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { TaskFilter } from '../../../client/resources/tasks.ts';
import { EmptyState, Loading } from '../../common/feedback/states.tsx';
import { SearchInput, searchDelayMs } from '../../common/inputs/search-input.tsx';
import { PagedList } from '../../common/layout/paged-list.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { TaskRow } from '../../inbox/list/task-row.tsx';
import { ConnectionNotice } from '../../live/live-updates.tsx';
import { usePagedQuery } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { NotificationsButton, SettingsButton } from '../../settings/header-buttons.tsx';
import { formatCount } from '../../task/labels.ts';
import type { BadgeOptions, InboxOptions, View } from '../options.ts';
import { useTaskCount } from './count-badge.tsx';
import classes from './parts.module.css';

type OnOpen = (taskId: string, taskIds: string[]) => void;

const defaultViews: readonly [View, ...View[]] = ['actionable', 'mine', 'done'];

export function CompactInbox(props: InboxOptions & { onOpen: OnOpen }): ReactNode {
  const { view: given = defaultViews, limit = 10, filter, order, onOpen } = props;
  const { t } = useI18n();
  const views = [...new Set([given].flat())];
  const [chosen, choose] = useState<string | null>(null);
  const view = views.find((one) => one === chosen) ?? views[0] ?? defaultViews[0];
  const [typed, setTyped] = useInputState('');
  const wanted = typed.trim() || undefined;
  const [search] = useDebouncedValue(wanted, searchDelayMs);
  const isPast = view === 'done' || view === 'requested';
  const listed = { ...filter, view, search, limit, order: order ?? (isPast ? 'recent' : 'priority') };
  const viewNames: Record<View, string> = {
    actionable: t('To do'),
    mine: t('Mine'),
    available: t('Available'),
    covering: t('Covering'),
    delegated: t('Delegated'),
    requested: t('Requested by me'),
    done: t('Done'),
    all: t('All'),
  };
  return (
    <Tabs value={view} onChange={choose} className={classes.inbox} tabIndex={-1} data-focus-fallback>
      <div className={classes.top}>
        <Tabs.List className={classes.tabs} aria-label={t('Views')}>
          {views.map((one) => (
            <Tabs.Tab key={one} value={one} className={classes.tab}>
              {viewNames[one] ?? one} {one !== 'done' && <Count view={one} filter={filter} />}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        <div className={classes.tools}>
          <SearchInput
            size="xs"
            flex={1}
            aria-label={t('Search tasks')}
            placeholder={t('Search')}
            value={typed}
            onChange={setTyped}
          />
          <NotificationsButton />
          <SettingsButton />
        </div>
      </div>
      <ConnectionNotice />
      {views.map((one) => (
        <Tabs.Panel key={one} value={one}>
          {one === view && (search === wanted ? <Rows filter={listed} onOpen={onOpen} /> : <Loading />)}
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}

function Count(options: BadgeOptions): ReactNode {
  const { t } = useI18n();
  const count = useTaskCount(options);
  return !!count?.total && <span className={classes.count}>{formatCount(t, count)}</span>;
}

function Rows({ filter, onOpen }: { filter: TaskFilter; onOpen: OnOpen }): ReactNode {
  const { t } = useI18n();
  const { client } = useSession();
  const query = usePagedQuery(['tasks', 'compact', filter], (cursor) =>
    client.tasks.list({ ...filter, cursor }),
  );
  const ids = query.data?.map(({ taskId }) => taskId) ?? [];
  const empty = filter.search ? (
    <EmptyState icon={SearchX} title={t('No tasks match')}>
      {t('Try other words.')}
    </EmptyState>
  ) : (
    <EmptyState icon={CircleCheckBig} title={t('No tasks here')} />
  );
  return (
    <PagedList query={query} empty={empty}>
      {(task) => <TaskRow key={task.taskId} task={task} onOpen={() => onOpen(task.taskId, ids)} />}
    </PagedList>
  );
}
