import { expect, test } from 'vitest';
import { rules } from './chaos/check.ts';
import { checkPurchase, checkSharedTask } from './chaos/check-requests.ts';

// Each test doctors the record of a play that went well, to show that the chaos suite's rules can fail.

const [first, second] = [1, 2].map((edition) => ({ ticket: 1, amount: 5000, edition }));

const delivery = (label, more) => ({ key: label, payload: { label, ...more }, fails: false });
const vote = (userId, idempotencyKey) => ({
  action: 'voted',
  userId,
  idempotencyKey,
  details: { outcome: 'approved' },
});
const task = (round, stage, ...history) => ({
  taskId: `${stage} ${round}`,
  round,
  stage,
  contextData: round === 1 ? first : second,
  history,
});

/** It was amended after the manager's vote, and then sent back, approved and paid. */
function paidPurchase() {
  const tasks = [
    task(1, 'Manager', vote('max')),
    task(1, 'Finance'),
    task(2, 'Manager', { action: 'sent_back' }, { action: 'replied' }, vote('max')),
    task(2, 'Finance', vote('fay'), vote('fred')),
    task(2, 'Legal', vote('lee', 'last')),
  ];
  const votes = tasks
    .slice(2)
    .flatMap(({ taskId, history }) =>
      history.filter(({ userId }) => userId).map(({ userId }) => ({ taskId, userId })),
    );
  const rounds = [first, second].map((input, index) => ({ round: index + 1, input }));
  return {
    run: {
      status: 'completed',
      outcome: 'approved',
      round: 2,
      input: second,
      rounds,
      tasks,
      result: { outcome: 'approved', votes },
    },
    attempts: [
      { method: 'amend', input: second, value: { round: 2 }, wasRepeated: false, sentAt: 1, toldAt: 2 },
      {
        method: 'complete',
        taskId: 'Legal 2',
        round: 2,
        key: 'last',
        wasRepeated: false,
        sentAt: 3,
        toldAt: 5,
      },
      { method: 'withdraw', refusal: 'request_closed', wasRepeated: false, sentAt: 4, toldAt: 6 },
    ],
    deliveries: [
      delivery('reserve 1'),
      delivery('undo reserve 1'),
      delivery('reserve 2'),
      delivery('pay 2', { after: second }),
    ],
  };
}

/** One waiter got the answer, and one gave up. */
function answeredTask() {
  const shared = {
    taskId: 'task',
    status: 'completed',
    completedBy: 'ann',
    responseData: { item: 'item' },
    history: [],
    mappings: [{ userId: 'ann', item: 'item' }],
  };
  const result = { taskId: 'task', status: 'completed', item: 'item' };
  const stays = {
    status: 'completed',
    input: {},
    result,
    events: [{ name: 'SharedTask:1:Ended', payload: {} }],
  };
  const leaves = { status: 'completed', input: { patienceMs: 1 }, result: null, events: [] };
  const stored = {
    sharedTasks: new Map([['key', [shared]]]),
    runs: new Map(Object.entries({ stays, leaves })),
  };
  return {
    shared,
    stays,
    stored,
    attempts: [],
    told: { key: 'key', runIds: ['stays', 'leaves'], canceled: [] },
  };
}

function brokenRules(check, record) {
  const broken = [];
  check(record, (rule, holds) => holds || broken.push(rules[rule]));
  return broken;
}

const change = Object.assign;
const voteOf = ({ tasks }, userId) =>
  tasks.flatMap(({ history }) => history).findLast((each) => each.userId === userId);

test('the records break no rule before they are doctored', () => {
  expect([brokenRules(checkPurchase, paidPurchase()), brokenRules(checkSharedTask, answeredTask())]).toEqual([
    [],
    [],
  ]);
});

