import assert from 'node:assert/strict';
import { fromCallers } from './callers.ts';
import type { OpenSystem } from './systems/system.ts';

// One system's rounds of the steps workload, in a process of its own. It sends its rates to its parent.

const workflows = 2000;
const rounds = 3;
const [name, databaseUrl = '', callers = '64'] = process.argv.slice(2);

let stepsRun = 0;
const { open } = (await import(`./systems/${name}.ts`)) as { open: OpenSystem };
const system = await open(databaseUrl, async (value) => {
  stepsRun++;
  return value + 1;
});

async function round(): Promise<number> {
  stepsRun = 0;
  const began = performance.now();
  await fromCallers(Number(callers), workflows, async (input) =>
    assert.equal(await system.runSteps(input), input + 3),
  );
  const seconds = (performance.now() - began) / 1000;
  assert.equal(stepsRun, workflows * 3);
  return workflows / seconds;
}

await round();
const rates: number[] = [];
while (rates.length < rounds) rates.push(await round());
await system.close();
process.send?.(rates, () => process.exit(0));
