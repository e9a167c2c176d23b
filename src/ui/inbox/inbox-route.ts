import type { Priority, TaskOrder, TaskStatus } from '../../client/resources/tasks.ts';
import { limits } from '../../core/limits.ts';
import { priorities, taskStatuses } from '../../tasks/task.ts';
import { maxSearchLength } from '../common/inputs/search-input.tsx';
import { hrefOf, type Route } from '../navigation/route.ts';
import { defaultOrderOf, type InboxView } from './views.ts';

export const dueFilters = ['overdue', 'today', 'week', 'later'] as const;
const groupings = ['priority', 'taskType', 'workflow', 'assignment', 'due'] as const;
const orders: readonly TaskOrder[] = ['priority', 'due', 'newest', 'oldest', 'recent'];
/** The filters whose values come from the tasks themselves. */
export const facets = ['taskType', 'workflow', 'assignee', 'role'] as const;

export type DueFilter = (typeof dueFilters)[number];
export type Grouping = (typeof groupings)[number];
export type Facet = (typeof facets)[number];

export interface Filters extends Partial<Record<Facet, string>> {
  search: string;
  status: TaskStatus[];
  priority: Priority[];
  due?: DueFilter;
  requester?: string;
}

/** Everything that determines the list's rows. */
export interface ListQuery extends Filters {
  view: InboxView;
  group?: Grouping;
  order: TaskOrder;
  /** How many pages are shown, by group key ('' without groups). 0 is a collapsed group. */
  pages: Record<string, number>;
}

export const noFilters: Filters = {
  search: '',
  status: [],
  priority: [],
  due: undefined,
  requester: undefined,
  ...Object.fromEntries(facets.map((facet) => [facet, undefined])),
};

export const maxPages = 20;

/** Invalid parts of the address are ignored. */
export function readInboxRoute(
  { path, params }: Route,
  available: readonly InboxView[],
): { query: ListQuery; taskId: string | undefined } {
  const [, named, taskId] = path[0] === 'inbox' ? path : [];
  const view = available.find((each) => each === named?.toLowerCase()) ?? available[0] ?? 'actionable';
  const among = <Value extends string>(name: string, values: readonly Value[]): Value[] => {
    const given = params
      .getAll(name)
      .flatMap((list) => list.split(',').map((each) => each.trim().toLowerCase()));
    return values.filter((value) => given.includes(value.toLowerCase()));
  };
  const text = (name: string, maxLength: number): string =>
    (params.get(name) ?? '').replace(/\p{Cc}/gu, ' ').slice(0, maxLength);
  const pages = params.getAll('pages').flatMap((given) => {
    const [, count, key = ''] = /^(\d+)(?::(.+))?$/s.exec(given) ?? [];
    return count ? [[key, Math.min(Math.max(Number(count), key ? 0 : 1), maxPages)] as const] : [];
  });
  const query: ListQuery = {
    view,
    search: text('search', maxSearchLength),
    status: among('status', taskStatuses),
    priority: among('priority', priorities),
    due: among('due', dueFilters)[0],
    requester: text('requester', limits.maxIdLength).trim() || undefined,
    ...Object.fromEntries(
      facets.map((facet) => [facet, text(facet, limits.maxIdLength).trim() || undefined]),
    ),
    group: among('group', groupings)[0],
    order: among('order', orders)[0] ?? defaultOrderOf(view),
    pages: Object.fromEntries(pages),
  };
  return { query, taskId: taskId?.toLowerCase() };
}

export function inboxHref({ view, order, pages, ...rest }: ListQuery, taskId?: string): string {
  const values = {
    ...rest,
    order: order === defaultOrderOf(view) ? undefined : order,
    pages: Object.entries(pages).map(([key, count]) => (key ? `${count}:${key}` : String(count))),
  };
  const params = Object.entries(values).flatMap(([name, given]) =>
    [given].flat().flatMap((value) => (value ? [[name, value]] : [])),
  );
  return hrefOf(['inbox', view, taskId], new URLSearchParams(params));
}

export function isFiltered({ search, status, priority, due, requester, ...named }: Filters): boolean {
  return !!(
    search.trim() ||
    status.length ||
    priority.length ||
    due ||
    requester ||
    facets.some((facet) => named[facet])
  );
}
