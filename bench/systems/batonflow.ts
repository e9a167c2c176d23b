import { createEngine, defineWorkflow } from '../../dist/index.js';
import type { OpenSystem } from './system.ts';

export const open: OpenSystem = async (database, step) => {
  const steps = defineWorkflow({
    id: 'steps',
    version: 1,
    actions: { step },
    async run({ input, actions }) {
      return actions.step(await actions.step(await actions.step(input as number)));
    },
  });
  const engine = await createEngine({ database, workflows: [steps] });
  await engine.start();
  const { runs } = engine.asSystem('bench');
  return {
    runSteps: async (input) => runs.result((await runs.start('steps', input)).runId),
    close: () => engine.close(),
  };
};
