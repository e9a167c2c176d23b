import { readFileSync } from 'node:fs';
import type { Engine, Session } from 'batonflow';
import { people } from '../people.ts';
import { nextTask, type Story } from './timeline.ts';

/** After some hours, someone answers the run's open task, or does something else to it. */
type Move = [
  hours: number,
  userId: string,
  answer: object | ((person: Session, taskId: string) => Promise<unknown>),
];

type Request = [hoursAgo: number, userId: string, workflow: string, input: object, ...moves: Move[]];

const day = 24;
const [yes, pay] = [{ approved: true }, { verdict: 'pay' }];
const no = (comments: string): object => ({ approved: false, comments });
const says = (text: string) => (person: Session, taskId: string) => person.tasks.comment(taskId, text);
const claims = (person: Session, taskId: string): Promise<void> => person.tasks.claim(taskId);
const checked = (legalName: string): object => ({
  ...yes,
  legalName,
  country: 'The EU',
  vatId: 'DE811907980',
});
const inDays = (days: number): string =>
  new Date(Date.now() + days * day * 3_600_000).toISOString().slice(0, 10);

async function addsReceipt({ attachments, tasks }: Session, taskId: string): Promise<void> {
  const body = Buffer.from('Hotel Miradouro, Lisbon\n3 nights  EUR 486.40\n');
  const { reference } = await attachments.upload(taskId, {
    field: 'receipts',
    name: 'Hotel Miradouro.txt',
    body,
  });
  await tasks.complete(taskId, { amount: 486.4, spentOn: inDays(-9), receipts: [reference] });
}

