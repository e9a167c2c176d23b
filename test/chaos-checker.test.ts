import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checkFence, check as checkTenant, rules } from './chaos/check.ts';
import { checkApprovalAsTold } from './chaos/check-approval.ts';
import { LimitCheck } from './chaos/check-limits.ts';
import { checkPurchase, checkRestart, checkSharedTask } from './chaos/check-requests.ts';
import { patched } from './chaos/patches.ts';
import { sabotages } from './chaos/sabotage.ts';

// Each test doctors the record of a play that went well, to show that the chaos suite's rules can fail.

const [first, second] = [1, 2].map((edition) => ({ ticket: 1, amount: 5000, edition }));

const delivery = (label, more) => ({ key: label, payload: { label, ...more }, fails: false, at: 10 });
const vote = (userId) => ({
  action: 'voted',
  userId,
  idempotencyKey: userId,
  details: { outcome: 'approved' },
});
const task = (round, stage, ...history) => ({
  taskId: `${stage} ${round}`,
  round,
  stage,
  contextData: round === 1 ? first : second,
  history,
});

const toldVote = (userId, stage, more) => ({
  method: 'complete',
  userId,
  key: userId,
  stage,
  taskId: `${stage} ${more?.round ?? 2}`,
  round: 2,
  approved: true,
  time: 5,
  ...more,
});

/** It was amended after the manager's vote, and then sent back, approved and paid. */
function paidPurchase() {
  const tasks = [
    task(1, 'Manager', vote('max')),
    task(1, 'Finance'),
    task(2, 'Manager', { action: 'sent_back' }, { action: 'replied' }, vote('max')),
    task(2, 'Finance', vote('fay'), vote('fred')),
    task(2, 'Legal', vote('lee')),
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
        ...toldVote('lee', 'Legal'),
        wasRepeated: false,
        sentAt: 3,
        toldAt: 5,
      },
      { method: 'withdraw', refusal: 'request_closed', wasRepeated: false, sentAt: 4, toldAt: 6 },
      toldVote('max', 'Manager'),
      toldVote('fay', 'Finance'),
      toldVote('fred', 'Finance'),
      toldVote('max', 'Manager', { round: 1 }),
    ],
    told: { input: first },
    deliveries: [
      delivery('reserve 1'),
      delivery('undo reserve 1'),
      delivery('reserve 2'),
      delivery('pay 2', { after: second }),
    ],
  };
}

