import { expect } from 'vitest';
import { serverTest } from '../../../test/support/app.ts';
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
