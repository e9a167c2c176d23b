import { DBOS, DBOSClient } from '@dbos-inc/dbos-sdk';
import type { Setup } from '../setup.ts';
import type { Client, Step, Worker } from './system.ts';

// Unless told otherwise, `recv` gives up after a minute.
const timeoutSeconds = 86_400;

export async function open(setup: Setup, step: Step): Promise<Worker> {
  const durableStep = (value: number): Promise<number> => DBOS.runStep(() => step(value), { name: 'step' });
  const steps = DBOS.registerWorkflow(
    async (input: number) => durableStep(await durableStep(await durableStep(input))),
    { name: 'steps' },
  );
  const approval = DBOS.registerWorkflow(
    async (input: number) => {
      const first = await durableStep(input);
      return durableStep(first + ((await DBOS.recv<number>('go', { timeoutSeconds })) as number));
    },
    { name: 'approval' },
  );
  const child = DBOS.registerWorkflow(durableStep, { name: 'child' });
  const parent = DBOS.registerWorkflow(
    async (first: number, count: number) => {
      const handles = await Promise.all(
        Array.from({ length: count }, (_, index) => DBOS.startWorkflow(child)(first + index)),
      );
      return Promise.all(handles.map((handle) => handle.getResult()));
    },
    { name: 'parent' },
  );
  // Direct starts with no queue, and as many connections as Batonflow has: 10, and one to listen on.
  DBOS.setConfig({
    name: 'bench',
    systemDatabaseUrl: setup.databaseUrl,
    systemDatabasePoolSize: 11,
    enableOTLP: false,
    logLevel: 'error',
  });
  await DBOS.launch();
  return {
    runSteps: async (input) => (await DBOS.startWorkflow(steps)(input)).getResult(),
    runChildren: async (first, count) => (await DBOS.startWorkflow(parent)(first, count)).getResult(),
    async startApproval(input) {
      // The handle has the result without asking the database.
      const handle = await DBOS.startWorkflow(approval)(input);
      return { id: handle.workflowID, result: () => handle.getResult() };
    },
    signal: (id, value) => DBOS.send(id, value, 'go'),
    // Its default of a second between looks would add to the time of a restart.
    resultOf: async (id) => (await DBOS.getResult<number>(id, { pollingIntervalMs: 10 })) as number,
    close: () => DBOS.shutdown(),
  };
}

export async function connect(setup: Setup): Promise<Client> {
  const client = await DBOSClient.create({ systemDatabaseUrl: setup.databaseUrl as string });
  return { signal: (id, value) => client.send(id, value, 'go'), close: () => client.destroy() };
}
