import { isDeepStrictEqual } from 'node:util';
import { checkApprovalAsTold, mayCount } from './check-approval.ts';
import { stagesFor } from './company.ts';

// The checks of purchases and shared tasks. `attempts` are the callers' writes, as `Caller.attempt` notes them, and
// `must` takes the name of a rule in check.ts.

const json = JSON.stringify;
const isVote = ({ action }) => action === 'voted' || action === 'completed';
const keysOf = (deliveries) => new Set(deliveries.map(({ key }) => key));
const acknowledged = (attempts, method) => attempts.filter((each) => each.method === method && !each.refusal);

function votesOn(tasks) {
  return tasks.flatMap(({ taskId, stage, history }) =>
    history
      .filter(isVote)
      .map(({ userId, details }) => ({ taskId, stage, userId, outcome: details.outcome })),
  );
}

/** What the votes come to, whoever cast them. Undefined while they decide nothing. */
function verdictOf(votes, amount) {
  if (votes.some(({ outcome }) => outcome !== 'approved')) return 'rejected';
  const hasQuorum = ([name, { quorum }]) => votes.filter(({ stage }) => stage === name).length >= quorum;
  return Object.entries(stagesFor(amount)).every(hasQuorum) ? 'approved' : undefined;
}

/** Judges them twice: by what the engine stored, and by what the callers were told. */
function checkPayments({ run, told, attempts, deliveries }, must) {
  const payments = deliveries.filter(({ payload }) => payload.label.startsWith('pay'));
  must('paidOnce', keysOf(payments).size <= 1, `It was paid as ${[...keysOf(payments)]}`);
  for (const { payload } of payments) checkApproval(run, attempts, payload.after, must);
  checkApprovalAsTold({ input: told.input, attempts, payments }, must);
  return payments;
}

export function checkRestart(records, must) {
  const { run, restarts, told, attempts, deliveries } = records;
  const payments = checkPayments(records, must);
  checkAttempts(run.tasks, attempts, must);
  const isApproved = verdictOf(votesOn(run.tasks), run.input.amount) === 'approved';
  const runIds = restarts.map(({ runId }) => runId);
  must(
    'restartedOnce',
    runIds.length === Number(isApproved) && isDeepStrictEqual(runIds, told.successors),
    `It was restarted as [${runIds}], and its operators were told of [${told.successors}]`,
  );
  for (const { tasks, result } of restarts) {
    must('restartedOnce', tasks.length === 0, `Its restart made ${tasks.length} tasks`);
    must('kept', isDeepStrictEqual(result, told.result), `Its restart's result was ${json(told.result)}`);
    const isPaid = payments.some(({ receipt, fails }) => !fails && receipt === result?.receipt);
    must('agrees', isPaid, `Its restart ended with ${json(result)}, which is no payment's receipt`);
    const count = (label) =>
      keysOf(deliveries.filter(({ payload, fails }) => !fails && payload.label === label)).size;
    const counts = [count('reserve 1'), count('undo reserve 1')];
    must('released', isDeepStrictEqual(counts, [2, 1]), `Its reservations and releases number ${counts}`);
  }
}

export function checkPurchase(records, must) {
  const { run, attempts, deliveries } = records;
  const payments = checkPayments(records, must);
  checkReservations(deliveries, payments, must);
  checkChanges(run, attempts, payments, must);
  checkOutcome(run, payments, must);
  checkAttempts(run.tasks, attempts, must);
  for (const { taskId, history } of run.tasks) {
    const turns = history
      .map(({ action }) => action)
      .filter((each) => each === 'sent_back' || each === 'replied');
    const alternate = turns.every((action, index) => action === (index % 2 === 0 ? 'sent_back' : 'replied'));
    must('oneReply', alternate, `Task ${taskId} was ${turns}`);
  }
}

/** Each stored vote must be one that its person sent, or the two judgements could rest on different people. */
function checkApproval({ tasks }, attempts, input, must) {
  const votes = votesOn(tasks.filter(({ contextData }) => isDeepStrictEqual(contextData, input)));
  const stages = stagesFor(input.amount);
  const wasSent = ({ taskId, userId }) =>
    attempts.some(
      (each) => each.approved && mayCount(each) && each.taskId === taskId && each.userId === userId,
    );
  must(
    'approved',
    verdictOf(votes, input.amount) === 'approved' &&
      votes.every(({ stage, userId }) => stages[stage]?.eligible.includes(userId)) &&
      votes.every(wasSent) &&
      new Set(votes.map(({ userId }) => userId)).size === votes.length,
    `${json(input)} was paid on ${json(votes)}`,
  );
}

/** Each round's input has an edition of its own, which the labels of its steps end in. */
function checkReservations(deliveries, payments, must) {
  const passed = (label) => deliveries.filter(({ payload, fails }) => !fails && payload.label === label);
  const labels = new Set(deliveries.map(({ payload }) => payload.label));
  for (const label of [...labels].filter((each) => each.startsWith('reserve') && passed(each).length > 0)) {
    const isPaid = payments.some(({ payload }) => label === `reserve ${payload.after.edition}`);
    const { size } = keysOf(passed(`undo ${label}`));
    must(
      'released',
      size === (isPaid ? 0 : 1),
      `"${label}" was ${isPaid ? '' : 'not '}paid, with ${size} releases`,
    );
  }
}

