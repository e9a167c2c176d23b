import { expect } from 'vitest';
import { serverTest } from '../../../test/support/app.ts';
import { refusalOf, startInbox, yes } from '../../../test/support/inbox.ts';

serverTest("a tenant's definition of a system type cannot let people decide their own requests", async () => {
  const app = await startInbox();
  const definitionOf = (taskType) => ({ taskType, name: 'Approval', form: 'approval' });
  const put = (taskType, defaultRules) =>
    app.as('erin').taskDefinitions.put({ ...definitionOf(taskType), defaultRules });
  const decideOwn = async (taskType) =>
    app.tasksOf('erin', 'manager').complete((await app.ask({ taskType })).taskId, yes);
  for (const rule of ['excludeRequester', 'veto'])
    expect(await refusalOf(put('approval', { [rule]: false }))).toContain(`${rule}: cannot loosen`);

  await put('own', { excludeRequester: false });
  expect((await decideOwn('own')).status).toBe('completed');
  await app.restart({ taskDefinitions: [definitionOf('own')] });
  expect(await refusalOf(decideOwn('own'))).toMatch(/No one decides their own request/);
});
