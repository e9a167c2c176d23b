import { Text } from '@mantine/core';
import { MousePointerClick } from 'lucide-react';
import { type ReactNode, useCallback, useEffect, useState } from 'react';
import { LazyAnswerForm } from '../answer/lazy-answer-form.ts';
import { lazyComponent } from '../common/feedback/error-boundary.tsx';
import { EmptyState, Loaded, NotFound } from '../common/feedback/states.tsx';
import { ListDetail } from '../common/layout/page.tsx';
import { useRowGuard } from '../common/layout/use-row-guard.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { navigate, readRoute, useRoute } from '../navigation/route.ts';
import { useKeyboard } from '../navigation/shortcuts.tsx';
import { useSession } from '../session/session.ts';
import { formatTaskCount } from '../task/labels.ts';
import { useListActions } from './actions/use-list-actions.tsx';
import { useSelection } from './actions/use-selection.ts';
import { ListControls } from './filters/list-controls.tsx';
import classes from './inbox.module.css';
import { inboxHref, type ListQuery, readInboxRoute } from './inbox-route.ts';
import { useListShortcuts, useRowCursor } from './list/keyboard.ts';
import { TaskList } from './list/task-list.tsx';
import { listKeyOf, useListing } from './list/use-listing.ts';
import { views, viewsFor } from './views.ts';

export function InboxScreen(): ReactNode {
  const { t } = useI18n();
  const available = viewsFor(useSession());
  const { query, taskId } = readInboxRoute(useRoute(), available);
  const listing = useListing(query);
  const rows = listing.data?.sections.flatMap(({ tasks }) => tasks) ?? [];
  const listed = new Map(rows.map((task) => [task.taskId, task]));
  const selection = useSelection([...listed.values()]);
  const actions = useListActions(selection, query.view);

  const cursor = useRowCursor(taskId);
  // The previous search's rows stay visible until the new ones arrive, but are inert.
  const [search, setSearch] = useState<'typing' | 'leaving'>();
  const isStale = search === 'typing' || (!!listing.data && listing.data.key !== listKeyOf(query));
  const rowGuard = useRowGuard(cursor.list, listing.data?.key);
  const onTyping = useCallback(
    (isTyping: boolean) => setSearch((now) => (isTyping ? 'typing' : now === 'typing' ? undefined : now)),
    [],
  );
  useEffect(() => {
    if (search !== 'leaving' || isStale || listing.isPending) return;
    setSearch(undefined);
    if (document.activeElement?.matches('[type=search]')) cursor.focusFirst();
  });
  useListShortcuts({
    isStale,
    cursor,
    selection,
    isOpen: taskId !== undefined,
    show: (wanted) => navigate(inboxHref(query, wanted), { replace: !!taskId && !!wanted }),
    claim(wanted) {
      const task = listed.get(wanted);
      if (task?.actions.includes('claim')) actions.onOne('claim', task);
    },
  });

  function onChange(changes: Partial<ListQuery>): void {
    navigate(inboxHref({ ...query, pages: {}, ...changes }, taskId), { replace: true });
  }

  /** Goes back to the list. Opening the next task would put its Approve button where this one's was. */
  function onAnswered(decision?: string): void {
    const now = readInboxRoute(readRoute(location.hash), available);
    actions.confirmAnswer(taskId as string, decision);
    if (now.taskId === taskId) navigate(inboxHref(now.query));
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only hears where the focus goes
    <div className={classes.screen} onFocus={cursor.onFocus}>
      <ListDetail
        title={views[query.view].label(t)}
        aside={
          <Text size="xs" c="dimmed" aria-live="polite">
            {listing.data && formatTaskCount(t, listing.data)}
          </Text>
        }
        controls={
          <>
            <ListControls
              query={query}
              onChange={onChange}
              onTyping={onTyping}
              onLeave={() => setSearch('leaving')}
            />
            {actions.report}
          </>
        }
        list={
          <div
            ref={cursor.list}
            tabIndex={-1}
            className={classes.list}
            aria-busy={listing.isPlaceholderData}
            inert={isStale}
            {...rowGuard}
          >
            <Loaded query={listing}>
              {({ sections }) => (
                <TaskList
                  sections={sections}
                  openTaskId={taskId}
                  selection={selection}
                  actions={actions}
                  query={query}
                  onChange={onChange}
                />
              )}
            </Loaded>
          </div>
        }
        selected={taskId}
        backHref={inboxHref(query)}
      >
        <OpenTask taskId={taskId} hasRows={rows.length > 0} onAnswered={onAnswered} />
      </ListDetail>
      {actions.dialog}
    </div>
  );
}

const TaskDetail = lazyComponent(async () => (await import('../task/task-detail.tsx')).TaskDetail);

export function preloadOpenTask(): void {
  TaskDetail.preload();
  LazyAnswerForm.preload();
}

const taskIdPattern = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

interface OpenTaskProps {
  taskId: string | undefined;
  /** Whether the list has rows, in which case an open task's scripts are preloaded. */
  hasRows: boolean;
  onAnswered(decision?: string): void;
}

/** The pane beside the list. */
function OpenTask({ taskId, hasRows, onAnswered }: OpenTaskProps): ReactNode {
  const { t } = useI18n();
  const hasShortcuts = useKeyboard()?.enabled;
  useEffect(() => {
    if (hasRows) preloadOpenTask();
  }, [hasRows]);

  if (taskId === undefined) {
    return (
      hasRows && (
        <EmptyState icon={MousePointerClick} title={t('Choose a task')}>
          {hasShortcuts && t('Move with J and K, open with Enter, and press ? for all shortcuts.')}
        </EmptyState>
      )
    );
  }
  if (!taskIdPattern.test(taskId)) return <NotFound />;
  return (
    <div data-open-task>
      <TaskDetail taskId={taskId} onAnswered={onAnswered} />
    </div>
  );
}
