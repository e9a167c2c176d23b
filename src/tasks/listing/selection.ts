import { z } from 'zod';
import { oneOrMany } from '../../core/paging.ts';
import { type Deadline, isInstantText, resolveDeadline } from '../../core/time.ts';
import { idSchema } from '../../core/validation.ts';
import { join, type Sql, sql } from '../../database/sql.ts';
import type { Principal } from '../../people/people.ts';
import type { NamedBy } from '../../runs/views/search.ts';
import { isAdmin } from '../rules/access.ts';
import {
  answersAsSubstitute,
  answersInPerson,
  callerSql,
  claimants,
  concerns,
  hasVoted,
  isDelegatedBy,
  isOpenTask,
  type SqlCaller,
  visibleTo,
} from '../rules/access-sql.ts';
import { deadlineSchema, prioritySchema } from '../schemas.ts';
import type { SharedMatches } from '../shared/search.ts';
import { isOpen, type Priority, type TaskStatus, taskStatuses } from '../task.ts';
import {
  lookupKeysOf,
  maxSearchLength,
  patternOf,
  phrasesOf,
  stemsOf,
  type Term,
  termsOf,
} from './search.ts';

export const taskViews = [
  'actionable',
  'mine',
  'available',
  'covering',
  'delegated',
  'attention',
  'requested',
  'done',
  'all',
] as const;
export type TaskView = (typeof taskViews)[number];

type OneOrMany<Value> = Value | readonly Value[];

export interface TaskConditions {
  /**
   * `actionable`, the default, is what the caller may answer: `mine` (named, claimed or delegated), `available`
   * (through a role) and `covering` (for someone away). `requested` comes from runs that they started, and `done`
   * has their vote. `delegated` is what they have passed on. `all` is every task that they may see. `attention`, for
   * administrators, is what no one can finish.
   */
  view?: TaskView;
  /** The open ones unless set, and any in the views `requested` and `done`. */
  status?: OneOrMany<TaskStatus>;
  priority?: OneOrMany<Priority>;
  taskType?: OneOrMany<string>;
  workflow?: OneOrMany<string>;
  runId?: string;
  /** A person who holds the task, or while no one does, is named on it or is a delegate. */
  assignee?: string;
  /** The person whose request the task belongs to. */
  requester?: string;
  /** A role that the task is assigned to. */
  role?: string;
  /** An instant, or a duration from now. */
  dueBefore?: Deadline;
  dueAfter?: Deadline;
  overdue?: boolean;
  hasDueDate?: boolean;
  /**
   * Prefixes of words, which must all occur in the title, the description, the type's name, the key or attributes of
   * the run, or the requester's name.
   */
  search?: string;
}

export const conditionFields = {
  view: z.enum(taskViews).default('actionable'),
  status: oneOrMany(z.enum(taskStatuses)).optional(),
  priority: oneOrMany(prioritySchema).optional(),
  taskType: oneOrMany(idSchema).optional(),
  workflow: oneOrMany(idSchema).optional(),
  runId: z.guid().optional(),
  assignee: idSchema.optional(),
  requester: idSchema.optional(),
  role: idSchema.optional(),
  dueBefore: deadlineSchema.optional(),
  dueAfter: deadlineSchema.optional(),
  overdue: z.boolean().optional(),
  hasDueDate: z.boolean().optional(),
  search: z.string().max(maxSearchLength).optional(),
};

export type ParsedConditions = z.output<z.ZodObject<typeof conditionFields>> & {
  shared?: SharedMatches;
  namedBy?: NamedBy;
};

/** The phrases of the search, each with the people whom it may name. */
function phrasesIn({
  search = '',
  namedBy,
}: ParsedConditions): { words: string[]; people: readonly string[] }[] {
  return search
    .split(/\s+/)
    .flatMap((typed) => phrasesOf(typed).map((words) => ({ words, people: namedBy?.(typed) ?? [] })));
}

export const isOverdue: Sql = sql`(${isOpenTask} and t.due_date <= batonflow.now_v2()) is true`;

/** The people who have the task `t` by name, rather than through a role. */
export const namedOnTask: Sql = sql`case when t.status = 'claimed' then ${claimants}
  else t.assigned_users || t.delegates end`;

