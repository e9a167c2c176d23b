// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are expressions
import { directoryOf } from 'batonflow';
import { expect } from 'vitest';
import { hour, serverTest, startApp } from '../../test/support/app.ts';
import { setBudget } from '../../test/support/isolation.ts';

const staff = directoryOf([
  { tenant: 'acme', userId: 'carl', roles: ['contractor'] },
  { tenant: 'acme', userId: 'fay', roles: ['finance'] },
]);
const claim = (version, roles = ['finance']) => ({
  id: 'claim',
  version,
  steps: [
    {
      id: 'ask',
      type: 'approval',
      stages: [{ name: 'Finance', when: "${requester.roles.includes('contractor')}", assignTo: { roles } }],
      onRejection: 'end',
    },
    { id: 'end', type: 'complete' },
  ],
});

serverTest('an outage of the directory neither stops publishing nor skips a stage', async () => {
  let outage = null;
  let calls = 0;
  const ask =
    (name) =>
    (...given) => {
      calls++;
      return outage ? outage() : staff[name](...given);
    };
  const directory = { find: ask('find'), holdersOf: ask('holdersOf'), search: ask('search') };
  const app = await startApp({ directory, pollInterval: 10 });
  const { documents, runs } = app.as('carl');
  const fail = () => Promise.reject(new Error('Down'));
  const warnings = [
    { path: '', message: expect.stringContaining('were not checked') },
    { path: 'steps[0].stages', message: expect.stringContaining('all have a condition') },
  ];

  setBudget('directoryMs', 20);
  for (const [index, how] of [() => new Promise(() => {}), fail].entries()) {
    [outage, calls] = [how, 0];
    expect(await documents.check(claim(index + 1, ['finance', 'legal']))).toEqual({ issues: [], warnings });
    expect(calls).toBeLessThan(2);
    expect(await documents.publish(claim(index + 1))).toMatchObject({ duplicate: false, warnings });
    // As when a program starts again.
    calls = 0;
    expect(await documents.publish(claim(index + 1))).toMatchObject({ duplicate: true });
    expect(calls).toBe(0);
  }

  setBudget('directoryMs', hour);
  const { runId } = await runs.start('claim');
  await expect
    .poll(() => runs.get(runId))
    .toMatchObject({ status: 'stalled', error: { code: 'directory_unavailable' } });
  outage = null;
  await expect
    .poll(async () => (await app.as('fay', ['finance']).tasks.list({ runId })).items)
    .toHaveLength(1);
});
