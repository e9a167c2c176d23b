import { setTimeout as delay } from 'node:timers/promises';
import { createEngine } from '../../dist/index.js';
import { Breaches, check } from './check.ts';
import { LimitCheck } from './check-limits.ts';
import { writeBreaches, writeStored } from './evidence.ts';
import { readStored } from './stored.ts';

/** Retires the workers, and checks all that the plays have left, a tenant at a time. `crashes` gives those that count. */
export async function checkAtRest(
  { fleet, storage, directory },
  { plays, began, patienceMs, hostile, crashes = () => fleet.crashes },
) {
  const breaches = new Breaches();
  plays.giveUp();
  for (const failure of (await hostile?.stop()) ?? []) breaches.must('hostile', false, failure);
  // Dispatches outlive their runs, so the workers get time to empty the outbox.
  const giveUpAt = Date.now() + patienceMs;
  while (Date.now() < giveUpAt && (await fleet.call('backlog')).value > 0) await delay(100);
  await fleet.retire();
  for (const errors of crashes()) breaches.must('alive', false, errors);

  const limits = new LimitCheck();
  const report = {
    ...{ runs: 0, payments: 0, restarts: 0, deliveries: 0, repeatedDeliveries: 0, skewedDeliveries: 0 },
    ...{ statuses: {}, outcomes: {}, attempts: {}, sharedTasks: {}, scenarios: {} },
  };
  const engine = await createEngine(storage());
  try {
    for (const tenant of plays.tenants) {
      let isBroken = false;
      const must = (rule, holds, detail) => {
        isBroken ||= !holds;
        return breaches.must(rule, holds, `${tenant}: ${detail}`);
      };
      try {
        const records = { ...plays.recordsOf(tenant), stored: await readStored(engine, tenant) };
        limits.add(records);
        count(report, records);
        check(records, [began, Date.now()], must);
        if (isBroken) writeStored(directory, tenant, records.stored);
      } catch (error) {
        must('readable', false, error.stack);
      }
    }
  } finally {
    await engine.close();
  }
  const peaks = limits.check(breaches.must);
  writeBreaches(directory, breaches.byRule);
  return {
    ...report,
    peaks,
    breaches: breaches.byRule,
    hostileActs: hostile?.done,
    repeatedCalls: fleet.repeats,
    forcedStops: fleet.workers.reduce((total, { forcedStops }) => total + forcedStops, 0),
    callsWithNoWorker: fleet.answeredWithNoWorker,
  };
}

function count(report, { plays, deliveries, stored }) {
  const tally = (counts, name) => {
    counts[name] = (counts[name] ?? 0) + 1;
  };
  const keysOf = (some) => new Set(some.map(({ key }) => key));
  for (const { workflowId, status, result, isRestart } of stored.runs.values()) {
    // The engine's own runs, which hold shared and direct tasks.
    if (workflowId.startsWith('task:')) continue;
    report.runs++;
    report.restarts += Number(isRestart);
    tally(report.statuses, status);
    if (result?.outcome) tally(report.outcomes, result.outcome);
  }
  for (const { name, caller } of plays) {
    tally(report.scenarios, name);
    for (const { method, refusal } of caller.attempts) tally(report.attempts, `${method} ${refusal ?? 'ok'}`);
  }
  for (const { status } of [...stored.sharedTasks.values()].flat()) tally(report.sharedTasks, status);
  const meantToPass = deliveries.filter(({ fails }) => !fails);
  report.payments += keysOf(meantToPass.filter(({ payload }) => /^pay \d/.test(payload.label))).size;
  report.deliveries += deliveries.length;
  report.repeatedDeliveries += meantToPass.length - keysOf(meantToPass).size;
  report.skewedDeliveries += deliveries.filter(({ skewMs }) => skewMs !== 0).length;
}
