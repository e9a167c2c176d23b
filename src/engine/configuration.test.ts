import { readdirSync } from 'node:fs';
import { call, createEngine, defineService, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, pureTest } from '../../test/support/app.ts';
import { freePort } from '../../test/support/cluster.ts';
import { scratchDirectory } from '../../test/support/storage.ts';

const handle = async () => {};
const flow = (more) => defineWorkflow({ id: 'flow', version: 1, run: handle, ...more });
const billing = defineService('billing', { charge: { handle } });
const form = (jsonSchema) => ({ forms: [{ name: 'form', jsonSchema }] });

pureTest.each([
  [/workflow"/, () => ({ workflow: [] })],
  [/database: must be a pg.Pool or a connection string/, () => ({ database: 'mysql://db' })],
  [/database: must be/, () => ({ database: '' })],
  [/lease: .* is not a duration/, () => ({ lease: 'long' })],
  [/workflows\[0\]/, () => ({ workflows: [undefined] })],
  [/version/, () => ({ workflows: [flow({ version: '1' })] })],
  [/id: must be made of letters/, () => ({ workflows: [flow({ id: 'my flow' })] })],
  [/run: must be a function/, () => ({ workflows: [flow({ run: undefined })] })],
  [/input: must be a Standard Schema/, () => ({ workflows: [flow({ input: { type: 'object' } })] })],
  [
    /signals.paid: must be a Standard Schema, or true/,
    () => ({ workflows: [flow({ signals: { paid: {} } })] }),
  ],
  [
    /no signal may start with "Task:"/,
    () => ({ workflows: [flow({ signals: { 'Task:1:Complete': true } })] }),
  ],
  [/actions.pay: must be call/, () => ({ workflows: [flow({ actions: { pay: billing.charge } })] })],
  [
    /"createHumanTask", which is built in/,
    () => ({ workflows: [flow({ actions: { createHumanTask: handle } })] }),
  ],
  [/"flow" v1 is given twice/, () => ({ workflows: [flow(), flow()] })],
  [/target of call\(\)/, () => call(billing.chrage)],
  [/compensate: must be an operation/, () => call(billing.charge, { compensate: billing.refund })],
  [/retry.maxAttempts/, () => call(billing.charge, { retry: { maxAttempts: 0 } })],
  [/timeout: must be from 1 ms to 24 hours/, () => call(billing.charge, { timeout: '30 days' })],
  [/charge.handle: must be a function/, () => defineService('billing', { charge: { handle: 1 } })],
  [
    /destination "biling" is named after none/,
    () => ({ services: [billing], destinations: { biling: { deliver: handle } } }),
  ],
  [/identity.keys\[0\]: .*32 characters/, () => ({ identity: { keys: ['short'] } })],
  [/recorders\[0\]: must have/, () => ({ recorders: [{ name: 'audit' }] })],
  [/"billing.charge" is given twice/, () => ({ services: [billing, billing] })],
  [/services\[0\]: must be made by defineService/, () => ({ services: [{ charge: { handle } }] })],
  [
    /form "form" is not valid: jsonSchema\.properties\.a\.type/,
    () => form({ properties: { a: { type: 'text' } } }),
  ],
  [
    /form "form" is not valid: jsonSchema\.\$ref: .*Nothing is fetched/,
    () => form({ $ref: 'https://example.com/other' }),
  ],
  [/form "form" is not valid: jsonSchema\.pattern: must be a valid pattern/, () => form({ pattern: '(' })],
  [
    /names the form "fom". The forms are: form/,
    () => ({ ...form({}), taskDefinitions: [{ taskType: 't', name: 'T', form: 'fom' }] }),
  ],
])('a wrong configuration is refused before anything is written: %s', async (message, configure) => {
  const dataDir = scratchDirectory();
  const error = await failureOf((async () => createEngine({ dataDir, ...configure() }))());
  expect(error).toMatchObject({ code: 'invalid_configuration', message: expect.stringMatching(message) });
  expect(readdirSync(dataDir)).toEqual([]);
});

pureTest('a database that cannot be reached is reported without its password', async () => {
  const { code, message } = await failureOf(
    createEngine({ database: `postgres://me:secret@127.0.0.1:${await freePort()}/db` }),
  );
  expect([code, message]).toEqual(['database_unavailable', expect.stringContaining('ECONNREFUSED')]);
  expect(message).not.toContain('secret');
});
