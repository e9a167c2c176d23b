import assert from 'node:assert/strict';
import type { TaskConditions, TaskCounts, TaskSummary, Tasks } from '../../../dist/index.js';
import { bulk, type Original, type Person, priorities, singular, words } from './population.ts';

/** Asks, and gives a function that checks the answer, so that checking is not timed. */
export type Question = (tasks: Tasks) => Promise<() => void>;

type Test = (task: Original) => boolean;

const pageSize = 50;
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
  const count =
    (options: Parameters<Tasks['count']>[0], total: number, groups: Record<string, number> = {}): Question =>
    async (tasks) => {
      const counts: TaskCounts = await tasks.count(options);
      return () => {
        assert.equal(counts.total, total);
        for (const [key, expected] of Object.entries(groups))
          assert.equal(counts.groups.find((group) => group.key === key)?.count ?? 0, expected, key);
      };
    };
  const groupedBy = (field: 'priority' | 'taskType'): Question => {
    const keys = [...new Set(bulk.map((task) => task[field]))];
    const groups = keys.map((key) => [key, countOf(isOpen, (task) => task[field] === key)]);
    return count({ groupBy: field }, countOf(isOpen), Object.fromEntries(groups));
  };

  const questions: Record<string, Question> = {
    page: page({}, isOpen),
    'counts by view': count({ groupBy: 'view' }, countOf(isOpen), {
      mine: countOf(isOpen, isNamed),
      available: countOf(isOpen, (task) => !isNamed(task)),
      done: countOf((task) => task.completedBy?.userId === person.userId),
      all: countOf(isOpen),
    }),
    'counts by priority': groupedBy('priority'),
    'counts by type': groupedBy('taskType'),
  };
  for (const [kind, search] of Object.entries(words)) {
    const matches: Test = ({ title }) => title.includes(search);
    const scopes: [string, TaskConditions, Test[]][] = [
      ['open', { search }, [matches, isOpen]],
      ['all', { search, ...everyStatus }, [matches]],
    ];
    for (const [scope, filter, tests] of scopes) {
      questions[`search, ${kind} word in ${scope}`] = page(filter, ...tests);
      questions[`search count, ${kind} word in ${scope}`] = count(filter, countOf(...tests));
    }
  }
  return questions;
}
