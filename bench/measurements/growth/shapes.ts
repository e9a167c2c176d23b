import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { Action, Session, WorkflowContext } from '../../../dist/index.js';
import { range, sum } from '../../../test/support/hostile/definitions.ts';

// Runs that grow in one direction. Each deals in the numbers below its size, and must come to their sum.

export interface Input {
  size: number;
  /** Text that does not compress. */
  ballast?: string;
}

export interface Actions {
  echo: Action<number, number>;
  /** These two add to the tally: one when it is delivered, and the other when it is undone. */
  tell: Action<number, void>;
  undoable: Action<number, number>;
  /** Signals its own run with the value before it returns. */
  signalOwn: Action<{ runId: string; value: number }, void>;
  /** Adds to the tally. */
  report: Action<number, void>;
}

export type Context = WorkflowContext<Input, { go: true; end: true }, Actions>;

export interface Outside {
  session: Session;
  runId: string;
  size: number;
  /** Settles with the sum of the tally, once it has that many values. */
  tally(count: number): Promise<number>;
}

export interface Shape {
  /** The smaller size. */
  size: number;
  run(context: Context, size: number): Promise<number>;
  /** What callers do once it has started. */
  feed?(outside: Outside): Promise<unknown>;
  /** Gives the sum, if that is not the run's result. */
  outcome?(outside: Outside): Promise<number>;
  ballastPerUnit?: number;
  /** It then waits, and a new worker's replay of it is measured too. */
  replayed?: true;
}

export const taskType = 'amount';
const request = { taskType, assignTo: { roles: ['clerk'] } };

const text = (length: number): string => randomBytes(length).toString('base64').slice(0, length);

export function inputOf({ ballastPerUnit }: Shape, size: number): Input {
  return ballastPerUnit ? { size, ballast: text(ballastPerUnit * size) } : { size };
}

async function inTurn(size: number, step: (value: number) => Promise<unknown>): Promise<number> {
  let total = 0;
  for (const value of range(size)) total += (await step(value)) as number;
  return total;
}

async function atOnce(size: number, step: (value: number) => Promise<unknown>): Promise<number> {
  return sum((await Promise.all(range(size).map(step))) as number[]);
}

async function inBranches(
  { fork }: Context,
  size: number,
  step: (value: number) => Promise<unknown>,
): Promise<number> {
  const joined = await fork(
    'all',
    Object.fromEntries(range(size).map((value) => [`b${value}`, () => step(value)])),
  );
  return sum(Object.values(joined) as number[]);
}

const nextSignal = async ({ events }: Context): Promise<unknown> => (await events.waitFor('go')).payload;
const amountOf = (answer: unknown): number => (answer as { amount: number }).amount;

/** A page at a time, so that ten times the tasks are ten times the pages. */
async function answerTasks({ session: { tasks }, runId, size }: Outside): Promise<void> {
  for (let answered = 0; answered < size; ) {
    const { items } = await tasks.list({ runId, limit: 20 });
    if (items.length === 0) await delay(20);
    const answers = items.map(({ taskId }) => ({ taskId, formData: { amount: answered++ } }));
    if (answers.length > 0) for (const each of await tasks.completeMany(answers)) assert(each.ok);
  }
}

export const shapes: Record<string, Shape> = {
  steps: { size: 200, run: ({ actions }, size) => inTurn(size, (value) => actions.echo(value)) },
  'parallel steps': {
    size: 800,
    replayed: true,
    run: ({ actions }, size) => atOnce(size, (value) => actions.echo(value)),
  },
  dispatches: {
    size: 100,
    run: ({ actions }, size) => inTurn(size, (value) => actions.tell(value).then(() => value)),
    outcome: ({ tally, size }) => tally(size),
  },
  undos: {
    size: 100,
    async run({ actions }, size) {
      await atOnce(size, (value) => actions.undoable(value));
      throw new Error('Undo it all');
    },
    async outcome({ session, runId, tally, size }) {
      await assert.rejects(session.runs.result(runId), { code: 'run_failed' });
      return tally(size);
    },
  },
  'open sleeps': {
    size: 400,
    replayed: true,
    // Four fall due in each millisecond, so ten times the sleeps also take ten times the transitions.
    run: ({ sleep }, size) => atOnce(size, (value) => sleep(1 + Math.floor(value / 4)).then(() => value)),
  },
  'raced calls': {
    size: 400,
    replayed: true,
    run: ({ actions, race, sleep }, size) =>
      atOnce(size, (value) => race([() => actions.echo(value), () => sleep('1 hour')])),
  },
  branches: {
    size: 500,
    replayed: true,
    run: (context, size) => inBranches(context, size, (value) => context.actions.echo(value)),
  },
  'branches that wait for signals': {
    size: 150,
    replayed: true,
    run: (context, size) => inBranches(context, size, () => nextSignal(context)),
    async feed({ session, runId, size }) {
      for (const value of range(size)) await session.runs.signal(runId, 'go', value, { branch: `b${value}` });
    },
  },
  children: { size: 60, run: ({ child }, size) => atOnce(size, (value) => child('child', value)) },
  tasks: {
    size: 80,
    replayed: true,
    run: ({ actions }, size) => atOnce(size, async () => amountOf((await actions.askPerson(request)).data)),
    feed: answerTasks,
  },
  'timed waits for tasks': {
    size: 80,
    replayed: true,
    run: ({ actions, events }, size) =>
      atOnce(size, async () => {
        const { taskId } = await actions.createHumanTask(request);
        return amountOf((await events.waitFor(`Task:${taskId}:Complete`, { timeout: '7 days' })).payload);
      }),
    feed: answerTasks,
  },
  signals: {
    size: 150,
    run: (context, size) => inTurn(size, () => nextSignal(context)),
    async feed({ session, runId, size }) {
      for (const value of range(size)) await session.runs.signal(runId, 'go', value);
    },
  },
  'signals during steps': {
    size: 50,
    run: (context, size) =>
      inTurn(size, (value) =>
        context.actions.signalOwn({ runId: context.runId, value }).then(() => nextSignal(context)),
      ),
  },
  'data.set of a counter, beside 100 bytes of input for each': {
    size: 100,
    ballastPerUnit: 100,
    async run({ actions, data }, size) {
      for (const value of range(size))
        data.set('total', (data.get<number>('total') ?? 0) + (await actions.echo(value)));
      return data.get('total') as number;
    },
  },
  'data.set of distinct keys': {
    size: 100,
    async run({ actions, data, uuid }, size) {
      for (const value of range(size)) data.set(`key ${value}`, [await actions.echo(value), uuid(), uuid()]);
      return sum(range(size).map((value) => (data.get(`key ${value}`) as [number])[0]));
    },
  },
};
