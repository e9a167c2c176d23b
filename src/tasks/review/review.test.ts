// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Batonflow's expressions

import { defineWorkflow, directoryOf } from 'batonflow';
import { createClient } from 'batonflow/client';
import { createTestEngine } from 'batonflow/testing';
import { expect, onTestFinished } from 'vitest';
import { day, hour, minute, pureTest, serverTest, test } from '../../../test/support/app.ts';
import { startMailServer } from '../../../test/support/channels.ts';
import { approvalForm, idsOf, refusalOf, startInbox, yes } from '../../../test/support/inbox.ts';
import { serveEngine } from '../../../test/support/serve-engine.ts';

const eligibleIf = '${(person.attributes.limit ?? 0) >= contextData.amount}';
const byManager = { assignTo: { requesterManager: true } };
const upTo = (amount, more = byManager) => ({ eligibleIf, contextData: { amount }, ...more });

/** Erin reports to Ann, Ann to Max, and Max to Zoe. Tests change `staff` as they go. */
async function startCompany(options = {}) {
  const staff = {
    erin: { manager: 'ann' },
    ann: { manager: 'max', roles: ['manager'], attributes: { limit: 1000 } },
    max: { manager: 'zoe', roles: ['manager'], attributes: { limit: 5000 } },
    zoe: { attributes: { limit: 50_000 } },
    sam: { attributes: { limit: 100 } },
    tom: { attributes: { limit: '9000' } },
    olga: { roles: ['admin'], email: 'olga@acme.test', canAnswer: false },
  };
  const state = { isDown: false };
  const ask =
    (method) =>
    (...given) => {
      if (state.isDown) throw new Error('Down');
      const people = Object.entries(staff).map(([userId, person]) => ({ tenant: 'acme', userId, ...person }));
      return directoryOf(people)[method](...given);
    };
  const directory = { find: ask('find'), holdersOf: ask('holdersOf'), search: ask('search') };
  const app = await startInbox({ directory, ...options });
  const as = (userId) => app.as(userId, staff[userId]?.roles);
  const admin = app.admin().tasks;
  const pass = (ms) => app.advance(ms).then(() => app.idle());
  const away = (userId, substitute, until = '1 day') =>
    as(userId)
      .people.addAbsence({ substitute, until })
      .then(() => app.idle());
  const last = async (taskId, action) =>
    (await admin.history(taskId)).items.findLast((entry) => entry.action === action)?.details;
  const ask1 = async (request) => admin.get((await app.ask(request)).taskId);
  return { app, staff, state, as, admin, pass, away, last, ask: ask1 };
}

