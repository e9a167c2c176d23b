import { defineWorkflow, directoryOf } from 'batonflow';
import { expect } from 'vitest';
import { serverTest, startApp } from '../../../test/support/app.ts';
import { startOffice } from '../../../test/support/collaboration.ts';
import { commandLine } from '../../../test/support/command-line.ts';

serverTest('a request is sent back, followed and answered on the command line', async () => {
  const { app, ask } = await startOffice({ encryption: undefined });
  const taskId = await ask();
  const batonflow = commandLine({ database: app.database });
  const acme = (line) => batonflow(`${line} -t acme`);
  expect((await acme(`tasks send-back ${taskId} --as max --role manager --reason Why?`)).code).toBe(0);
  const { out } = await acme('requests list --as erin --status NEEDS_REPLY');
  expect(out).toMatch(/needs_reply .* role:manager/);
  expect((await acme(`tasks reply ${taskId} --as erin --text Because`)).code).toBe(0);
  const [{ runId }] = (await app.runs.list()).items;
  const { json } = await acme(`requests get ${runId} --as erin --json`);
  expect(json).toMatchObject({ status: 'waiting', messages: [{ text: 'Why?' }, { text: 'Because' }] });
});

serverTest('an amendment is listed, and a stuck task is checked again, on the command line', async () => {
  const stages = [{ name: 'Finance', assignTo: { roles: ['finance'] } }];
  const run = ({ actions }) => actions.requestApproval({ stages });
  const workflows = [defineWorkflow({ id: 'purchase', version: 1, amendable: true, run })];
  const people = [{ tenant: 'acme', userId: 'erin' }];
  const app = await startApp({ workflows, directory: directoryOf(people), encryption: undefined });
  const acme = (line, more = []) =>
    commandLine({ database: app.database, directory: directoryOf([...people, ...more]) })(`${line} -t acme`);
  const { runs } = app.as('erin');
  const { runId } = await runs.start('purchase', { amount: 900 });
  await app.idle();
  await runs.amend(runId, { amount: 800 }, { reason: 'Discount' });
  await app.idle();
  expect((await acme(`runs rounds ${runId}`)).out).toMatch(/^2 .*erin +Discount .*amount.*900.*800/m);

  const [{ taskId }] = (await app.engine.asSystem('acme').tasks.list({ runId })).items;
  expect((await acme(`tasks recheck ${taskId}`)).out).toContain('needs attention');
  const fay = { tenant: 'acme', userId: 'fay', roles: ['finance'] };
  expect((await acme(`tasks recheck ${taskId}`, [fay])).out).toContain('has someone who can answer it');
});
