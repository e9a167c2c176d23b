import { DBOS } from '@dbos-inc/dbos-sdk';
import type { OpenSystem } from './system.ts';

export const open: OpenSystem = async (systemDatabaseUrl, step) => {
  const durableStep = (value: number): Promise<number> => DBOS.runStep(() => step(value), { name: 'step' });
  const steps = DBOS.registerWorkflow(
    async (input: number) => durableStep(await durableStep(await durableStep(input))),
    { name: 'steps' },
  );
  // Direct starts with no queue, and a pool of 10: the same size as Batonflow's.
  DBOS.setConfig({
    name: 'bench',
    systemDatabaseUrl,
    systemDatabasePoolSize: 10,
    enableOTLP: false,
    logLevel: 'error',
  });
  await DBOS.launch();
  return {
    runSteps: async (input) => (await DBOS.startWorkflow(steps)(input)).getResult(),
    close: () => DBOS.shutdown(),
  };
};
