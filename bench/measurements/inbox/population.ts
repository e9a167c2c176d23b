import type { Priority } from '../../../dist/index.js';
import { taskTypes } from '../expenses.ts';

export interface Person {
  userId: string;
  roles: string[];
}

/** A task that the API makes. */
export interface Original {
  taskType: string;
  title: string;
  priority: Priority;
  assignTo: { roles: string[]; users: string[] };
  /** Left out, it stays open. */
  completedBy?: Person;
}

export const people = {
  'big role': { userId: 'ann', roles: ['approver'] },
  'few tasks': { userId: 'fay', roles: ['auditor'] },
} satisfies Record<string, Person>;

export const words = { common: 'invoice', rare: 'zeppelin' };
export const priorities: Priority[] = ['urgent', 'high', 'medium', 'low'];

const subjects = [words.common, 'contract', words.common, 'refund', words.common, 'order', 'timesheet'];
const suppliers = [
  'Alder',
  'Birch',
  'Cedar',
  'Elm',
  'Hazel',
  'Larch',
  'Maple',
  'Oak',
  'Rowan',
  'Willow',
  'Yew',
];

function original(index: number, assignee: Person, changes: Partial<Original>): Original {
  return {
    taskType: taskTypes[index % taskTypes.length] as string,
    title: `Check ${subjects[index % subjects.length]} ${1000 + index} from ${suppliers[index % suppliers.length]}`,
    priority: priorities[index % priorities.length] as Priority,
    assignTo: { roles: assignee.roles, users: [] },
    ...changes,
  };
}

/** Copied until there are enough. A tenth are open, and four in five belong to the big role. */
export const bulk: Original[] = Array.from({ length: 200 }, (_, index) => {
  const inBigRole = index % 5 !== 0;
  const colleague = { userId: `user-${index % 20}`, roles: [inBigRole ? 'approver' : `team-${index % 7}`] };
  const answerer = inBigRole && index % 11 === 0 ? people['big role'] : colleague;
  return original(index, colleague, { completedBy: index < 20 ? undefined : answerer });
});

/** Never copied, so that what is rare stays so: twenty tasks for each person, half of them open. */
export const singular: Original[] = Object.values(people).flatMap((person) =>
  Array.from({ length: 20 }, (_, index) =>
    original(index, person, {
      completedBy: index < 10 ? undefined : person,
      ...(index % 3 === 0 && { title: `Check the ${words.rare} hire ${index}` }),
      ...(person === people['few tasks'] && { assignTo: { roles: [], users: [person.userId] } }),
    }),
  ),
);