test('a request climbs to the first manager who can decide it, and says why there is none', async () => {
  const { app, staff, as, admin, pass, away, last, ask } = await startCompany();
  const small = await ask(upTo(500));
  expect([small.assignment.users, small.awaitsManager]).toEqual([['ann'], false]);
  expect((await as('ann').notifications.list()).items).toMatchObject([{ kind: 'assignment' }]);
  const large = await ask({ ...upTo(2000), exclude: ['max'] });
  expect(await last(large.taskId, 'assigned')).toMatchObject({
    after: { assignment: { users: ['zoe'] } },
    passedOver: [
      { userId: 'ann', why: 'not_eligible' },
      { userId: 'max', why: 'excluded' },
    ],
  });

  // Sam may decide up to 100 for Ann. What is above that moves on, also if she already had it.
  await away('ann', 'sam');
  expect((await admin.get(small.taskId)).assignment.users).toEqual(['ann', 'max']);
  expect(await refusalOf(as('sam').tasks.complete(small.taskId, yes))).toMatch(/^not_eligible/);
  expect((await ask(upTo(500))).assignment.users).toEqual(['max']);
  const tiny = await ask(upTo(50));
  expect((await as('sam').tasks.complete(tiny.taskId, yes)).actor.onBehalfOf).toBe('ann');

  // The chain is a circle through the requester.
  staff.zoe.manager = 'erin';
  const huge = await ask(upTo(90_000));
  expect(huge).toMatchObject({
    awaitsManager: true,
    attention: { cause: 'no_one_eligible', remedy: 'update_directory' },
  });
  expect(await refusalOf(admin.reassign(huge.taskId, { users: ['zoe'] }))).toMatch(/^not_eligible/);
  expect(await admin.candidates(huge.taskId, { for: 'reassign' })).toEqual([]);
  delete staff.erin.manager;
  const orphan = await ask(byManager);
  expect(orphan.attention).toMatchObject({ cause: 'no_manager', remedy: 'reassign' });
  expect(await idsOf(admin.list({ view: 'attention' }))).toEqual([huge.taskId, orphan.taskId]);
  expect((await admin.count({ view: 'attention' })).total).toBe(2);
  expect(await idsOf(as('max').tasks.list({ view: 'attention' }))).toEqual([]);
  await admin.reassign(orphan.taskId, { users: ['tom'] });

  Object.assign(staff, { erin: { manager: 'zoe' }, zoe: { attributes: { limit: 100_000 } } });
  await pass(15 * minute);
  expect(await idsOf(admin.list({ view: 'attention' }))).toEqual([]);
  expect((await admin.get(orphan.taskId)).assignment.users).toEqual(['tom']);
  expect(await app.actionsIn(huge.taskId)).toEqual([
    'created',
    'attention_needed',
    'assigned',
    'attention_cleared',
  ]);
  expect((await as('zoe').tasks.complete(huge.taskId, yes)).status).toBe('completed');
});

serverTest('only a person who is eligible at that moment answers, or is handed the task', async () => {
  const { app, staff, as, admin, away, ask } = await startCompany();
  const [ann, max] = [as('ann').tasks, as('max').tasks];
  const { taskId } = await ask(upTo(2000, { showToRequester: true }));
  expect([await idsOf(ann.list()), await idsOf(max.list())]).toEqual([[], [taskId]]);
  expect((await as('ann').notifications.list()).items).toEqual([]);
  const shown = await ann.get(taskId);
  expect([shown.actions.includes('complete'), shown.barred.code]).toEqual([false, 'not_eligible']);
  expect((await as('erin').tasks.get(taskId)).barred.code).toBe('separation_of_duties');
  await away('zoe', 'sam');
  const before = await app.dump();
  for (const [attempt, refusal] of [
    [() => ann.complete(taskId, yes), /^not_eligible/],
    [() => ann.claim(taskId), /^not_eligible/],
    [() => as('erin').tasks.complete(taskId, yes), /^separation_of_duties/],
    [() => max.delegate(taskId, 'tom'), /^not_eligible.*"tom"/],
    [() => max.delegate(taskId, 'zoe'), /^invalid_assignment.*is away until 2030-01-08/],
    [() => admin.reassign(taskId, { users: ['zoe'] }), /^invalid_assignment.*is away/],
    [() => admin.reassign(taskId, { users: ['max', 'sam'] }), /^not_eligible.*"sam"/],
    [() => admin.reassign(taskId, { users: ['olga'] }), /may not answer tasks/],
  ])
    expect(await refusalOf(attempt())).toMatch(refusal);
  expect(await app.dump()).toEqual(before);
  expect(await max.candidates(taskId, { for: 'delegate' })).toEqual([]);
  await as('zoe').people.clearAbsence();
  expect(await max.candidates(taskId, { for: 'delegate' })).toEqual([{ userId: 'zoe' }]);

  await max.delegate(taskId, 'zoe');
  expect(await idsOf(max.list({ view: 'delegated' }))).toEqual([taskId]);
  await app.idle();
  staff.zoe.attributes.limit = 1;
  expect(await refusalOf(as('zoe').tasks.complete(taskId, yes))).toMatch(/^not_eligible/);
  await max.unclaim(taskId);
  await app.idle();
  staff.ann.attributes.limit = 2000;
  expect((await ann.get(taskId)).barred).toBe(null);
  expect((await ann.complete(taskId, yes)).status).toBe('completed');

  // As text, "9000" would come after "10000". A missing value differs from everything.
  const toTom = { assignTo: { users: ['tom'] } };
  for (const request of [
    upTo('10000', toTom),
    { ...toTom, eligibleIf: "${person.attributes.unit != 'sales'}" },
  ]) {
    const task = await ask(request);
    expect(task.attention.cause).toBe('no_one_eligible');
    expect(await refusalOf(as('tom').tasks.complete(task.taskId, yes))).toMatch(/^not_eligible/);
  }
});

