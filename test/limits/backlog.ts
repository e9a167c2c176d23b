import { createEngine, defineWorkflow } from 'batonflow';
import { quiet, times } from './stage.ts';

// No handler finishes until every start has been accepted.

let release = () => {};
const released = new Promise((resolve) => {
  release = resolve;
});
const handled = new Set();
const slow = defineWorkflow({
  id: 'slow',
  version: 1,
  actions: { work: ({ index }) => released.then(() => void handled.add(index)) },
  run: ({ actions, input }) => actions.work(input),
});
const engine = await createEngine({ database: process.env.DATABASE_URL, workflows: [slow], logger: quiet });
await engine.start();

const { runs } = engine.asSystem('acme');
const text = 'x'.repeat(30_000);
const started = [];
while (started.length < 20_000) {
  const wave = times(500, (index) => runs.start('slow', { index: started.length + index, text }));
  started.push(...(await Promise.all(wave)));
}
release();
await Promise.all(started.map(({ runId }) => runs.result(runId)));
await engine.close();
console.log(JSON.stringify({ started: started.length, handled: handled.size }));
