// biome-ignore-all lint/suspicious/noTemplateCurlyInString: documents hold expressions
import { defineService, directoryOf, PermanentError } from 'batonflow';
import fc from 'fast-check';
import { expect } from 'vitest';
import { z } from 'zod';
import { hour, minute, serverTest, startApp } from '../../test/support/app.ts';
import { long } from '../../test/support/long.ts';

// Generated documents and moves go through a trial and through the engine, which must agree after every move.

const staff = {
  erin: { manager: 'max', roles: ['legal'] },
  max: { manager: 'mia', roles: ['finance'], attributes: { limit: 500 } },
  mia: { attributes: { limit: 5000 } },
  fay: { manager: 'mia', roles: ['finance', 'legal'], attributes: { limit: 5000 } },
  lee: { roles: ['legal'] },
  // Only ever a substitute.
  sam: { attributes: { limit: 5000 } },
};
const maxTurns = 12;
const everyone = Object.keys(staff);
const decision = {
  jsonSchema: { type: 'object', required: ['approved'], properties: { approved: { type: 'boolean' } } },
};

function randomOf(seed) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 600 });
  const below = (count) => numbers.pop() % count;
  return {
    below,
    pick: (...among) => among[below(among.length)],
    maybe: (one, fields) => below(one) === 0 && fields,
  };
}

/** Adds the stored policies that it names to `policies`. */
function documentOf(id, { below, pick, maybe }, policies) {
  let count = 0;
  // No two times are the same, since the engine does not promise an order for those.
  const time = (hours) => `${hours * 60 + 2 ** (count++ % 6) + count / 100} minutes`;
  const rules = () => ({
    assignTo: pick(
      { roles: ['finance'] },
      { roles: ['legal'] },
      { requesterManager: true },
      { users: ['fay', 'lee'] },
    ),
    ...maybe(4, { eligibleIf: '${(person.attributes.limit ?? 0) >= contextData.amount}' }),
    ...maybe(3, { dueDate: pick(time(4), '1 business day') }),
    ...maybe(4, { remindAfter: time(1) }),
    ...maybe(3, { escalate: { after: time(2), to: pick({ assigneeManager: true }, { users: ['mia'] }) } }),
    ...maybe(6, { delegable: false }),
  });
  const voting = (asked) => asked.assignTo.roles && maybe(2, { quorum: 2, veto: pick(true, false) });
  const stage = (_, index) => {
    const asked = rules();
    const more = {
      ...maybe(4, { expireAfter: time(6) }),
      ...maybe(4, { when: '${contextData.amount > 500}' }),
    };
    return {
      name: `Stage ${count++}`,
      ...asked,
      ...voting(asked),
      ...more,
      ...(index > 0 && maybe(2, { parallel: true })),
    };
  };
  const kinds = {
    approval(exit) {
      const stages = Array.from({ length: 1 + below(3) }, stage);
      const name = `${id}-${count++}`;
      const isStored = below(3) === 0 && policies.push({ name, stages });
      return { ...(isStored ? { policy: name } : { stages }), contextData: '${input}', onRejection: exit };
    },
    task(exit) {
      const asked = rules();
      const ending = pick(
        {},
        { expireAfter: time(5), onExpiry: exit },
        { timeout: time(3), onTimeout: exit },
      );
      const content = { title: `Task ${count++}`, contextData: '${input}' };
      const typed = pick({ form: decision }, { form: decision }, { taskType: 'sign' });
      return { ...content, ...typed, ...asked, ...voting(asked), ...ending, onRejection: exit };
    },
    timer: () => ({ duration: time(1) }),
    wait: (exit) => ({ signal: 'paid', timeout: time(3), ...maybe(2, { onTimeout: exit }) }),
    decision: (exit) => ({ cases: [{ when: '${input.amount < 200}', next: exit }] }),
    call: (exit) => ({
      target: 'shop.order',
      payload: { does: pick('work', 'work', 'work', 'refuse', 'break', 'nonsense') },
      retry: { maxAttempts: 1 },
      ...maybe(2, { compensate: 'shop.cancel' }),
      ...pick({}, {}, { onError: exit }, { onExhausted: pick('fail', 'stall') }),
    }),
    dispatch: () => ({ target: 'shop.tell', payload: {} }),
    compensate: () => ({}),
    keep: () => ({}),
    fork: () => ({
      join: pick('all', 'first_success', 'first_failure'),
      branches: {
        a: list(['approval', 'task'], 1, 'fail'),
        // A call follows a wait, since the engine does not promise whether one that loses at once is delivered.
        b: list(['task', 'timer', 'wait'], 1, 'fail', maybe(2, ['call'])),
      },
    }),
  };
  // Each step sets its id as the state, which is how the engine's history shows the path.
  const step = (type, fields) => ({ id: `${type}${++count}`, state: `${type}${count}`, type, ...fields });
  function list(types, length, exitType, following) {
    const exit = step(exitType, exitType === 'fail' ? { message: 'No' } : { result: 'no' });
    const steps = [...Array.from({ length }, () => pick(...types)), ...(following || [])].map((type) =>
      step(type, kinds[type](exit.id)),
    );
    // A rejection may also lead back to the start, so that people are asked again.
    for (const each of steps) if (each.onRejection && below(4) === 0) each.onRejection = steps[0].id;
    const hasExit = JSON.stringify(steps).includes(`"${exit.id}"`);
    return [...steps, step('complete', { result: '${input.amount}' }), ...(hasExit ? [exit] : [])];
  }
  const types = ['approval', 'approval', 'task', 'call', 'call', ...Object.keys(kinds)];
  return {
    id,
    version: 1,
    signals: { paid: true },
    steps: list(types, 2 + below(3), pick('complete', 'fail')),
  };
}