serverTest('a task that no one present can answer escalates at once, or needs attention', async () => {
  const { app, staff, as, admin, pass, away, last, ask } = await startCompany();
  const toAnn = { assignTo: { users: ['ann'] } };
  const up = { after: '3 days', to: { assigneeManager: true } };
  const escalating = await ask({ ...toAnn, delegable: false, escalate: [up, { ...up, after: '4 days' }] });
  const stuck = await ask({ ...toAnn, delegable: false });
  const covered = await ask({ assignTo: { roles: ['manager'] } });
  await away('ann', 'sam', '1 hour');
  expect(await last(escalating.taskId, 'escalated')).toMatchObject({
    cause: 'everyone_away',
    after: { assignment: { users: ['ann', 'max'] } },
  });
  expect((await admin.get(stuck.taskId)).attention.cause).toBe('everyone_away');
  await as('sam').tasks.claim(covered.taskId);
  await pass(hour);
  expect((await admin.get(stuck.taskId)).attention).toBe(null);
  expect((await admin.get(covered.taskId)).status).toBe('pending');
  expect((await last(covered.taskId, 'unclaimed')).reason).toBe('The absence has ended.');
  await pass(4 * day);
  expect(await admin.get(escalating.taskId)).toMatchObject({
    escalationLevel: 2,
    assignment: { users: ['ann', 'max', 'zoe'] },
  });

  for (const [request, cause] of [
    [{ assignTo: { users: ['anne'] } }, 'unknown_person'],
    [{ assignTo: { roles: ['finance'] } }, 'empty_role'],
    [{ quorum: 3 }, 'quorum_out_of_reach'],
    [{ exclude: ['ann', 'max'] }, 'everyone_excluded'],
  ])
    expect((await ask(request)).attention.cause).toBe(cause);

  await as('max').tasks.claim(covered.taskId);
  delete staff.max;
  await app.advance(15 * minute);
  await app.idle();
  expect((await as('ann').tasks.complete(covered.taskId, yes)).status).toBe('completed');
});

serverTest('a change in the directory reaches more tasks than one page holds', async () => {
  const many = defineWorkflow({
    id: 'many',
    version: 1,
    async run({ actions, sleep }) {
      const request = { taskType: 'approval', assignTo: { users: ['sam'] } };
      await Promise.all(Array.from({ length: 510 }, () => actions.createHumanTask(request)));
      await sleep('1 day');
    },
  });
  const { app, staff, admin, pass } = await startCompany({ workflows: [many] });
  await app.started('many');
  delete staff.sam;
  await pass(15 * minute);
  expect((await admin.count({ view: 'attention' })).total).toBe(510);
});

serverTest('while the directory is down, nothing is lost, approved or escalated', async () => {
  const { state, as, admin, pass, ask } = await startCompany();
  const due = await ask({ ...upTo(500), escalate: { after: '1 hour', to: { assigneeManager: true } } });
  state.isDown = true;
  const fresh = await ask({ ...byManager, escalate: { after: '1 day', to: { users: ['zoe'] } } });
  await pass(minute);
  expect((await admin.get(fresh.taskId)).attention).toBe(null);
  await pass(hour);
  expect(await refusalOf(as('ann').tasks.complete(due.taskId, yes))).toMatch(/^directory_unavailable/);
  const waiting = { status: 'pending', escalationLevel: 0 };
  expect(await admin.get(due.taskId)).toMatchObject({ ...waiting, attention: null });
  expect(await admin.get(fresh.taskId)).toMatchObject({
    ...waiting,
    attention: { cause: 'directory_unavailable' },
  });
  expect(await idsOf(admin.list({ view: 'attention' }))).toEqual([fresh.taskId]);
  state.isDown = false;
  await pass(minute);
  expect(await admin.get(fresh.taskId)).toMatchObject({
    ...waiting,
    assignment: { users: ['ann'] },
    attention: null,
  });
  expect((await admin.get(due.taskId)).assignment.users).toEqual(['ann', 'max']);
  expect((await as('ann').tasks.complete(due.taskId, yes)).status).toBe('completed');
});