function checkChanges(run, attempts, payments, must) {
  const inputOf = (round) => run.rounds.find((each) => each.round === round)?.input ?? run.input;
  const withdrawals = attempts.filter(({ method }) => method === 'withdraw');
  const [isAcknowledged, isWithdrawn] = [
    withdrawals.some(({ refusal }) => !refusal),
    run.outcome === 'withdrawn',
  ];
  if (isAcknowledged) must('oneWinner', isWithdrawn && payments.length === 0, 'Its withdrawal did not hold');
  else if (isWithdrawn)
    must(
      'truthful',
      withdrawals.some(({ wasRepeated }) => wasRepeated),
      'No one withdrew it',
    );

  for (const { input, value, refusal, wasRepeated } of attempts.filter(({ method }) => method === 'amend')) {
    const rounds = run.rounds
      .filter((each) => isDeepStrictEqual(each.input, input))
      .map(({ round }) => round);
    const isAsTold = refusal
      ? rounds.length <= Number(wasRepeated)
      : isDeepStrictEqual(rounds, [value.round]);
    must('truthful', isAsTold, `An amendment got ${json(refusal ?? value)}, and made the rounds [${rounds}]`);
  }
  must('freshVotes', isDeepStrictEqual(run.input, inputOf(run.round)), "Its input is not its last round's");

  for (const round of new Set(run.tasks.map((task) => task.round))) {
    const tasks = run.tasks.filter((task) => task.round === round);
    const showsInput = tasks.every(({ contextData }) => isDeepStrictEqual(contextData, inputOf(round)));
    must('freshVotes', showsInput, `A task of round ${round} showed another input`);
    const verdict = verdictOf(votesOn(tasks), inputOf(round).amount);
    if (verdict)
      must(
        'oneWinner',
        round === run.round && !isWithdrawn,
        `Round ${round} was ${verdict}, and then changed`,
      );
  }

  const changes = [...acknowledged(attempts, 'amend'), ...acknowledged(attempts, 'withdraw')];
  for (const vote of acknowledged(attempts, 'complete')) {
    const isStale = changes.some(
      ({ toldAt, value }) => toldAt < vote.sentAt && vote.round < (value?.round ?? Infinity),
    );
    must('freshVotes', !isStale, `${vote.userId} voted in round ${vote.round} after it had ended`);
  }
}

function checkOutcome(run, payments, must) {
  const votes = votesOn(run.tasks.filter(({ round }) => round === run.round));
  const outcome = verdictOf(votes, run.input.amount) ?? 'withdrawn';
  const expected = outcome === 'withdrawn' ? ['canceled', undefined] : ['completed', outcome];
  const found = [run.outcome, run.status, run.result?.outcome, payments.some(({ fails }) => !fails)];
  must(
    'agrees',
    isDeepStrictEqual(found, [outcome, ...expected, outcome === 'approved']),
    `Its outcome, status, result and payment are ${json(found)} after ${json(votes)}`,
  );
  const counted = run.result?.votes ?? [];
  const wasCast = (vote) =>
    votes.some(({ taskId, userId }) => taskId === vote.taskId && userId === vote.userId);
  must('freshVotes', counted.every(wasCast), `It counted ${json(counted)}`);
  if (outcome === 'approved')
    must('agrees', counted.length === votes.length, `It counted only ${json(counted)}`);
}

/** A refusal is the whole truth only if no earlier try of the same write went unanswered. */
function checkAttempts(tasks, attempts, must) {
  for (const { taskId, method, key, refusal, wasRepeated } of attempts.filter((each) => each.taskId)) {
    const history = tasks.find((task) => task.taskId === taskId)?.history ?? [];
    const { length } = history.filter(({ idempotencyKey }) => idempotencyKey === key);
    must(
      'truthful',
      refusal ? length <= Number(wasRepeated) : length === 1,
      `${method} on task ${taskId} got ${refusal ?? 'no refusal'}, and is stored ${length} times`,
    );
  }
}

export function checkSharedTask({ told: { key, runIds, canceled }, attempts, stored }, must) {
  const tasks = stored.sharedTasks.get(key) ?? [];
  checkAttempts(tasks, attempts, must);
  for (const { taskId, status, completedBy, responseData, mappings } of tasks) {
    must('noOrphan', status === 'completed' || status === 'canceled', `Task ${taskId} is still ${status}`);
    const item = responseData?.item;
    // No hook runs when the host resolves a task.
    const expected = status === 'completed' && item !== 'resolved' ? [{ userId: completedBy, item }] : [];
    must(
      'hookWrite',
      isDeepStrictEqual(mappings, expected),
      `Task ${taskId} has "${item}", and its hook wrote ${json(mappings)}`,
    );
    must('hostChecks', !/^(retired|unknown)/.test(item), `Task ${taskId} took "${item}"`);
  }
  for (const runId of runIds) {
    const { status, input, result, events } = stored.runs.get(runId);
    const answers = events.filter(({ name, payload }) => /^SharedTask:.*:Ended$/.test(name) && payload);
    const hasLeft =
      status === 'canceled' ? canceled.includes(runId) : input.patienceMs > 0 && result === null;
    const task = tasks.find(({ taskId }) => taskId === result?.taskId);
    const hasAnswer = isDeepStrictEqual(result, {
      taskId: task?.taskId,
      status: 'completed',
      item: task?.responseData?.item,
    });
    must(
      'oneAnswer',
      hasLeft ? answers.length <= 1 : answers.length === 1 && hasAnswer,
      `Waiter ${runId} is ${status} with ${json(result)}, after ${answers.length} answers`,
    );
  }
}