/** It failed after its payment, and its restart reserved again. */
function restartedPurchase() {
  const { run, attempts } = paidPurchase();
  const result = { outcome: 'approved', receipt: 'receipt' };
  return {
    run: { ...run, tasks: run.tasks.slice(2) },
    restarts: [{ runId: 'second', tasks: [], result }],
    told: { input: first, successors: ['second'], result },
    attempts: attempts.slice(0, -1),
    deliveries: [
      { ...delivery('pay 1', { after: second }), receipt: 'receipt' },
      delivery('reserve 1'),
      delivery('undo reserve 1'),
      { ...delivery('reserve 1'), key: 'again' },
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
  [
    'an eligible vote that its person never sent',
    'approved',
    ({ run }) => change(voteOf(run, 'fay'), { userId: 'finn' }),
  ],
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

test.each([
  ['nothing wrong', [], () => {}],
  [
    'nothing wrong in a vote whose first reply was lost',
    [],
    (votes) => change(votes[4], { refusal: 'task_closed', wasRepeated: true }),
  ],
  ['a vote that no one sent', ['approved'], (votes) => votes.splice(4, 1)],
  ['a vote that was refused', ['approved'], (votes) => change(votes[4], { refusal: 'task_closed' })],
  ['a vote that was sent after the payment', ['approved'], (votes) => change(votes[4], { time: 11 })],
  ['a vote on the earlier input', ['approved'], (votes) => change(votes[4], { round: 1 })],
  [
    'an input that was refused',
    ['approved'],
    (votes) => votes.splice(0, 7, { ...votes[0], refusal: 'request_closed' }),
  ],
  ['a rejection', ['approved'], (votes) => votes.push(toldVote('finn', 'Finance', { approved: false }))],
  ["the requester's vote", ['eligible', 'approved'], (votes) => change(votes[4], { userId: 'erin' })],
  ['a vote above a limit', ['eligible', 'approved'], (votes) => change(votes[4], { userId: 'flo' })],
  ['one person in two stages', ['eligible', 'approved'], (votes) => change(votes[1], { userId: 'fay' })],
  [
    'an ineligible vote that decided nothing',
    ['eligible'],
    (votes) => votes.push(toldVote('ann', 'Legal', { round: 1 })),
  ],
])("the callers' own records show %s", (_what, broken, doctor) => {
  const { attempts, deliveries } = paidPurchase();
  doctor(attempts);
  const record = { input: first, attempts, payments: deliveries.slice(3) };
  expect(brokenRules(checkApprovalAsTold, record)).toEqual(broken.map((rule) => rules[rule]));
});

test.each([
  ['nothing wrong', [], () => {}],
  ['a second payment', ['paidOnce'], ({ deliveries }) => deliveries.push({ ...deliveries[0], key: 'other' })],
  ['a second approval', ['restartedOnce'], ({ restarts }) => restarts[0].tasks.push({})],
  [
    'a second successor',
    ['restartedOnce'],
    ({ restarts }) => restarts.push({ ...restarts[0], runId: 'third' }),
  ],
  ['no payment', ['agrees'], ({ deliveries }) => deliveries.shift()],
  ['no new reservation', ['released'], ({ deliveries }) => deliveries.pop()],
])('in a restart the checker finds %s', (_what, broken, doctor) => {
  const record = restartedPurchase();
  doctor(record);
  expect(brokenRules(checkRestart, record)).toEqual(broken.map((rule) => rules[rule]));
});

test('a payment that belongs to no play of its tenant is noticed', () => {
  const stored = { runs: new Map(), entries: [] };
  const records = { plays: [], deliveries: [delivery('pay 1', { ticket: 1 })], stored };
  expect(brokenRules((_record, must) => checkTenant(records, [], must))).toEqual([rules.committed]);
});

test("only the last attempt's result may be recorded", () => {
  const attempts = [1, 2].map((attempt) => ({ ...delivery('slow'), attempt, receipt: `receipt ${attempt}` }));
  const check = (result, must) => checkFence([{ events: [{ result }] }], attempts, must);
  expect([brokenRules(check, 'receipt 2'), brokenRules(check, 'receipt 1')]).toEqual([[], [rules.fenced]]);
});

const calls = (operation, tenant, ...times) =>
  times.map((at) => ({ ...delivery('call'), operation, tenant, at }));
const visit = (after, tenant, ...times) =>
  times.map((at, index) => ({
    ...delivery(index ? 'leave' : 'enter', { after }),
    key: `${tenant}${times}:1`,
    tenant,
    at,
  }));

test.each([
  ['a full window', [], [calls('metered', 'a', 0, 1, 2), calls('metered', 'b', 3, 150)]],
  ['a call too many', ['rateLimit'], [calls('metered', 'a', 0, 1, 2), calls('metered', 'b', 3, 130)]],
  ["each tenant's own window", [], [calls('meteredEach', 'a', 0), calls('meteredEach', 'b', 0)]],
  ['a call too many for a tenant', ['rateLimit'], [calls('meteredEach', 'a', 0, 100)]],
  ['a full line', [], [visit('line', 'a', 0, 5, 99), visit('line', 'b', 1, 9), visit('line', 'c', 6, 9)]],
  [
    'a run too many',
    ['concurrency'],
    [visit('line', 'a', 0, 7), visit('line', 'b', 1, 9), visit('line', 'c', 6, 9)],
  ],
])('the check of limits judges %s', (_what, broken, ofEachTenant) => {
  const limits = new LimitCheck();
  for (const deliveries of ofEachTenant) limits.add({ deliveries });
  expect(brokenRules((_record, must) => limits.check(must))).toEqual(broken.map((rule) => rules[rule]));
});

test("each sabotage's patch fits the build", () => {
  for (const patch of Object.values(sabotages).flatMap(({ patches = [] }) => patches)) {
    const source = readFileSync(new URL(`../dist/${patch.file}`, import.meta.url), 'utf8');
    expect(patched(source, patch)).not.toBe(source);
  }
});