serverTest(
  "a tenant cannot loosen the rules of a system's task definition, and the host's code can",
  async () => {
    const definition = { taskType: 'approval', name: 'Approval', form: 'approval' };
    const defaultRules = { quorum: 2, eligibleIf, delegable: false };
    const { app, as, admin, ask } = await startCompany({
      taskDefinitions: [{ ...definition, defaultRules }],
    });
    const { taskDefinitions, documents } = as('olga');
    const put = (rules) => taskDefinitions.put({ ...definition, defaultRules: rules });
    expect(await refusalOf(put({ quorum: 1 }))).toMatch(/defaultRules.quorum: cannot loosen/);
    expect(await refusalOf(put({ eligibleIf: '${person.limit > 1}' }))).toMatch(/reads person.limit/);
    expect(await refusalOf(put({ expireAfter: '2031-01-01T00:00Z' }))).toMatch(/must be a duration/);
    expect((await put({ eligibleIf: '${true}', expireAfter: '1 day' })).defaultRules.expireAfter).toBe(
      '1 day',
    );

    const loose = { contextData: { amount: 2000 }, quorum: 1, eligibleIf: '${true}' };
    const step = {
      id: 'ask',
      type: 'task',
      taskType: 'approval',
      assignTo: { roles: ['manager'] },
      ...loose,
    };
    await documents.publish({
      id: 'own',
      version: 1,
      steps: [
        { ...step, onRejection: 'no' },
        { id: 'yes', type: 'complete' },
        { id: 'no', type: 'complete' },
      ],
    });
    const byDocument = await admin.get((await app.ask({}, 'own')).taskId);
    for (const task of [await ask({ contextData: loose.contextData }), byDocument]) {
      expect([task.quorum, task.expiresAt !== null]).toEqual([2, true]);
      expect(await refusalOf(as('ann').tasks.complete(task.taskId, yes))).toMatch(/^not_eligible/);
    }
    expect((await as('ann').tasks.complete((await ask(loose)).taskId, yes)).status).toBe('completed');
  },
);

test('a person plans several absences, in process and through the client', async () => {
  const { app, as, away } = await startCompany();
  const baseUrl = await serveEngine(() => app.engine, {
    authenticate: () => ({ tenant: 'acme', userId: 'ann', rights: ['tasks:work'] }),
  });
  const { people } = createClient({ baseUrl: `${baseUrl}/`, token: 'any' });
  await away('tom', 'zoe', '3 days');
  const later = await people.addAbsence({ substitute: 'sam', from: '5 days', until: '6 days' });
  const sooner = await people.addAbsence({ substitute: 'tom', from: '2 days', until: '5 days' });
  expect([later.substituteAway, sooner.substituteAway.length]).toEqual([undefined, 1]);
  const listed = async () => (await people.listAbsences()).map(({ absenceId }) => absenceId);
  expect(await listed()).toEqual([sooner.absenceId, later.absenceId]);
  expect(await refusalOf(people.addAbsence({ substitute: 'sam', until: '3 days' }))).toMatch(
    /^absence_overlaps/,
  );
  expect(await refusalOf(people.addAbsence({ substitute: 'olga', until: '1 day' }))).toMatch(
    /may not answer/,
  );
  expect(await refusalOf(people.listAbsences({ userId: 'tom' }))).toMatch(/^forbidden/);
  const offered = await people.substitutes({ until: '1 day' });
  expect(offered.map(({ userId }) => userId)).toEqual(['erin', 'max', 'zoe', 'sam']);
  await people.removeAbsence(sooner.absenceId);
  expect(await refusalOf(people.removeAbsence(sooner.absenceId))).toMatch(/^absence_not_found/);
  const racing = ['sam', 'max'].map((substitute) =>
    as('ann').people.addAbsence({ substitute, until: '1 day' }),
  );
  expect((await Promise.allSettled(racing)).map(({ status }) => status).sort()).toEqual([
    'fulfilled',
    'rejected',
  ]);
  const only = await as('ann').people.setAbsence({ substitute: 'max', until: '9 days' });
  expect(await listed()).toEqual([only.absenceId]);
});

