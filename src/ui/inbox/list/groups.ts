import type { Priority, TaskConditions, TasksClient } from '../../../client/resources/tasks.ts';
import { priorities, taskStatuses } from '../../../tasks/task.ts';
import type { DueFilter, Facet, Grouping, ListQuery } from '../inbox-route.ts';
import type { DueSpan } from '../labels.ts';
import { openStatuses, views } from '../views.ts';

export interface TaskGroup {
  /** What the group's tasks have in common. Missing for an ungrouped list. */
  by?: { field: Facet | 'priority' | 'due'; key: string; label?: string };
  /** The number of tasks on all pages. */
  count: number;
  conditions: Conditions;
}

export interface Groups {
  total: number;
  groups: TaskGroup[];
}

type Counter = Pick<TasksClient, 'count'>;

export function groupKeyOf({ by }: TaskGroup): string {
  return by ? `${by.field}.${by.key}` : '';
}

/** The groups that have tasks, in the order in which they are shown. */
export async function countGroups(
  tasks: Counter,
  query: ListQuery,
  grouping: Grouping,
  now: number,
): Promise<Groups> {
  const conditions = conditionsOf(query, now);
  if (grouping === 'due') return byDueDate(tasks, conditions, now);
  if (grouping === 'assignment') return byAssignment(tasks, query, conditions);
  return byField(tasks, conditions, grouping);
}

async function byField(tasks: Counter, conditions: Conditions, field: Facet | 'priority'): Promise<Groups> {
  const { total, groups } = await tasks.count({ ...conditions, groupBy: field });
  // Sorted by size, groups would change places as people work.
  const rankOf = ({ key, label }: (typeof groups)[number]): string =>
    field === 'priority' ? String(priorities.indexOf(key as Priority)) : (label ?? key);
  return {
    total,
    groups: groups
      // A task may have several assignees and roles. If a filter names one, show only that group.
      .filter(({ key }) => [conditions[field] ?? key].flat().includes(key))
      .sort((a, b) => rankOf(a).localeCompare(rankOf(b)))
      .map(({ key, label, count }) => ({
        by: { field, key, label },
        count,
        conditions: { ...conditions, [field]: key },
      })),
  };
}

/** A claimed task is under its holder. Any other is under each of its people and roles. */
async function byAssignment(tasks: Counter, query: ListQuery, conditions: Conditions): Promise<Groups> {
  const defaults = views[query.view].includesClosed ? taskStatuses : openStatuses;
  const status = (query.status.length > 0 ? query.status : defaults).filter((each) => each !== 'claimed');
  const [people, roles] = await Promise.all([
    byField(tasks, conditions, 'assignee'),
    status.length > 0 && !query.assignee ? byField(tasks, { ...conditions, status }, 'role') : undefined,
  ]);
  return { total: people.total, groups: [...people.groups, ...(roles?.groups ?? [])] };
}

async function byDueDate(tasks: Counter, conditions: Conditions, now: number): Promise<Groups> {
  const { overdue, today, week, later } = dueConditions(now);
  const spans: [DueSpan, Conditions][] = [
    ['overdue', overdue],
    ['earlier', { dueBefore: midnight(now) }],
    ['today', today],
    ['week', { ...week, dueAfter: today.dueBefore }],
    ['later', later],
  ];
  const counting = spans
    .slice(0, conditions.overdue ? 1 : undefined)
    .map(async ([key, span]): Promise<TaskGroup> => {
      const both = {
        ...conditions,
        overdue: span.overdue ?? false,
        dueAfter: [conditions.dueAfter, span.dueAfter].filter(Boolean).sort().at(-1),
        dueBefore: [conditions.dueBefore, span.dueBefore].filter(Boolean).sort().at(0),
      };
      return { by: { field: 'due', key }, count: (await tasks.count(both)).total, conditions: both };
    });
  const [{ total }, dated] = await Promise.all([tasks.count(conditions), Promise.all(counting)]);
  const undated: TaskGroup = {
    by: { field: 'due', key: 'none' },
    count: dated.reduce((left, { count }) => left - count, total),
    conditions: { ...conditions, hasDueDate: false },
  };
  return { total, groups: [...dated, undated].filter(({ count }) => count > 0) };
}

export interface Conditions extends TaskConditions {
  dueAfter?: string;
  dueBefore?: string;
}

/** The start of the day `daysAhead` days after `now`, in the browser's time zone. */
export function midnight(now: number, daysAhead = 0): string {
  return new Date(new Date(now).setHours(24 * daysAhead, 0, 0, 0)).toISOString();
}

function dueConditions(now: number): Record<DueFilter, Conditions> {
  return {
    overdue: { overdue: true },
    today: { dueAfter: midnight(now), dueBefore: midnight(now, 1) },
    week: { dueAfter: midnight(now), dueBefore: midnight(now, 8) },
    later: { dueAfter: midnight(now, 8) },
  };
}

/** Converts the query's filters to the API's conditions. */
export function conditionsOf(query: ListQuery, now: number): Conditions {
  const { view, search, status, priority, due, taskType, workflow, assignee, role, requester } = query;
  return {
    view,
    search: search.trim() || undefined,
    status: status.length > 0 ? status : undefined,
    priority: priority.length > 0 ? priority : undefined,
    taskType,
    workflow,
    assignee,
    role,
    requester,
    ...(due && dueConditions(now)[due]),
  };
}