/** Everything but the view and the status. */
export function filterCondition(tenant: string, filter: ParsedConditions): Sql {
  const { priority, taskType, workflow, runId, assignee, role, dueBefore, dueAfter, overdue } = filter;
  const phrases = phrasesIn(filter);
  const patterns = phrases.flatMap(({ words, people }) => (people.length > 0 ? [] : patternOf(words)));
  const hasWords = [
    patterns.length > 0 && sql`t.search_text like all(${patterns}::text[])`,
    ...phrases.map(
      ({ words, people }) =>
        people.length > 0 &&
        sql`(t.search_text like ${patternOf(words)} or t.created_by = any(${people}::text[]))`,
    ),
  ];
  const orAmong = (condition: Sql, taskIds: string[] = []): Sql =>
    taskIds.length > 0 ? sql`(${condition} or t.task_id = any(${taskIds}::uuid[]))` : condition;
  const conditions = [
    sql`t.tenant = ${tenant}`,
    priority && sql`t.priority = any(${priority}::text[])`,
    taskType && sql`t.task_type = any(${taskType}::text[])`,
    workflow && sql`t.workflow_id = any(${workflow}::text[])`,
    runId !== undefined && orAmong(sql`t.execution_id = ${runId}`, filter.shared?.runId),
    assignee !== undefined && sql`${assignee} = any(${namedOnTask})`,
    role !== undefined && sql`${role} = any(t.assigned_roles)`,
    filter.requester !== undefined && sql`t.created_by = ${filter.requester}`,
    dueBefore !== undefined && sql`t.due_date < ${timeOf(dueBefore, 'The filter dueBefore')}`,
    dueAfter !== undefined && sql`t.due_date >= ${timeOf(dueAfter, 'The filter dueAfter')}`,
    overdue !== undefined && sql`(${isOverdue}) = ${overdue}`,
    filter.hasDueDate !== undefined && sql`(t.due_date is not null) = ${filter.hasDueDate}`,
    phrases.length > 0 && orAmong(join(hasWords, ' and '), filter.shared?.search),
  ];
  return join(conditions, ' and ');
}

export type Stage = 'open' | 'closed';

/** Whether the view holds open tasks, closed ones or both. */
function stagesOf(view: TaskView, status: readonly TaskStatus[] | undefined): Stage[] {
  if (!status) return view === 'requested' || view === 'done' ? ['open', 'closed'] : ['open'];
  const stages = new Set(status.map((each): Stage => (isOpen({ status: each }) ? 'open' : 'closed')));
  if (view === 'mine' || view === 'available' || view === 'covering' || view === 'attention')
    stages.delete('closed');
  return [...stages];
}

export function inView(caller: SqlCaller, view: TaskView, status: readonly TaskStatus[] | undefined): Sql {
  const onlyOpen = !stagesOf(view, status).includes('closed');
  return join(
    [onlyOpen && isOpenTask, status && sql`t.status = any(${status}::text[])`, viewCondition(caller, view)],
    ' and ',
  );
}

function viewCondition(caller: Principal, view: TaskView): Sql {
  if (view === 'all') return visibleTo(caller);
  if (view === 'attention')
    return isAdmin(caller) ? sql`(${isOpenTask} and t.attention is not null)` : sql`false`;
  if (caller.actor.userId === undefined) return view === 'actionable' ? visibleTo(caller) : sql`false`;
  const self = callerSql(caller);
  const isLive = sql`(${isOpenTask} and (t.expires_at <= batonflow.now_v2()) is not true)`;
  const [inPerson, asSubstitute] = [answersInPerson(caller), answersAsSubstitute(caller)];
  const isNamed = sql`${self.userId} = any(${namedOnTask})`;
  const views = {
    // Among closed tasks: those that they might have answered.
    actionable: sql`((${isLive} and (${inPerson} or ${asSubstitute})) or (not ${isOpenTask} and ${concerns(caller)}))`,
    mine: sql`(${isLive} and ${isNamed} and (${inPerson} or (t.status = 'claimed' and ${asSubstitute})))`,
    available: sql`(${isLive} and ${inPerson} and not ${isNamed})`,
    covering: sql`(${isLive} and ${asSubstitute} and not ${inPerson})`,
    delegated: sql`(${isDelegatedBy(caller)} and ${concerns(caller)})`,
    requested: sql`(t.created_by = ${self.userId} and ${visibleTo(caller)})`,
    done: hasVoted(self),
  };
  return views[view];
}