serverTest('administrators get one mail for all that is stuck, and another only for news', async () => {
  const mail = await startMailServer();
  const stalls = defineWorkflow({
    id: 'stalls',
    version: 1,
    run: ({ actions }) => actions.askPerson({ taskType: 'misspelt' }),
  });
  const { app, pass, ask } = await startCompany({
    workflows: [stalls],
    administrators: { roles: ['admin'] },
    notifications: { inboxUrl: 'https://tasks.test/', email: { smtp: mail.smtp, from: 'tasks@acme.test' } },
    pollInterval: 4,
  });
  const toNoOne = { assignTo: { roles: ['finance'] }, dueDate: null };
  for (let count = 0; count < 3; count++) await ask(toNoOne);
  await pass(minute);
  await expect.poll(() => mail.accepted).toMatchObject([{ recipients: 'olga@acme.test' }]);
  expect(mail.accepted[0].text).toMatch(/no one can finish: 3\s+https:\/\/tasks.test\/#\/attention/);
  await app.started('stalls');
  await pass(2 * minute);
  await ask(toNoOne);
  await pass(15 * minute);
  await expect.poll(() => mail.accepted).toHaveLength(2);
  expect(mail.accepted[1].text).toMatch(/finish: 4.*stalled: 1/s);
});

pureTest('the test kit finds the manager, and stops when an absence begins', async () => {
  const person = (userId, manager) => ({ tenant: 'acme', userId, manager });
  const run = ({ actions }) =>
    actions.askPerson({ form: { jsonSchema: approvalForm.jsonSchema }, ...byManager });
  const engine = await createTestEngine({
    workflows: [defineWorkflow({ id: 'ask', version: 1, run })],
    directory: directoryOf([person('erin', 'ann'), person('ann', 'max'), person('max')]),
  });
  onTestFinished(() => engine.close());
  const as = (userId) => engine.as({ tenant: 'acme', userId });
  await as('erin').runs.start('ask');
  await as('ann').people.addAbsence({ substitute: 'erin', from: '1 day', until: '2 days' });
  expect([(await as('ann').tasks.count()).total, (await as('max').tasks.count()).total]).toEqual([1, 0]);
  await engine.advance('3 days');
  expect((await as('max').tasks.count()).total).toBe(1);
});

test('a task for people who were just found present needs no review, until one plans an absence', async () => {
  const { app, staff, admin, pass, away, ask } = await startCompany();
  const forSam = { assignTo: { users: ['sam'] }, delegable: false };
  await ask(forSam);
  delete staff.sam;
  const unreviewed = await ask(forSam);
  expect(unreviewed.attention).toBeNull();
  await pass(10 * minute);
  expect((await admin.get(unreviewed.taskId)).attention.cause).toBe('unknown_person');
  expect((await ask(forSam)).attention.cause).toBe('unknown_person');
  expect(await app.engine.metrics()).toContain('\nbatonflow_tasks_untakeable 3\n');

  const forTom = { ...forSam, assignTo: { users: ['tom'] } };
  await ask(forTom);
  await away('tom', 'zoe');
  expect((await ask(forTom)).attention.cause).toBe('everyone_away');
});