test.each([
  [
    'a payment of another amount',
    'approved',
    ({ deliveries }) => change(deliveries[3].payload, { after: { ...second, amount: 5001 } }),
  ],
  ['a vote by the requester', 'approved', ({ run }) => change(voteOf(run, 'fay'), { userId: 'erin' })],
  ['a vote above a limit', 'approved', ({ run }) => change(voteOf(run, 'fay'), { userId: 'flo' })],
  ['one person in two stages', 'approved', ({ run }) => change(voteOf(run, 'lee'), { userId: 'fay' })],
  ['a quorum that is one short', 'approved', ({ run }) => run.tasks[3].history.pop()],
  ['a skipped stage', 'approved', ({ run }) => run.tasks.pop()],
  ['a second payment', 'paidOnce', ({ deliveries }) => deliveries.push({ ...deliveries[3], key: 'other' })],
  ['a reservation that is kept', 'released', ({ deliveries }) => deliveries.splice(1, 1)],
  ['a release that only failed', 'released', ({ deliveries }) => change(deliveries[1], { fails: true })],
  ['a second release', 'released', ({ deliveries }) => deliveries.push({ ...deliveries[1], key: 'other' })],
  ['a release of what was paid', 'released', ({ deliveries }) => deliveries.push(delivery('undo reserve 2'))],
  [
    'a payment after a withdrawal',
    'oneWinner',
    ({ attempts }) => change(attempts[2], { refusal: undefined }),
  ],
  ['a withdrawal after the last approval', 'oneWinner', ({ run }) => change(run, { outcome: 'withdrawn' })],
  ['an amendment after the last approval', 'oneWinner', ({ run }) => change(run, { round: 3 })],
  [
    'a counted vote of the round before',
    'freshVotes',
    ({ run }) => change(run.result.votes[0], { taskId: 'Manager 1' }),
  ],
  ['a vote after its round', 'freshVotes', ({ attempts }) => change(attempts[1], { round: 1 })],
  [
    'a task that shows the old input',
    'freshVotes',
    ({ run }) => change(run.tasks[4], { contextData: first }),
  ],
  [
    'a yes over a rejection',
    'agrees',
    ({ run }) => change(voteOf(run, 'lee').details, { outcome: 'rejected' }),
  ],
  ['an outcome that is not the result', 'agrees', ({ run }) => change(run, { outcome: 'rejected' })],
  ['an approval that is not paid', 'agrees', ({ deliveries }) => deliveries.pop()],
  ['a lost vote', 'truthful', ({ attempts }) => change(attempts[1], { key: 'lost' })],
  [
    'a refused vote that counts',
    'truthful',
    ({ attempts }) => change(attempts[1], { refusal: 'task_closed' }),
  ],
  [
    'a refused amendment that counts',
    'truthful',
    ({ attempts }) => change(attempts[0], { refusal: 'request_closed' }),
  ],
  ['a refused withdrawal that counts', 'truthful', ({ run }) => change(run, { outcome: 'withdrawn' })],
  ['a second reply', 'oneReply', ({ run }) => run.tasks[2].history.push({ action: 'replied' })],
])('the checker notices %s', (_what, rule, doctor) => {
  const record = paidPurchase();
  doctor(record);
  expect(brokenRules(checkPurchase, record)).toContain(rules[rule]);
});

test.each([
  ["an answer without its hook's write", 'hookWrite', ({ shared }) => shared.mappings.pop()],
  [
    "a hook's write without an answer",
    'hookWrite',
    ({ shared }) => shared.mappings.push({ userId: 'bob', item: 'other' }),
  ],
  [
    'an answer that the hook refuses',
    'hostChecks',
    ({ shared }) => change(shared.responseData, { item: 'retired' }),
  ],
  ['a waiter without an answer', 'oneAnswer', ({ stays }) => change(stays, { result: null, events: [] })],
  ['a waiter with two answers', 'oneAnswer', ({ stays }) => stays.events.push(stays.events[0])],
  ['a waiter with another answer', 'oneAnswer', ({ stays }) => change(stays.result, { item: 'other' })],
  ['a task that is left open', 'noOrphan', ({ shared }) => change(shared, { status: 'pending' })],
])('the checker notices %s', (_what, rule, doctor) => {
  const record = answeredTask();
  doctor(record);
  expect(brokenRules(checkSharedTask, record)).toContain(rules[rule]);
});
