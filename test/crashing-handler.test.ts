import { expect, inject, test } from 'vitest';
import { projectRoot, startProcess } from './support/processes.ts';
import { emptyDatabase, emptyDataDir } from './support/storage.ts';

async function outlive(storage) {
  const parameters = [`${projectRoot}test/fixtures/outbox-worker.js`, JSON.stringify(storage)];
  for (let crashes = 0; crashes <= 6; crashes++) {
    const { code, output } = await startProcess(process.execPath, parameters).exited;
    if (code === 0) return JSON.parse(/Outcomes: (.*)/.exec(output)[1]);
    expect(output).toContain('A forgotten promise');
  }
  return 'The workers keep crashing';
}

const onlyTheCulprit = [['stalled interrupted'], Array(10).fill('completed done')];

test.skipIf(!inject('serverUrl'))('a handler that ends its process stalls only its own run', async () => {
  expect(await outlive({ database: await emptyDatabase({ migrated: true }) })).toEqual(onlyTheCulprit);
});

test('on the embedded database too', async () => {
  expect(await outlive({ dataDir: emptyDataDir({ migrated: true }) })).toEqual(onlyTheCulprit);
});
