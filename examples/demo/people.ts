import type { Config, Right } from 'batonflow';

type DemoUser = NonNullable<Config['demoUsers']>[number];

const staff: Right[] = ['tasks:work', 'runs:start'];
const admin: Right[] = ['tasks:admin', 'tasks:configure', 'documents:publish', 'runs:operate', 'runs:start'];

/** Everyone in the demo is made up. */
export const people: DemoUser[] = [
  { tenant: 'acme', userId: 'erin', name: 'Erin Hale', title: 'Designer' },
  { tenant: 'acme', userId: 'ann', name: 'Ann Okafor', title: 'Manager', roles: ['manager'] },
  { tenant: 'acme', userId: 'max', name: 'Max Berg', title: 'Manager, away', roles: ['manager'] },
  { tenant: 'acme', userId: 'sam', name: 'Sam Ito', title: 'Stands in for Max' },
  { tenant: 'acme', userId: 'fay', name: 'Fay Moreau', title: 'Finance', roles: ['finance', 'bookkeeper'] },
  { tenant: 'acme', userId: 'finn', name: 'Finn Walsh', title: 'Finance', roles: ['finance', 'bookkeeper'] },
  { tenant: 'acme', userId: 'dora', name: 'Dora Lindqvist', title: 'Director', roles: ['director'] },
  { tenant: 'acme', userId: 'olga', name: 'Olga Marsh', title: 'Administrator', rights: admin },
  { tenant: 'globex', userId: 'tia', name: 'Tia Rossi', title: 'Engineer' },
  { tenant: 'globex', userId: 'gus', name: 'Gus Lind', title: 'Manager', roles: ['manager'] },
  { tenant: 'globex', userId: 'hugo', name: 'Hugo Park', title: 'Administrator', rights: admin },
].map((person) => ({ rights: staff, ...person }));
