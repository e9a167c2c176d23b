import type { Identity } from 'batonflow';

export interface Colleague extends Identity {
  name: string;
  title: string;
  manager?: string;
}

const colleague = (userId: string, name: string, title: string, roles: string[]): Colleague => ({
  tenant: 'northwind',
  userId,
  name,
  title,
  roles,
  rights: ['tasks:work', 'runs:start'],
});

export const people: Colleague[] = [
  colleague('nora', 'Nora Lindqvist', 'Service manager', ['manager']),
  colleague('omar', 'Omar Haddad', 'Service manager', ['manager']),
  { ...colleague('tess', 'Tess Moreau', 'Technician', []), manager: 'nora' },
  {
    ...colleague('ines', 'Ines Duarte', 'Administrator', ['finance']),
    manager: 'nora',
    rights: ['tasks:work', 'runs:start', 'documents:publish', 'tasks:configure'],
  },
];

export const findPerson = (userId: unknown): Colleague | undefined =>
  people.find((person) => person.userId === userId);
