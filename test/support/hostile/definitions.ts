import { writeSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import {
  call,
  type Delivery,
  type Directory,
  defineService,
  defineWorkflow,
  dispatch,
  type Engine,
  type EngineOptions,
  type Person,
  type SideEffectRecorder,
  type Workflow,
  type WorkflowContext,
} from '../../../dist/index.js';
import { type Causes, hostileTenant } from './causes.ts';
import { addressOf, type EndpointHosts } from './endpoints.ts';

// The code that the hostile tenant runs. Its service, recorder, directory and channels serve the other tenants too.

/** What a worker writes to its standard error before it is ended on purpose. */
export const plantedCrash = 'A planted crash';
/** How long each step of a slow replay blocks its thread. */
export const slowStepMs = 10;

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);
export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** One character beyond Latin-1 doubles what the text takes in memory, but not what the limits count. */
export const largeText = (length: number): string => '€'.padEnd(length, 'x');

/** The role `crowd-3` is held by `crowd-3.0` to `crowd-3.2`. No other role has holders. */
export function holdersOf(role: string): string[] {
  return range(Number(/-(\d+)$/.exec(role)?.[1] ?? 0)).map((index) => `${role}.${index}`);
}

function directoryWith(causes: Causes): Directory {
  const personOf = (tenant: string, userId: string): Person => {
    const [role, index] = userId.split('.');
    return index ? { userId, roles: [role as string], email: addressOf(tenant, userId) } : { userId };
  };
  const answer = async <Value>(tenant: string, value: Value): Promise<Value> => {
    if (tenant === hostileTenant && JSON.stringify(value).includes('unlisted'))
      await causes.hang('directory');
    return value;
  };
  return {
    find: (tenant, userId) => answer(tenant, personOf(tenant, userId)),
    holdersOf: (tenant, role) =>
      answer(
        tenant,
        holdersOf(role).map((userId) => personOf(tenant, userId)),
      ),
    search: () => [],
  };
}

function recorderWith(causes: Causes): SideEffectRecorder<string> {
  return {
    name: 'ledger',
    actions: ['record'],
    prepare: ({ tenant }) => ({ effect: tenant }),
    async write(_tx, tenants) {
      if (tenants.includes(hostileTenant)) await causes.hang('recorder');
    },
  };
}

/** Accepts anything, but hangs over a value that names its cause. */
function schemaWith(causes: Causes): StandardSchemaV1<string> {
  const validate = async (value: unknown): Promise<{ value: string }> => {
    await causes.hang(String(value));
    return { value: value as string };
  };
  return { '~standard': { version: 1, vendor: 'hostile', validate } };
}

function crashIf(causes: Causes, cause: string): void {
  if (!causes.has(cause)) return;
  causes.note(cause);
  writeSync(2, `${plantedCrash}\n`);
  process.kill(process.pid, 'SIGKILL');
}

