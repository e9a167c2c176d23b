import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { sleepMs } from './definitions.ts';
import { directTask } from './direct-task.ts';
import { backoff } from './fleet.ts';
import { purchase } from './purchase.ts';
import { restart } from './restart.ts';
import { sharedTask } from './shared-task.ts';

// What callers do, and what must be true afterwards. `play` gives what the callers were told. `judge` compares that
// with the stored run and with the outside log, of which `labels` are the steps in the order of their first delivery.
// A scenario with rules of its own has `check` in place of `judge`, and one with other runs than its
// caller's says how many in `runsOf`.

const withoutPrelude = (labels) => labels.filter((label) => !label.startsWith('prelude'));

function assertReceipts(result, deliveries) {
  for (const [label, receipt] of Object.entries(result))
    assert(
      deliveries.some((each) => each.payload.label === label && each.receipt === receipt),
      `No handler gave the result of "${label}"`,
    );
}

const calls = {
  play: (caller) => caller.start('calls'),
  judge({ run, labels, deliveries }) {
    assert.equal(run.status, 'completed');
    assert.deepEqual(withoutPrelude(labels), ['first', 'second', 'third']);
    assertReceipts(run.result, deliveries);
  },
};

export const shortScenarios = {
  calls,

  family: { ...calls, play: (caller) => caller.start('family'), runsOf: () => 2 },

  dispatches: {
    play: (caller) => caller.start('dispatches'),
    judge({ run, labels }) {
      assert.deepEqual([run.status, withoutPrelude(labels)], ['completed', ['first', 'second', 'third']]);
    },
  },

  signals: {
    async play(caller) {
      await caller.start('signals');
      for (const tick of [1, 2, 3]) await caller.signal('tick', tick);
      await caller.signal('stop');
    },
    judge: ({ run }) => assert.deepEqual(run.result, [1, 2, 3]),
  },

  timers: {
    async play(caller, random) {
      await caller.start('timers');
      await delay(random.below(2 * sleepMs));
      await caller.signal('tick', 1, ['run_ended']);
    },
    judge({ run, deliveries }) {
      const [wait, sleep] = run.events.filter(({ type }) => type === 'wait_started');
      const taken = run.events.find(({ type }) => type === 'signal_received');
      const recordedAt = (taken ?? run.commands[0])?.recordedAt;
      assert.equal(run.result, !!taken);
      if (recordedAt && recordedAt !== wait.dueAt)
        assert.equal(!!taken, recordedAt < wait.dueAt, 'Recorded time did not decide');
      const awake = deliveries.find(({ payload }) => payload.label === 'awake');
      assert(awake.at >= Date.parse(sleep.dueAt), 'A sleep ended early');
    },
  },

  branches: {
    async play(caller, random) {
      await caller.start('branches');
      if (random.oneIn(2)) await caller.signal('tick', 1, ['run_ended']);
    },
    judge({ run, labels, deliveries }) {
      const { winner, ...receipts } = run.result;
      assertReceipts(receipts, deliveries);
      assert(labels.includes('west'), "A branch's dispatch was lost");
      assert(
        winner === 'racer' ? labels.includes('racer') : run.events.some(({ name }) => name === 'tick'),
        'The winner never came',
      );
    },
  },

  saga: {
    async play(caller, random) {
      await caller.start('saga', { declined: random.oneIn(2) });
      if (!random.oneIn(3)) return {};
      await delay(random.below(60));
      const { error } = await caller.as('erin', 'runs', 'cancel', [caller.runId], ['run_ended']);
      return { cancelSent: true, canceledAt: error ? undefined : Date.now() };
    },
    judge({ run, labels, deliveries, told: { cancelSent, canceledAt } }) {
      const undone = labels.filter((label) => label.startsWith('undo'));
      const done = ['ship', 'charge']
        .filter((label) => labels.includes(label))
        .map((label) => `undo ${label}`);
      if (run.status === 'canceled') assert(cancelSent, 'No one canceled it');
      else assert.equal(run.status, run.input.declined ? 'failed' : 'completed');
      // Only the last step's result, recorded first, comes before a cancel.
      const last = deliveries.find(({ payload }) => ['declined', 'confirmed'].includes(payload.label));
      if (canceledAt && run.status !== 'canceled') assert(last.at <= canceledAt, 'A cancel was lost');
      if (run.status === 'completed') return assert.deepEqual(undone, []);
      // A step whose outcome is unknown is undone too, so there may be more.
      assert.deepEqual(
        undone.filter((label) => done.includes(label)),
        done,
      );
    },
  },

  outage: {
    async play(caller, random) {
      await caller.start('outage', { awaits: !random.oneIn(3) });
      const repair = random.oneIn(5) ? 'cancel' : 'retry';
      const endings = ['run_stalled', 'run_canceled'];
      while (
        (await caller.as('erin', 'runs', 'result', [caller.runId], endings)).error?.code === 'run_stalled'
      ) {
        await delay(sleepMs);
        await caller.as('boss', 'runs', repair, [caller.runId], ['run_not_stalled', 'run_ended']);
      }
      return { repair };
    },
    judge({ run, labels, deliveries, told: { repair } }) {
      const undone = labels.filter((label) => label.startsWith('undo'));
      if (run.status === 'canceled')
        return assert.deepEqual([repair, undone], ['cancel', ['undo fragile', 'undo charge']]);
      assert.deepEqual([run.status, undone], ['completed', []]);
      assertReceipts(run.result, deliveries);
      assert(
        deliveries.some(({ payload, fails }) => payload.label === 'fragile' && !fails),
        'It completed over a call that had failed',
      );
    },
  },

  task: {
    async play(caller, random) {
      await caller.start('task', { expires: random.oneIn(3) });
      let task = null;
      for (const pause = backoff(); !task; ) {
        [task] = (
          await caller.as('boss', 'tasks', 'list', [
            { runId: caller.runId, view: 'all', status: allStatuses },
          ])
        ).value.items;
        if (!task) await pause();
      }
      await delay(random.below(sleepMs));
      const refusals = ['task_closed', 'task_deadline_passed', 'task_not_found'];
      const answer = async (userId, approved) => {
        const parameters = [task.taskId, { approved, note: userId }, { idempotencyKey: userId }];
        const { error } = await caller.as(userId, 'tasks', 'complete', parameters, refusals);
        return error ? [] : { outcome: approved ? 'approved' : 'rejected', by: userId, note: userId };
      };
      const cancel = async () =>
        (await caller.as('boss', 'tasks', 'cancel', [task.taskId], refusals)).error
          ? []
          : { outcome: 'canceled' };
      const cancelSent = random.oneIn(4);
      const racers = [
        answer('ann', true),
        answer('bob', false),
        answer('cy', true),
        cancelSent ? cancel() : [],
      ];
      return { accepted: (await Promise.all(racers)).flat(), cancelSent };
    },
    judge({ run, labels, told: { accepted, cancelSent } }) {
      // A cancel has no key, so one whose reply was lost is refused when it is repeated.
      if (accepted.length === 0)
        assert(
          { expired: run.input.expires, canceled: cancelSent }[run.result.outcome],
          `The task was ${run.result.outcome}, which no one was told of`,
        );
      else assert.deepEqual(accepted, [run.result]);
      assert.deepEqual(
        run.tasks.map(({ completedBy }) => completedBy ?? undefined),
        [run.result.by],
      );
      assert.equal(labels.includes('pay'), run.result.outcome === 'approved');
    },
  },

  transaction: {
    play: (caller, random) => caller.transact(!random.oneIn(3)),
    judge({ run, labels }) {
      assert.deepEqual([run.status, labels.includes('message')], ['completed', true]);
    },
  },
};

