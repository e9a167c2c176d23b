import assert from 'node:assert/strict';
import type { CountOptions, TaskConditions, TaskFilter, TaskSummary, Tasks } from '../../../dist/index.js';
import { bulk, type Original, type Person, priorities, singular, words } from './population.ts';

/** Asks, and gives a function that checks the answer, so that checking is not timed. */
export type Question = (tasks: Tasks) => Promise<() => void>;

type Test = (task: Original) => boolean;

const pageSize = 50;
// As far as the screens count.
const upTo = 1000;
const everyStatus: TaskConditions = {
  view: 'all',
  status: ['pending', 'claimed', 'completed', 'canceled', 'expired'],
};

/** What the inbox asks for a person, when there are `copies` of each task of the bulk. */
export function questionsFor(person: Person, copies: number): Record<string, Question> {
  const isNamed: Test = ({ assignTo }) => assignTo.users.includes(person.userId);
  const isTheirs: Test = (task) =>
    isNamed(task) || task.assignTo.roles.some((role) => person.roles.includes(role));
  const isOpen: Test = (task) => !task.completedBy;
  const countOf = (...tests: Test[]): number => {
    const passes: Test = (task) => isTheirs(task) && tests.every((test) => test(task));
    return bulk.filter(passes).length * copies + singular.filter(passes).length;
  };

  const page =
    (filter: TaskConditions, ...tests: Test[]): Question =>
    async (tasks) => {
      const { items } = await tasks.list(filter);
      return () => {
        const expected = priorities.flatMap((priority) =>
          Array(
            Math.min(
              pageSize,
              countOf(...tests, (task) => task.priority === priority),
            ),
          ).fill(priority),
        );
        assert.deepEqual(
          items.map(({ priority }) => priority),
          expected.slice(0, pageSize),
        );
        const fits = ({ title, status }: TaskSummary): boolean =>
          title.includes(filter.search ?? '') && (filter.status !== undefined || status === 'pending');
        assert(items.every(fits));
      };
    };
  const pageBy =
    (filter: TaskFilter, timeOf: (task: TaskSummary) => number, test: Test): Question =>
    async (tasks) => {
      const { items } = await tasks.list(filter);
      return () => {
        assert.equal(items.length, Math.min(pageSize, countOf(test)));
        const times = items.map(timeOf);
        assert.deepEqual(
          times,
          [...times].sort((a, b) => a - b),
        );
      };
    };
  const count =
    (options: CountOptions, total: number, groups: Record<string, number>): Question =>
    async (tasks) => {
      const counts = await tasks.count(options);
      const bounded = (exact: number): unknown[] =>
        options.upTo && exact > options.upTo ? [options.upTo, true] : [exact, undefined];
      return () => {
        assert.deepEqual([counts.total, counts.capped], bounded(total));
        for (const [key, expected] of Object.entries(groups)) {
          const group = counts.groups.find((each) => each.key === key);
          assert.deepEqual([group?.count ?? 0, group?.capped], bounded(expected), key);
        }
      };
    };
  const bothCounts = (
    subject: string,
    options: CountOptions,
    total: number,
    groups: Record<string, number> = {},
  ): Record<string, Question> => ({
    [`exact ${subject}`]: count(options, total, groups),
    [`${subject}, up to 1,000`]: count({ ...options, upTo }, total, groups),
  });
  const groupedBy = (field: 'priority' | 'taskType'): Question => {
    const keys = [...new Set(bulk.map((task) => task[field]))];
    const groups = keys.map((key) => [key, countOf(isOpen, (task) => task[field] === key)]);
    return count({ groupBy: field }, countOf(isOpen), Object.fromEntries(groups));
  };

  const isDone: Test = (task) => task.completedBy?.userId === person.userId;
  const questions: Record<string, Question> = {
    page: page({}, isOpen),
    'page by due date': pageBy(
      { order: 'due' },
      ({ dueDate }) => Number(dueDate ?? Number.MAX_VALUE),
      isOpen,
    ),
    'page of the newest': pageBy({ order: 'newest' }, ({ createdAt }) => -createdAt, isOpen),
    'page of the last done': pageBy({ view: 'done', order: 'recent' }, ({ updatedAt }) => -updatedAt, isDone),
    ...bothCounts('counts by view', { groupBy: 'view' }, countOf(isOpen), {
      mine: countOf(isOpen, isNamed),
      available: countOf(isOpen, (task) => !isNamed(task)),
      done: countOf(isDone),
      all: countOf(isOpen),
    }),
    'exact counts by priority': groupedBy('priority'),
    'exact counts by type': groupedBy('taskType'),
  };
  for (const [kind, search] of Object.entries(words)) {
    const matches: Test = ({ title }) => title.includes(search);
    const scopes: [string, TaskConditions, Test[]][] = [
      ['open', { search }, [matches, isOpen]],
      ['all', { search, ...everyStatus }, [matches]],
    ];
    for (const [scope, filter, tests] of scopes) {
      questions[`search, ${kind} word in ${scope}`] = page(filter, ...tests);
      Object.assign(
        questions,
        bothCounts(`search count, ${kind} word in ${scope}`, filter, countOf(...tests)),
      );
    }
  }
  return questions;
}