/** `engineOf` gives the engine that these options have created. */
export function hostileOptions(causes: Causes, hosts: EndpointHosts, engineOf: () => Engine): EngineOptions {
  const schema = schemaWith(causes);
  const shared = defineService('shared', {
    work: {
      async handle({ value, ms, cause }: { value: number; ms?: number; cause?: string }) {
        if (ms) await delay(ms);
        if (cause?.includes('crash')) crashIf(causes, cause);
        else if (cause) await causes.hang(cause);
        return value;
      },
    },
    checked: { payload: schema, result: schema, handle: async () => 'result schema' },
  });
  const actions = {
    work: call(shared.work),
    checked: call(shared.checked),
    tell: dispatch(async () => {}),
    /** Stalls its run while the cause is there. Commands pile up behind it, and a retry must replay. */
    gate: call(
      async (cause: string) => {
        if (causes.has(cause)) throw new Error('The gate is closed');
      },
      { retry: { maxAttempts: 1 } },
    ),
    async download(length: number) {
      await causes.hang('downloads');
      causes.note('downloaded');
      return largeText(length);
    },
    async signalNext({ runId, value }: { runId: string; value: number }, delivery: Delivery) {
      await engineOf()
        .asDelivery(delivery)
        .runs.signal(runId, 'go', value, { dedupKey: `${value}` });
    },
  };
  const signals = { go: true, stop: true } as const;
  type Context<Input> = WorkflowContext<Input, typeof signals, typeof actions>;
  const workflow = <Input>(id: string, run: (context: Context<Input>) => Promise<unknown>): Workflow =>
    defineWorkflow({ id, version: 1, signals, actions, run });
  const record = ({ actions }: { actions: object }): Promise<void> =>
    (actions as { record(): Promise<void> }).record();
  const lengthOf = (text: unknown): number => (text as string).length;
  const taskType = 'notice';
  const nobody = { users: ['nobody'] };

  const workflows = [
    workflow<number>('steps', async ({ actions: { work }, input }) => {
      let value = input;
      for (let step = 0; step < 3; step++) value = await work({ value: value + 1 });
      return value;
    }),

    /** For a quiet tenant: it needs all that it shares with the hostile one. */
    workflow<{ ticket: number; role: string }>('bystander', async (context) => {
      const { actions, events, input } = context;
      const value = await actions.work({ value: input.ticket, ms: 300 });
      await Promise.all([record(context), actions.checked('quiet')]);
      await actions.createHumanTask({ taskType, assignTo: { roles: [input.role] } });
      const { outcome } = await actions.askPerson({ taskType, assignTo: nobody, expireAfter: '50 ms' });
      await events.waitFor('stop');
      return { value, outcome };
    }),

    workflow<{ each: number; length: number }>('hoarder', async ({ actions, events, input }) => {
      const downloads = range(input.each).map(() => actions.download(input.length).then(lengthOf));
      await actions.gate('backlog');
      let total = sum(await Promise.all(downloads));
      for (const _ of downloads) total += lengthOf((await events.waitFor('go')).payload);
      return total;
    }),

    workflow<{ count: number; length: number }>('downloader', async ({ actions, input }) =>
      sum(await Promise.all(range(input.count).map(() => actions.download(input.length).then(lengthOf)))),
    ),

    workflow<number>('too-many-calls', ({ actions, input }) =>
      Promise.all(range(input).map((value) => actions.work({ value }))),
    ),

    workflow<number>('too-many-dispatches', async ({ actions, input }) => {
      for (let sent = 0; sent < input; sent++) void actions.tell();
    }),

    workflow<{ steps: number; cause: string }>(
      'slow-replay',
      async ({ actions, input: { steps, cause } }) => {
        const think = (value: number): void => {
          if (!causes.has(cause)) return;
          causes.note(value === steps - 1 ? `${cause} ended` : cause);
          // It blocks the thread as computing would, and leaves the core to others.
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, slowStepMs);
        };
        let done = 0;
        await Promise.all(range(steps).map((value) => actions.work({ value }).then(() => think(done++))));
        await actions.gate(`${cause} gate`);
      },
    ),

    defineWorkflow({
      id: 'picky',
      version: 1,
      input: schema,
      actions,
      async run({ actions, continueAsNew, input }) {
        if (input === 'continue') return continueAsNew('input schema');
        return input === 'call' ? actions.checked('payload schema') : input;
      },
    }),

    workflow('recorded', (context) => record(context).then(() => 'recorded')),

    workflow<{ count: number; cause: string }>('hanging', async ({ actions, input: { count, cause } }) =>
      sum(await Promise.all(range(count).map((value) => actions.work({ value, cause })))),
    ),

    workflow<string>('crashing-handler', ({ actions, input }) =>
      actions.work({ value: 1, ms: 20, cause: input }),
    ),

    workflow<{ cause: string; after: 'timer' | 'call' }>('crashing-function', async (context) => {
      await (context.input.after === 'timer' ? context.sleep(20) : context.actions.work({ value: 0 }));
      crashIf(causes, context.input.cause);
      return 1;
    }),

    workflow<string>('asking', async ({ actions, events, input }) => {
      await actions.createHumanTask({ taskType, assignTo: { roles: [input] } });
      return (await events.waitFor('stop')).name;
    }),

    /** It ends, and so closes its task, as soon as the cause has gone. */
    workflow<string>('ending', async ({ actions, input }) => {
      await actions.createHumanTask({ taskType, assignTo: nobody });
      return actions.work({ value: 1, cause: input });
    }),

    /** It has timers, results and a task's deadlines coming, for as long as it is held. */
    workflow('held', async ({ actions, events, race, sleep }) => {
      const remindAfter = range(20).map((index) => `${200 * (index + 1)} ms` as const);
      await actions.createHumanTask({ taskType, assignTo: nobody, remindAfter });
      const keepBusy = async (): Promise<void> => {
        for (;;) await Promise.all([sleep(100), actions.work({ value: 0, ms: 100 })]);
      };
      await race([keepBusy, () => events.waitFor('stop')]);
      return (await events.waitFor('go')).payload;
    }),

    workflow<string>('sleeper', ({ sleep, input }) => sleep(new Date(input)).then(() => 'awake')),

    workflow<{ count: number; at: string }>('expiring', async ({ actions, input }) => {
      const request = { taskType, assignTo: nobody, expireAfter: new Date(input.at) };
      const tasks = await Promise.all(range(input.count).map(() => actions.askPerson(request)));
      return tasks.filter(({ outcome }) => outcome === 'expired').length;
    }),

    workflow<{ count: number; role: string }>('notifying', async ({ actions, events, input }) => {
      const request = { taskType, assignTo: { roles: [input.role] }, remindAfter: '100 ms' as const };
      await Promise.all(range(input.count).map(() => actions.createHumanTask(request)));
      return (await events.waitFor('stop')).name;
    }),

    workflow<number>('entity', async ({ actions, events, input, runId }) => {
      causes.note('entity entered');
      let total = 0;
      for (let value = 0; value < input; value++) {
        await actions.signalNext({ runId, value });
        total += (await events.waitFor('go')).payload as number;
      }
      return total;
    }),

    workflow<number>('wide', async ({ actions, data, fork, input, race, sleep }) => {
      const branch = (value: number) => async () => {
        await sleep(1 + (value % 100));
        data.set(`branch ${value}`, await race([() => actions.work({ value }), () => sleep('1 hour')]));
      };
      await fork('all', Object.fromEntries(range(input).map((value) => [`b${value}`, branch(value)])));
      return sum(range(input).map((value) => data.get(`branch ${value}`) as number));
    }),
  ];

  return {
    workflows,
    services: [shared],
    recorders: [recorderWith(causes)],
    directory: directoryWith(causes),
    forms: [{ name: taskType, jsonSchema: { type: 'object', properties: { note: { type: 'string' } } } }],
    taskDefinitions: [{ taskType, name: 'Notice', form: taskType }],
    notifications: {
      inboxUrl: `http://${hosts.webhook}/inbox`,
      email: { smtp: `smtp://${hosts.mail}`, from: 'tasks@batonflow.test' },
      webhook: true,
      allowedHosts: [hosts.webhook],
      batchWindow: 10,
    },
  };
}
