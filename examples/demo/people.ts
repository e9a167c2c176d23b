import type { Config, Right } from 'batonflow';

type DemoUser = NonNullable<Config['demoUsers']>[number];

const staff: Right[] = ['tasks:work', 'runs:start'];
const admin: Right[] = ['tasks:admin', 'tasks:configure', 'documents:publish', 'runs:operate', 'runs:start'];

const finance = ['finance', 'bookkeeper'];

/** Everyone in the demo is made up. A `limit` is the largest purchase that someone may approve. */
// biome-ignore format: one person to a line
export const people: DemoUser[] = [
  { tenant: 'acme', userId: 'erin', name: 'Erin Hale', title: 'Designer', manager: 'ann' },
  { tenant: 'acme', userId: 'ann', name: 'Ann Okafor', title: 'Manager', roles: ['manager'], manager: 'dora', attributes: { limit: 15_000 } },
  { tenant: 'acme', userId: 'max', name: 'Max Berg', title: 'Manager, away', roles: ['manager'], manager: 'dora', attributes: { limit: 5000 } },
  { tenant: 'acme', userId: 'sam', name: 'Sam Ito', title: 'Stands in for Max', manager: 'ann', attributes: { limit: 2000 } },
  { tenant: 'acme', userId: 'fay', name: 'Fay Moreau', title: 'Finance', roles: finance, manager: 'max' },
  { tenant: 'acme', userId: 'finn', name: 'Finn Walsh', title: 'Finance', roles: finance, manager: 'max' },
  { tenant: 'acme', userId: 'dora', name: 'Dora Lindqvist', title: 'Director, up to €50,000', attributes: { limit: 50_000 } },
  { tenant: 'acme', userId: 'olga', name: 'Olga Marsh', title: 'Administrator', rights: admin, manager: 'dora' },
  { tenant: 'globex', userId: 'tia', name: 'Tia Rossi', title: 'Engineer', manager: 'gus' },
  { tenant: 'globex', userId: 'gus', name: 'Gus Lind', title: 'Manager', roles: ['manager'], attributes: { limit: 10_000 } },
  { tenant: 'globex', userId: 'hugo', name: 'Hugo Park', title: 'Administrator', rights: admin, manager: 'gus' },
].map((person) => ({ rights: staff, ...person }));
