import { isDeepStrictEqual } from 'node:util';

export const rules = {
  kept: 'Nothing acknowledged is lost',
  oneRun: 'A start that is repeated makes one run',
  signalOnce: 'Each signal is consumed at most once',
  oneEnd: 'Each run and task has one final state',
  committed: 'No delivery comes from a rolled-back transaction',
  sameKey: 'Repeated deliveries share their key',
  finishes: 'Once faults stop, everything finishes',
  oneClock: "Only the database's clock is stored",
  outcome: 'Each workflow has the outcome that its callers were promised',
  alive: 'No fault ends a worker',
  approved:
    'Nothing is paid unless eligible, distinct people other than the requester approved exactly that input',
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

/** Holds what callers were told and what handlers logged against what is stored. Gives the breaches, by rule. */
export function check({ plays, deliveries, stored, crashes, period }) {
  const breaches = {};
  const must = (rule, holds, detail) => {
    if (holds) return true;
    breaches[rules[rule]] ??= [];
    breaches[rules[rule]].push(detail);
    return false;
  };
  const runsByTicket = groupBy(stored.runs.values(), ({ input }) => input.ticket);
  const deliveriesByTicket = groupBy(deliveries, ({ payload }) => payload.ticket);

  for (const errors of crashes) must('alive', false, errors);
  for (const { entryId, lastError } of stored.entries)
    must('finishes', false, `${entryId} is undelivered: ${lastError?.message}`);
  for (const run of stored.runs.values()) checkRun(run, period, must);
  for (const [key, same] of groupBy(deliveries, ({ tenant, key }) => `${tenant} ${key}`))
    must(
      'committed',
      same.every(({ payload }) => isDeepStrictEqual(payload, same[0].payload)),
      `${key} came with two payloads`,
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
  return breaches;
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
  for (const [label, same] of byLabel)
    must('sameKey', new Set(same.map(({ key }) => key)).size === 1, `"${label}" had several keys`);
  for (const { key, payload } of deliveries)
    must(
      'committed',
      payload.label === 'message' ? !caller.rolledBack : wasCommitted(key, payload, runs),
      `${key} is in no history`,
    );
  if (caller.rolledBack) return must('committed', runs.length === 0, 'A run was stored');

  const roots = runs.filter(({ parentRunId }) => !parentRunId);
  const run = roots.find(({ runId }) => runId === caller.runId);
  if (caller.runId && !must('kept', run, `Run ${caller.runId} is gone`)) return;
  must(
    'oneRun',
    caller.runIds.size <= 1 && roots.length <= 1 && runs.length <= 2,
    `It has ${runs.length} runs`,
  );
  if (run) checkSignals(caller.signals, run, must);
  if (!must('finishes', done, 'Its callers still wait') || !must('outcome', !failure, failure)) return;
  const { value = null, error } = caller.ending;
  const isAsTold = error
    ? error.code === `run_${run.status}`
    : run.status === 'completed' && isDeepStrictEqual(value, run.result);
  must('kept', isAsTold, `The result was ${JSON.stringify(caller.ending)}, and the run is ${run.status}`);
  try {
    scenario.check?.({ run, told, deliveries, stored, attempts: caller.attempts }, must);
    scenario.judge?.({ run, told, deliveries, labels: [...byLabel.keys()] });
  } catch (error) {
    must('outcome', false, error.message);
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
