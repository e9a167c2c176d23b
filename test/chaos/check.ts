import { isDeepStrictEqual } from 'node:util';

export const rules = {
  kept: 'Nothing acknowledged is lost',
  readable: 'Everything that is stored can be read and checked',
  oneRun: 'A start that is repeated makes one run',
  signalOnce: 'Each signal is consumed at most once',
  oneEnd: 'Each run and task has one final state',
  committed: 'No delivery comes from a rolled-back transaction',
  sameKey: 'Repeated deliveries share their key',
  fenced: 'An attempt that has lost its lease to another records no result',
  rateLimit: 'No window has more attempts than its rate limit allows',
  concurrency: 'No workflow has more runs under way than its concurrency allows',
  finishes: 'Once faults stop, everything finishes',
  oneClock: "Only the database's clock is stored",
  outcome: 'Each workflow has the outcome that its callers were promised',
  alive: 'No fault ends a worker',
  approved:
    'Nothing is paid unless eligible, distinct people other than the requester approved exactly that input',
  eligible: 'No vote is accepted from someone who is not eligible, or who has voted on that round',
  restartedOnce: 'A restart makes one run, which asks no one again',
  paidOnce: 'Nothing is paid twice',
  released: 'A reservation is released once if its round is not paid, and otherwise never',
  oneWinner: 'Of a last vote and a withdrawal or an amendment, only one holds',
  freshVotes: 'No vote outlives a change',
  agrees: "A run's outcome agrees with its votes",
  truthful: 'An answer or a change is stored once if it was acknowledged, and never if it was refused',
  oneReply: 'Each reply answers one send-back',
  hookWrite: "A hook's write exists exactly when its answer does",
  hostChecks: 'No answer gets past a look-up or a hook that refuses it',
  oneAnswer: 'Every waiter that stays gets exactly one answer',
  noOrphan: 'No shared task is left open without waiters',
  hostile: 'A hostile tenant holds up no other, and its own runs end as they should',
};

const runEnds = ['run_completed', 'run_failed', 'run_canceled', 'run_terminated'];
const taskEnds = ['completed', 'canceled', 'expired'];

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

export class Breaches {
  byRule = {};

  /** Notes `detail` against the rule unless it `holds`, and tells whether it does. */
  must = (rule, holds, detail) => {
    if (holds) return true;
    this.byRule[rules[rule]] ??= [];
    this.byRule[rules[rule]].push(detail);
    return false;
  };
}

/** Holds what one tenant's callers were told and what its handlers logged against what is stored. */
export function check({ plays, deliveries, stored }, period, must) {
  const runsByTicket = groupBy(stored.runs.values(), ({ input }) => input?.ticket);
  const deliveriesByTicket = groupBy(deliveries, ({ payload }) => payload.ticket);

  for (const { entryId, lastError } of stored.entries)
    must('finishes', false, `${entryId} is undelivered: ${lastError?.message}`);
  for (const run of stored.runs.values()) checkRun(run, period, must);
  for (const [key, same] of groupBy(deliveries, ({ tenant, key }) => `${tenant} ${key}`))
    must(
      'committed',
      same.every(({ payload }) => isDeepStrictEqual(payload, same[0].payload)),
      `${key} came with two payloads`,
    );
  const tickets = new Set(plays.map(({ caller }) => caller.ticket));
  for (const { key, payload } of deliveries)
    must(
      'committed',
      tickets.has(payload.ticket),
      `${key} ("${payload.label}") belongs to no play of this tenant`,
    );
  for (const play of plays) {
    const { ticket } = play.caller;
    checkPlay(
      play,
      runsByTicket.get(ticket) ?? [],
      deliveriesByTicket.get(ticket) ?? [],
      stored,
      (rule, holds, detail) => must(rule, holds, `Ticket ${ticket} (${play.name}): ${detail}`),
    );
  }
}

function checkRun({ runId, status, error, events, tasks }, [began, ended], must) {
  if (!must('finishes', runEnds.includes(`run_${status}`), `Run ${runId} is ${status}: ${error?.message}`))
    return;
  must(
    'kept',
    events.every(({ place }, index) => place === index),
    `The history of run ${runId} has a gap or an overlap`,
  );
  const ends = events.map(({ type }) => type).filter((type) => runEnds.includes(type));
  must('oneEnd', isDeepStrictEqual(ends, [`run_${status}`]), `Run ${runId} is ${status}, after ${ends}`);
  const signals = events
    .filter(({ type }) => type === 'signal_received')
    .map(({ name, payload }) => `${name} ${payload}`);
  must('signalOnce', new Set(signals).size === signals.length, `Run ${runId} took ${signals}`);
  must(
    'oneClock',
    events.every(({ at }) => began <= Date.parse(at) && Date.parse(at) <= ended),
    `Run ${runId} has a foreign time`,
  );
  for (const task of tasks) {
    const closings = task.history.filter(
      ({ fromStatus, toStatus }) => fromStatus !== toStatus && taskEnds.includes(toStatus),
    );
    const statuses = closings.map(({ toStatus }) => toStatus);
    must(
      'oneEnd',
      isDeepStrictEqual(statuses, [task.status]),
      `Task ${task.taskId} is ${task.status}, after ${statuses}`,
    );
  }
}

