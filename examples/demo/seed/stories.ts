import { readFileSync } from 'node:fs';
import type { Engine, Session, TaskSummary } from 'batonflow';
import { people } from '../people.ts';
import { nextTask, type Story } from './timeline.ts';

type Act = (person: Session, task: TaskSummary) => Promise<unknown>;
/** After some hours, someone does something to the run's open task. */
type Move = [hours: number, userId: string, act: Act];
type Input = object | ((person: Session) => Promise<object>);
type Request = [hoursAgo: number, userId: string, workflow: string, input: Input, ...moves: Move[]];

const day = 24;
const inDays = (days: number): string =>
  new Date(Date.now() + days * day * 3_600_000).toISOString().slice(0, 10);

const answers =
  (data: object): Act =>
  ({ tasks }, { taskId }) =>
    tasks.complete(taskId, data);
const yes = answers({ approved: true });
const checks = (legalName: string): Act =>
  answers({ approved: true, legalName, country: 'The EU', vatId: 'DE811907980' });

/** An expense claim with a receipt for each line. */
function claim(purpose: string, amounts: Record<string, number>): Input {
  return async ({ intake }) => {
    const lines = Object.entries(amounts).map(async ([what, amount], row) => {
      const body = Buffer.from(`${what}\nEUR ${amount.toFixed(2)}\n`);
      const file = await intake.upload('expense', {
        field: `lines[${row}].receipt`,
        name: `${what}.txt`,
        body,
      });
      return { what, amount, receipt: file.reference };
    });
    return { purpose, lines: await Promise.all(lines) };
  };
}

// biome-ignore format: one request to a line
const requests: Request[] = [
  // Waits at its second stage, with one of two votes.
  [4 * day, 'erin', 'purchase', { item: 'Standing desks', amount: 12_600, purpose: 'Twelve desks for the support team, who move to the second floor.' }, [7, 'ann', yes], [2 * day, 'fay', yes]],
  // Sent back, and waits for Erin's reply.
  [2 * day, 'erin', 'expense', { purpose: 'Workshop materials', lines: [{ what: 'Markers and paper', amount: 73.9 }] }, [3, 'ann', ({ tasks }, { taskId }) => tasks.sendBack(taskId, { reason: 'Please add the receipt.' })]],
  // Amended, and with Ann again.
  [30, 'erin', 'purchase', { item: 'Laptop, 16-inch', amount: 2199, purpose: 'Mine is five years old.' }, [2, 'ann', ({ tasks }, { taskId }) => tasks.sendBack(taskId, { reason: 'Would the 14-inch model do?' })], [3, 'erin', ({ runs }, { runId }) => runs.amend(runId, { item: 'Laptop, 14-inch', amount: 1899, purpose: 'Mine is five years old.' }, { reason: 'The smaller one will do.' })]],
  // Rejected, and withdrawn.
  [6 * day, 'erin', 'purchase', { item: 'Espresso machine', amount: 3900 }, [8, 'ann', answers({ approved: false, reason: 'Not this quarter.' })]],
  [5 * day, 'erin', 'purchase', { item: 'Projector', amount: 780 }, [20, 'erin', ({ runs }, { runId }) => runs.withdraw(runId, { reason: 'We found one in the basement.' })]],
  // Max is away, so Sam has it.
  [1, 'finn', 'purchase', { item: 'Conference tickets', amount: 1290 }],
  // Three invoices wait on one task.
  [5, 'fay', 'invoice-export', { number: '0461', customer: 'Hooli', service: 'Training' }],
  [4, 'fay', 'invoice-export', { number: '0462', customer: 'Initech', service: 'Training' }],
  [3, 'finn', 'invoice-export', { number: '0463', customer: 'Umbra Labs', service: 'Training' }],
  // Needs attention: Dora has no manager, so Olga must find someone.
  [26, 'dora', 'expense', claim('Board meeting in Oslo', { Flight: 318 })],

  // The rest fills the inboxes, the history and the charts.
  [21 * day, 'erin', 'purchase', { item: 'Drawing tablet', amount: 429 }, [3, 'ann', yes]],
  [20 * day, 'finn', 'expense', claim('Audit in Hamburg', { Train: 118.6 }), [20, 'max', yes]],
  [18 * day, 'erin', 'supplier', { company: 'Nordlicht Print', email: 'office@nordlicht.example' }, [50, 'fay', checks('Nordlicht Print GmbH')]],
  [17 * day, 'sam', 'purchase', { item: 'Build servers', amount: 18_400 }, [5, 'dora', yes], [19, 'fay', yes], [6, 'finn', yes]],
  [15 * day, 'fay', 'invoice-export', { number: '0412', customer: 'Initech', service: 'Consulting' }, [2, 'finn', answers({ account: '4000' })]],
  [13 * day, 'sam', 'leave', { firstDay: inDays(40), days: 5 }, [30, 'ann', yes]],
  [12 * day, 'finn', 'purchase', { item: 'Document scanner', amount: 615 }, [2, 'max', yes]],
  [11 * day, 'sam', 'supplier', { company: 'Brightline Couriers', email: 'hello@brightline.invalid' }, [28, 'finn', checks('Brightline Couriers BV')]],
  [9 * day, 'erin', 'expense', claim('Design conference in Lisbon', { Hotel: 486.4, Taxi: 31 }), [44, 'ann', yes]],
  [4.5 * day, 'sam', 'expense', claim('Dinner with a client', { Restaurant: 164.2, Taxi: 22.5 })],
  [3 * day, 'sam', 'supplier', { company: 'Keel & Co Catering', email: 'orders@keel.example' }],
  [20, 'erin', 'leave', { firstDay: inDays(32), days: 8 }],
  [6, 'sam', 'purchase', { item: 'Replacement switch', amount: 940, purpose: 'The second floor is on a spare since this morning.' }, [0.2, 'olga', ({ tasks }, { taskId }) => tasks.update(taskId, { priority: 'urgent', dueDate: '9 hours' })]],
  [12 * day, 'tia', 'purchase', { item: 'Oscilloscope', amount: 2140 }, [9, 'gus', yes]],
  [5, 'tia', 'purchase', { item: 'Soldering stations', amount: 560 }],
];

export function storiesOf(engine: Engine): Story[] {
  const personOf = (userId: string): (typeof people)[number] =>
    people.find((person) => person.userId === userId) as (typeof people)[number];
  const as = (userId: string): Session => engine.as(personOf(userId));

  async function* request([, userId, workflow, input, ...moves]: Request): Story['parts'] {
    const data = typeof input === 'function' ? await input(as(userId)) : input;
    const { runId } = await as(userId).runs.start(workflow, data);
    let task = await nextTask(engine, personOf(userId).tenant, runId);
    for (const [hours, mover, act] of moves) {
      yield hours;
      if (task === undefined) return;
      await act(as(mover), task);
      task = await nextTask(engine, personOf(userId).tenant, runId);
    }
  }

  async function* setUp(): Story['parts'] {
    await as('olga').documents.publish(readFileSync(new URL('../leave.yaml', import.meta.url), 'utf8'));
    yield 20 * day;
    await as('max').people.addAbsence({ substitute: 'sam', until: '30 days' });
    for (const { userId } of people) await as(userId).notifications.markAllRead();
    yield 2 * day - 1;
    const input = { number: 'Retainer', customer: 'Initech', service: 'Consulting' };
    await as('olga').schedules.create({
      id: 'retainer',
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