export const longScenarios = { purchase, sharedTask };

/** A completed run whose result names its steps, each with a receipt that a handler gave. */
function judgeReceipts({ run, deliveries }) {
  assert.equal(run.status, 'completed');
  assertReceipts(run.result, deliveries);
}

export const scenarios = {
  ...shortScenarios,
  ...longScenarios,
  restart,
  directTask,

  // Writes with no key have statements of their own.
  unkeyedStart: {
    async play(caller) {
      const { value } = await caller.once('start', 'calls', { ticket: caller.ticket });
      if (value) caller.runIds.add(value.runId);
    },
    judge: (records) => records.run && calls.judge(records),
  },

  unkeyedSignals: {
    async play(caller) {
      await caller.start('signals');
      const unclear = [];
      for (const tick of [1, 2])
        if ((await caller.once('signal', caller.runId, 'tick', tick)).isUnclear) unclear.push(tick);
      await caller.signal('stop');
      return { unclear };
    },
    judge({ run, told: { unclear } }) {
      const isClear = (tick) => !unclear.includes(tick);
      assert.deepEqual(run.result.filter(isClear), [1, 2].filter(isClear));
    },
  },

  asks: {
    async play(caller) {
      await caller.start('replies');
      const ask = (name, payload, allowed) =>
        caller.perhapsTwice(() =>
          caller.as(
            'erin',
            'runs',
            'ask',
            [caller.runId, name, payload, { dedupKey: `${name} ${payload}` }],
            allowed,
          ),
        );
      const answers = await Promise.all([1, 2, 3].map((tick) => ask('tick', tick)));
      const last = await ask('stop', null, ['no_reply']);
      return {
        replies: answers.map((same) => same.map(({ value }) => value)),
        isLastRefused: last.every(({ error }) => error),
      };
    },
    judge({ run, told: { replies, isLastRefused } }) {
      assert.deepEqual([run.result.length, isLastRefused], [3, true]);
      for (const [index, same] of replies.entries())
        for (const reply of same)
          assert.deepEqual(
            reply,
            run.result.find(({ tick }) => tick === index + 1),
          );
    },
  },

  // check-limits.ts judges these two across all plays.
  burst: {
    play: (caller, random) => caller.start('burst', { perTenant: random.oneIn(2) }),
    judge: judgeReceipts,
  },

  line: {
    async play(caller, random) {
      const mayBeCanceled = random.oneIn(5);
      await caller.start(random.pick(['line', 'lineEach']), { mayBeCanceled });
      if (mayBeCanceled) await caller.as('erin', 'runs', 'cancel', [caller.runId], ['run_ended']);
    },
    judge({ run, labels }) {
      if (run.input.mayBeCanceled) assert.match(run.status, /^(canceled|completed)$/);
      else assert.deepEqual([run.status, withoutPrelude(labels)], ['completed', ['enter', 'leave']]);
    },
  },

  slow: { play: (caller) => caller.start('slow'), judge: judgeReceipts },
};

const allStatuses = ['pending', 'claimed', 'completed', 'canceled', 'expired'];

/** These are the engine's hot path, and cost a small part of what a purchase does. */
const shares = {
  calls: 6,
  unkeyedStart: 8,
  family: 4,
  dispatches: 3,
  unkeyedSignals: 2,
  branches: 2,
  saga: 2,
};

/** One round of the mix, by name. */
export const mix = Object.keys(scenarios).flatMap((name) => Array(shares[name] ?? 1).fill(name));