function nextMove(trial, { pick, below }) {
  const options = trial.tasks.flatMap(({ number: task, able, question }) => {
    if (question) return { type: 'reply', task, text: 'Here it is' };
    if (able.length === 0) return [];
    const { userId } = pick(...able);
    if (below(8) === 0) return { type: 'sendBack', task, userId, reason: 'Why?' };
    return {
      type: 'answer',
      task,
      userId,
      formData: below(6) ? { approved: true } : { approved: false, reason: 'No' },
    };
  });
  if (trial.waits.some(({ signals }) => signals.length > 0)) options.push({ type: 'signal', name: 'paid' });
  if (trial.nextAt) options.push({ type: 'clock', to: trial.nextAt });
  return options.length > 0 ? pick(...options) : undefined;
}

const settlementOf = ({ number: call, payload: { does } }) =>
  does === 'work'
    ? { type: 'result', call, result: {} }
    : { type: 'failure', call, message: 'No', isOutage: does === 'break' };

serverTest(
  'a trial and the engine take the same path, ask the same people and end alike',
  async () => {
    const delivered = [];
    const noting = (name, more = {}) => ({
      openToTenants: true,
      ...more,
      handle({ does }) {
        delivered.push(`shop.${name}`);
        if (does === 'refuse') throw new PermanentError('No');
        if (does === 'break') throw new Error('No');
      },
    });
    const order = noting('order', {
      payload: z.object({ does: z.string().refine((does) => does !== 'nonsense') }),
    });
    const app = await startApp({
      services: [defineService('shop', { order, cancel: noting('cancel'), tell: noting('tell') })],
      forms: [{ name: 'sign', ...decision }],
      taskDefinitions: [
        {
          taskType: 'sign',
          name: 'Sign',
          form: 'sign',
          defaultSla: '777 minutes',
          defaultRules: { remindAfter: '333 minutes' },
        },
      ],
      directory: directoryOf(everyone.map((userId) => ({ tenant: 'acme', userId, ...staff[userId] }))),
    });
    const as = (userId) => app.as(userId, staff[userId].roles);
    const admin = app.as('root', [], { rights: ['tasks:admin'] });
    const seen = new Set();

    async function engineView(runId, isAway) {
      const [request, run, history] = await Promise.all([
        as('erin').requests.get(runId),
        app.runs.get(runId),
        app.runs.history(runId, { limit: 200 }),
      ]);
      const rows = await app.sql(
        `select task_id from batonflow.workflow_tasks where execution_id = $1 and status = 'pending'`,
        [runId],
      );
      const open = await Promise.all(rows.map((row) => admin.tasks.get(row.task_id)));
      const tasks = [];
      for (const { taskId, stage, title, dueDate, approvals, attention } of run.status === 'stalled'
        ? []
        : open) {
        const may = async (userId) =>
          (
            await as(userId)
              .tasks.get(taskId)
              .catch(() => {})
          )?.actions.includes('complete');
        const mays = await Promise.all(everyone.map(may));
        // Someone who is away may still answer, but is not counted on.
        const able = everyone.filter((userId, index) => mays[index] && !(isAway && userId === 'fay'));
        tasks.push({
          name: stage ?? title,
          dueDate,
          approvals,
          attention: attention?.cause ?? null,
          able: able.sort(),
        });
      }
      const notices = await app.sql(
        `select n.kinds, n.users, n.roles, n.except_users from batonflow.task_notifications n
           join batonflow.workflow_tasks t using (tenant, task_id) where t.execution_id = $1`,
        [runId],
      );
      const reached = ({ users, roles, except_users: except }) =>
        everyone.filter(
          (id) =>
            (users.includes(id) || staff[id].roles?.some((role) => roles.includes(role))) &&
            !except.includes(id),
        );
      const told = await app.sql(
        `select outcome from batonflow.request_notifications where run_id = $1 and kind = 'outcome' order by notification_id`,
        [runId],
      );
      const ids = new Map(open.map(({ taskId, stage, title }) => [stage ?? title, taskId]));
      const view = {
        status: request.status,
        stalls: run.status === 'stalled',
        result: run.result ?? null,
        path: history.items.flatMap(({ type, state }) => (type === 'state_changed' ? state : [])),
        tasks: tasks.sort((one, other) => one.name.localeCompare(other.name)),
        notices: notices.flatMap((each) => reached(each).map((id) => `${id}: ${each.kinds}`)).sort(),
        told: told.map(({ outcome }) => outcome),
        delivered: delivered.toSorted(),
      };
      return { view, ids };
    }

    function trialView({ status, problem, result, progress, tasks, events }) {
      const of = (...kinds) => events.filter(({ kind }) => kinds.includes(kind));
      return {
        status,
        stalls: !!problem?.stalls,
        result,
        // History notes a state only when it changes.
        path: progress.visited.filter((id, index) => id !== progress.visited[index - 1]),
        tasks: tasks
          .map(({ stage, title, dueAt, approvals, attention, able }) => ({
            name: stage ?? title,
            dueDate: dueAt,
            approvals,
            attention,
            able: able.map(({ userId }) => userId).sort(),
          }))
          .sort((one, other) => one.name.localeCompare(other.name)),
        notices: of('notified')
          .filter(({ notices }) => notices[0] !== 'reply_reminder')
          .flatMap(({ people, notices }) =>
            people.filter((id) => id !== 'sam').map((id) => `${id}: ${notices}`),
          )
          .sort(),
        told: of('requester_told').map(({ outcome }) => outcome),
        delivered: of('called', 'dispatched', 'undone')
          .map(({ subject }) => subject)
          .sort(),
      };
    }

    const count = long ? 80 : 10;
    let compared = 0;
    const firstSeed = Number(process.env.TEST_SEED ?? 1) * 1000;
    for (let seed = firstSeed; seed < firstSeed + count; seed++) {
      const random = randomOf(seed);
      const policies = [];
      const document = documentOf(`generated-${seed}`, random, policies);
      for (const policy of policies) await as('erin').approvalPolicies.publish(policy);
      // Chance also makes documents that could block people, which cannot be published.
      if ((await as('erin').documents.check(document)).issues.length > 0) continue;
      compared++;
      const startAt = new Date(app.now());
      const input = { amount: random.pick(100, 400, 900, 900) };
      const from = new Date(app.now() + random.pick(0, 90 * minute + 7, 1000 * hour));
      const until = new Date(from.getTime() + 3 * hour + 7);
      await as('fay').people.setAbsence({ substitute: 'sam', from, until });
      await as('erin').documents.publish(document);

      // The whole trial comes first, since an absence is forgotten once the engine's clock has passed it.
      const [moves, turns] = [[], []];
      const play = () => as('mia').documents.try(document, { requester: 'erin', startAt, input, moves });
      do {
        let trial = await play();
        for (; trial.calls.length > 0; trial = await play()) moves.push(settlementOf(trial.calls[0]));
        const move = turns.length < maxTurns ? nextMove(trial, random) : undefined;
        turns.push({ trial, move });
        moves.push(move);
      } while (moves.at(-1));

      delivered.length = 0;
      const runId = await app.started(document.id, input);
      for (const [turn, { trial, move }] of turns.entries()) {
        const { view, ids } = await engineView(runId, from <= app.now() && app.now() < until);
        expect(trialView(trial), JSON.stringify({ seed, turn, document, input, from, moves })).toEqual(view);
        for (const { kind } of trial.events) seen.add(kind);
        if (!move) break;
        const task = trial.tasks.find(({ number }) => number === move.task);
        const taskId = ids.get(task?.stage ?? task?.title);
        if (move.type === 'answer') await as(move.userId).tasks.complete(taskId, move.formData);
        else if (move.type === 'sendBack')
          await as(move.userId).tasks.sendBack(taskId, { reason: move.reason });
        else if (move.type === 'reply') await as('erin').tasks.reply(taskId, { text: move.text });
        else if (move.type === 'signal') await app.runs.signal(runId, move.name);
        else await app.advance(move.to - app.now());
        await app.idle();
      }
      // So that it delivers nothing during the next.
      await app.runs.terminate(runId).catch(() => {});
    }
    expect(compared).toBeGreaterThan(count / 2);
    expect([...seen]).toEqual(expect.arrayContaining(['answered', 'notified', 'requester_told']));
  },
  long ? 900_000 : undefined,
);
