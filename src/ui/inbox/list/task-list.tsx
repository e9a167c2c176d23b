import { Button, Text } from '@mantine/core';
import { useMediaQuery } from '@mantine/hooks';
import { ChevronDown, ChevronRight, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Priority, TaskSummary } from '../../../client/resources/tasks.ts';
import { EmptyState } from '../../common/feedback/states.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useLinks } from '../../navigation/links.tsx';
import { useAwaitingReply } from '../../requests/awaiting-reply.ts';
import { type Localizer, useLocalizer } from '../../session/session.ts';
import { priorityNames } from '../../task/labels.ts';
import { BulkBar, type BulkProps, SelectBox } from '../actions/bulk-bar.tsx';
import { QuickActions } from '../actions/quick-actions.tsx';
import { isSelectable } from '../actions/use-selection.ts';
import type { QueryProps } from '../filters/filter-fields.tsx';
import classes from '../inbox.module.css';
import { inboxHref, isFiltered, maxPages, noFilters } from '../inbox-route.ts';
import { type DueSpan, dueNames, facetValueName } from '../labels.ts';
import { views } from '../views.ts';
import { groupKeyOf, type TaskGroup } from './groups.ts';
import { TaskRow } from './task-row.tsx';
import type { ListSection } from './use-listing.ts';

interface TaskListProps extends QueryProps, BulkProps {
  sections: ListSection[];
  openTaskId: string | undefined;
}

export function TaskList(props: TaskListProps): ReactNode {
  const { sections, openTaskId, selection, actions, query, onChange } = props;
  const { t } = useI18n();
  const isTouch = useMediaQuery('(pointer: coarse)', false, { getInitialValueInEffect: false });
  const boxOf = (task: TaskSummary): ReactNode =>
    isSelectable(task) ? (
      <SelectBox
        label={t('Select {title}', { title: task.title })}
        checked={selection.has(task.taskId)}
        onToggle={(withShift) => selection.toggle(task.taskId, withShift)}
      />
    ) : (
      <span className={classes.select} />
    );
  return (
    <>
      <BulkBar selection={selection} actions={actions} />
      {sections.length === 0 && <NoTasks query={query} onChange={onChange} />}
      {sections.map((section) => (
        <TaskSection key={groupKeyOf(section)} section={section} query={query} onChange={onChange}>
          {(task) => (
            <TaskRow
              key={task.taskId}
              task={task}
              href={inboxHref(query, task.taskId)}
              current={task.taskId === openTaskId}
              before={selection.candidates.length > 0 && boxOf(task)}
              after={<QuickActions task={task} asMenu={isTouch} onAction={actions.onOne} />}
            />
          )}
        </TaskSection>
      ))}
    </>
  );
}

function NoTasks({ query, onChange }: QueryProps): ReactNode {
  const { t } = useI18n();
  const { openRequest } = useLinks();
  const [sentBack] = useAwaitingReply().data?.items ?? [];
  const { icon, hint } = views[query.view];
  if (!isFiltered(query)) {
    if (sentBack && query.view === 'actionable')
      return (
        <EmptyState
          icon={icon}
          title={t('No tasks here')}
          action={
            <Button variant="default" onClick={() => openRequest({ runId: sentBack.runId })}>
              {t('Open the request')}
            </Button>
          }
        >
          {t('One of your requests waits for your reply.')}
        </EmptyState>
      );
    const title = query.view === 'actionable' ? t('You are all caught up') : t('No tasks here');
    return (
      <EmptyState icon={icon} title={title}>
        {hint(t)}
      </EmptyState>
    );
  }
  return (
    <EmptyState
      icon={SearchX}
      title={t('No tasks match')}
      action={
        <Button variant="default" onClick={() => onChange(noFilters)}>
          {t('Clear the search and filters')}
        </Button>
      }
    >
      {t('Try other words, or fewer filters.')}
    </EmptyState>
  );
}

interface TaskSectionProps extends QueryProps {
  section: ListSection;
  /** Returns an `li`. */
  children(task: TaskSummary): ReactNode;
}

/** A group under its heading, or the whole list without one. */
function TaskSection({ section, query, onChange, children }: TaskSectionProps): ReactNode {
  const localizer = useLocalizer();
  const { t, format } = localizer;
  const { by, count, tasks, hasMore } = section;
  const key = groupKeyOf(section);
  // The address is ahead of the section while rows are loading.
  const pages = query.pages[key] ?? section.pages;
  const setPages = (wanted: number): void => onChange({ pages: { ...query.pages, [key]: wanted } });
  const Chevron = pages > 0 ? ChevronDown : ChevronRight;
  return (
    <div>
      {by && (
        <h2 className={classes.group}>
          <button type="button" aria-expanded={pages > 0} onClick={() => setPages(pages > 0 ? 0 : 1)}>
            <Chevron size={14} />
            {headingOf(localizer, by)} <span>{format.number(count)}</span>
          </button>
        </h2>
      )}
      {pages > 0 && <ul className={classes.rows}>{tasks.map(children)}</ul>}
      {pages > 0 && hasMore && section.pages < maxPages && (
        <Button variant="subtle" fullWidth radius={0} onClick={() => setPages(section.pages + 1)}>
          {pages > section.pages ? t('Loading…') : t('Show more')}
        </Button>
      )}
      {pages > 0 && hasMore && section.pages >= maxPages && (
        <Text size="sm" c="dimmed" ta="center" p="md">
          {t('These are the first {count}. Search or filter to find the others.', { count: tasks.length })}
        </Text>
      )}
    </div>
  );
}

function headingOf({ t, nameOf }: Localizer, by: NonNullable<TaskGroup['by']>): string {
  if (by.field === 'priority') return priorityNames(t)[by.key as Priority];
  if (by.field === 'due') return dueNames(t)[by.key as DueSpan];
  const name = facetValueName({ t, nameOf }, by.field, by);
  return by.field === 'role' ? t('{name}: {value}', { name: t('Role'), value: name }) : name;
}