function checkPlay({ scenario, caller, told, done, failure }, runs, deliveries, stored, must) {
  const byLabel = groupBy(deliveries, ({ payload }) => payload.label);
  const restarts = runs.filter(({ isRestart }) => isRestart);
  const isRestarted = ({ key }) => restarts.some(({ runId }) => key.startsWith(runId));
  for (const [step, same] of groupBy(
    deliveries,
    (each) => `"${each.payload.label}"${isRestarted(each) ? ' of the restart' : ''}`,
  ))
    must('sameKey', new Set(same.map(({ key }) => key)).size === 1, `${step} had several keys`);
  checkFence(runs, deliveries, must);
  for (const { key, payload } of deliveries)
    must(
      'committed',
      payload.label === 'message' ? !caller.rolledBack : wasCommitted(key, payload, runs),
      `${key} is in no history`,
    );
  if (caller.rolledBack) return must('committed', runs.length === 0, 'A run was stored');

  const roots = runs.filter(({ parentRunId, isRestart }) => !parentRunId && !isRestart);
  const run = roots.find(({ runId }) => runId === caller.runId);
  if (caller.runId && !must('kept', run, `Run ${caller.runId} is gone`)) return;
  must(
    'oneRun',
    caller.runIds.length <= 1 && roots.length <= 1 && runs.length <= 2,
    `It has ${runs.length} runs`,
  );
  if (run) checkSignals(caller.signals, run, must);
  if (!must('finishes', done, 'Its callers still wait') || !must('outcome', !failure, failure)) return;
  if (run) checkEnding(caller.ending, run, must);
  try {
    const { ticket, attempts } = caller;
    const records = {
      run,
      restarts,
      told,
      deliveries,
      stored,
      ticket,
      attempts,
      labels: [...byLabel.keys()],
    };
    scenario.check?.(records, must);
    scenario.judge?.(records);
  } catch (error) {
    must('outcome', false, error.message);
  }
}

function checkEnding({ value = null, error }, { status, result }, must) {
  const isAsTold = error
    ? error.code === `run_${status}`
    : status === 'completed' && isDeepStrictEqual(value, result);
  must('kept', isAsTold, `The result was ${JSON.stringify(error ?? value)}, and the run is ${status}`);
}

/** Each attempt gives a receipt of its own. A later attempt shows that the lease had passed on before any was recorded. */
export function checkFence(runs, deliveries, must) {
  const recorded = new Set(runs.flatMap(({ events }) => events.map(({ result }) => result)));
  for (const { key, attempt, receipt, payload } of deliveries) {
    // An operator sends these again, and their attempts are then counted anew.
    if (!recorded.has(receipt) || payload.label === 'fragile' || payload.label === 'bank') continue;
    const later = deliveries.find((each) => each.key === key && each.attempt > attempt);
    must(
      'fenced',
      !later,
      `${key} has the result of attempt ${attempt}, though attempt ${later?.attempt} was made`,
    );
  }
}

/** A signal that no wait took is still parked. */
function checkSignals(acknowledged, { events, commands }, must) {
  const stored = [
    ...events.filter(({ type }) => type === 'signal_received'),
    ...commands.map(({ body }) => body).filter(({ kind }) => kind === 'signal'),
  ].map(({ name, payload }) => `${name} ${payload}`);
  for (const [signal, timesNew] of acknowledged) {
    const copies = stored.filter((each) => each === signal).length;
    must('kept', copies > 0, `Signal "${signal}" is gone`);
    must('signalOnce', copies <= 1 && timesNew <= 1, `Signal "${signal}" counted more than once`);
  }
}

function wasCommitted(key, payload, runs) {
  const events = runs.find(({ runId }) => key.startsWith(`${runId}:`))?.events ?? [];
  const scheduled = events.find(
    (event) =>
      event.type === 'action_scheduled' && event.payload?.label === payload.label.replace(/^undo /, ''),
  );
  if (!scheduled || !isDeepStrictEqual({ ...payload, label: scheduled.payload.label }, scheduled.payload))
    return false;
  return scheduled.payload.label === payload.label || events.some(({ undoes }) => undoes === scheduled.step);
}