// biome-ignore format: one request to a line
const requests: Request[] = [
  [21 * day, 'erin', 'purchase', { item: 'Drawing tablet', amount: 429 }, [3, 'ann', yes]],
  [20 * day, 'sam', 'expense', { purpose: 'Train to Hamburg', amount: 118.6 }, [20, 'max', pay]],
  [19 * day, 'sam', 'purchase', { item: 'Test phones', amount: 2350 }, [26, 'max', yes]],
  [18 * day, 'erin', 'supplier', { company: 'Nordlicht Print', email: 'office@nordlicht.example' }, [50, 'fay', checked('Nordlicht Print GmbH')]],
  [17 * day, 'sam', 'purchase', { item: 'Build servers', amount: 18_400 }, [5, 'ann', yes], [19, 'fay', yes], [6, 'finn', yes]],
  [16 * day, 'erin', 'expense', { purpose: 'Team lunch', amount: 212 }, [90, 'ann', pay]],
  [15 * day, 'fay', 'invoice-export', { number: '0412', customer: 'Initech' }, [2, 'finn', { next: 'Try again', account: '4000 Services' }]],
  [14 * day, 'erin', 'purchase', { item: 'Espresso machine', amount: 3900 }, [8, 'ann', no('Not this quarter.')]],
  [13 * day, 'sam', 'leave', { firstDay: inDays(20), days: 5 }, [30, 'ann', yes]],
  [13 * day, 'erin', 'purchase', { item: 'Stock photo plan', amount: 340 }],
  [12 * day, 'finn', 'purchase', { item: 'Document scanner', amount: 615 }, [2, 'max', yes]],
  [11 * day, 'sam', 'supplier', { company: 'Brightline Couriers', email: 'hello@brightline.invalid' }, [28, 'finn', checked('Brightline Couriers BV')]],
  [10 * day, 'erin', 'expense', { purpose: 'Font licence', amount: 89 }, [4, 'ann', pay]],
  [9 * day, 'sam', 'purchase', { item: 'Monitor arms', amount: 780 }, [44, 'ann', yes]],
  [8 * day, 'fay', 'invoice-export', { number: '0437', customer: 'Umbra Labs' }, [27, 'fay', { next: 'Try again', account: '4100 Licences' }]],
  [7 * day, 'erin', 'purchase', { item: 'Usability study', amount: 5200 }, [6, 'max', yes]],
  [6 * day, 'erin', 'expense', { purpose: 'Design conference in Lisbon', amount: 486.4 }, [5, 'ann', { verdict: 'return', note: 'Please add the hotel bill.' }], [4 * day, 'erin', addsReceipt]],
  [5 * day, 'finn', 'expense', { purpose: 'Taxi to the auditors', amount: 41.5 }, [21, 'max', pay]],
  [4.5 * day, 'sam', 'expense', { purpose: 'Dinner with a client', amount: 164.2 }],
  [4 * day, 'erin', 'purchase', { item: 'Standing desks', amount: 12_600, reason: 'Twelve desks for the support team, who move to the second floor in March.' }, [7, 'ann', yes], [2 * day, 'fay', { ...yes, comments: 'Within the facilities budget.' }]],
  [3 * day, 'sam', 'supplier', { company: 'Keel & Co Catering', email: 'orders@keel.example' }],
  [2 * day, 'sam', 'expense', { purpose: 'Workshop materials', amount: 73.9 }, [3, 'ann', { verdict: 'return', note: 'The receipt is missing.' }]],
  [30, 'erin', 'purchase', { item: 'Laptop', amount: 1899, reason: 'Mine is five years old, and no longer runs our prototyping tools.' }, [2, 'ann', says('@erin Would the 14-inch model do? It is €300 less.')], [3, 'erin', says('It would, but it is out of stock until next month.')], [1, 'ann', claims]],
  [20, 'erin', 'leave', { firstDay: inDays(32), days: 8 }],
  [6, 'sam', 'purchase', { item: 'Replacement switch', amount: 940, reason: 'The second floor is on a spare since this morning.' }, [0.2, 'olga', ({ tasks }, taskId) => tasks.update(taskId, { priority: 'urgent', dueDate: '9 hours' })]],
  [3, 'fay', 'invoice-export', { number: '0461', customer: 'Hooli' }],
  [1, 'finn', 'purchase', { item: 'Conference tickets', amount: 1290 }],
  [12 * day, 'tia', 'purchase', { item: 'Oscilloscope', amount: 2140 }, [9, 'gus', yes]],
  [2 * day, 'tia', 'expense', { purpose: 'Site visit in Turin', amount: 327.8 }],
  [5, 'tia', 'purchase', { item: 'Soldering stations', amount: 560 }],
];

export function storiesOf(engine: Engine): Story[] {
  const personOf = (userId: string): (typeof people)[number] =>
    people.find((person) => person.userId === userId) as (typeof people)[number];
  const as = (userId: string): Session => engine.as(personOf(userId));

  async function* request([, userId, workflow, input, ...moves]: Request): Story['parts'] {
    const { runId } = await as(userId).runs.start(workflow, input);
    let taskId = await nextTask(engine, personOf(userId).tenant, runId);
    for (const [hours, mover, move] of moves) {
      yield hours;
      if (taskId === undefined) return;
      await (typeof move === 'function' ? move(as(mover), taskId) : as(mover).tasks.complete(taskId, move));
      taskId = await nextTask(engine, personOf(userId).tenant, runId);
    }
  }

  async function* setUp(): Story['parts'] {
    await as('olga').documents.publish(readFileSync(new URL('../leave.yaml', import.meta.url), 'utf8'));
    yield 20 * day;
    await as('max').people.setAbsence({ substitute: 'sam', until: '30 days' });
    for (const { userId } of people) await as(userId).notifications.markAllRead();
    yield 2 * day - 1;
    const input = { number: 'Retainer', customer: 'Initech', account: '4000 Services' };
    await as('olga').schedules.create({
      id: 'monthly-retainer',
      workflow: 'invoice-export',
      input,
      cron: '0 8 1 * *',
    });
  }

  return [
    { hoursAgo: 22 * day, parts: setUp() },
    ...requests.map((each) => ({ hoursAgo: each[0], parts: request(each) })),
  ];
}