function timeOf(deadline: Deadline, subject: string): Sql {
  const ms = resolveDeadline(deadline, 0, subject);
  const isInstant = deadline instanceof Date || isInstantText(String(deadline));
  return isInstant
    ? sql`${new Date(ms).toISOString()}::timestamptz`
    : sql`batonflow.now_v2() + ${ms}::bigint * interval '1 ms'`;
}

/** The tasks `t` that meet `condition`. The rest follows from it, and says where to look for them. */
export interface TaskSelection {
  tenant: string;
  condition: Sql;
  stages: Stage[];
  runId: string | undefined;
  priorities: readonly Priority[] | undefined;
  statuses: readonly TaskStatus[] | undefined;
  taskTypes: readonly string[] | undefined;
  workflows: readonly string[] | undefined;
  /** Each task has at least one of these lookup keys. */
  someKeys: string[] | undefined;
  /** Each task has all of these. */
  allKeys: string[];
  /** Shared tasks that were found through their waiters, and so need have neither those keys nor the run's id. */
  sharedIds: string[];
  /** For each of these, each task has all of the first keys or one of the second. */
  eitherKeys: { all: string[]; some: string[] }[];
}

export function selectionOf(caller: Principal, filter: ParsedConditions): TaskSelection {
  const { tenant } = caller;
  const { view, status } = filter;
  const audience = audienceOf(caller, view);
  const phrases = phrasesIn(filter).map(({ words, people }) => ({
    stems: termsOf(
      'stem',
      words.map((word) => stemsOf(word).at(-1)),
    ),
    requesters: termsOf('requester', people),
  }));
  return {
    tenant,
    condition: sql`(${filterCondition(tenant, filter)} and ${inView(caller, view, status)})`,
    stages: stagesOf(view, status),
    runId: filter.runId,
    sharedIds: Object.values(filter.shared ?? {}).flat(),
    priorities: filter.priority,
    statuses: status,
    taskTypes: filter.taskType,
    workflows: filter.workflow,
    someKeys: audience && lookupKeysOf(tenant, audience),
    allKeys: lookupKeysOf(tenant, [
      ...phrases.flatMap(({ stems, requesters }) => (requesters.length > 0 ? [] : stems)),
      ...termsOf('requester', [filter.requester]),
      ...termsOf('person', [filter.assignee]),
      ...termsOf('role', [filter.role]),
    ]),
    eitherKeys: phrases
      .filter(({ stems, requesters }) => stems.length > 0 && requesters.length > 0)
      .map(({ stems, requesters }) => ({
        all: lookupKeysOf(tenant, stems),
        some: lookupKeysOf(tenant, requesters),
      })),
  };
}

/** Whether the selection is known to be empty without a query. */
export function isEmpty({ stages, someKeys, priorities }: TaskSelection): boolean {
  return [stages, someKeys, priorities].some((choices) => choices?.length === 0);
}

/** The lookup terms of which each task in the view has at least one. Undefined if the view may hold any task. */
function audienceOf(caller: Principal, view: TaskView): Term[] | undefined {
  const { userId } = caller.actor;
  if (view === 'attention') return isAdmin(caller) ? [['attention', '']] : [];
  if (isAdmin(caller) && (view === 'all' || (view === 'actionable' && userId === undefined)))
    return undefined;
  if (userId === undefined) return [];
  const termsOfPerson = (person: { userId: string; roles: readonly string[] }): Term[] => [
    ['person', person.userId],
    ...termsOf('role', person.roles),
  ];
  const own = termsOfPerson({ userId, roles: caller.roles });
  const covered = caller.covers.flatMap(termsOfPerson);
  const concerned: Term[] = [...own, ...covered, ['voter', userId]];
  const audiences: Record<typeof view, Term[]> = {
    actionable: concerned,
    mine: [['person', userId]],
    available: own,
    covering: covered,
    delegated: [['person', userId]],
    requested: [['requester', userId]],
    done: [['voter', userId]],
    all: concerned,
  };
  return audiences[view];
}
