import { concurrencies, rateLimits } from './definitions.ts';

/** Each side of each race, each bar on who decides, and each of the host's failures. */
const wantedAttempts = [
  ...['withdraw', 'amend'].flatMap((method) => [`${method} ok`, `${method} request_closed`]),
  ...[
    'sendBack ok',
    'reply ok',
    'complete task_closed',
    'complete not_eligible',
    'complete separation_of_duties',
  ],
  ...['directory_unavailable', 'lookup_unavailable', 'hook_failed', 'invalid_form_data'].map(
    (code) => `complete ${code}`,
  ),
];

/** Why a trial without a breach would still prove nothing. */
export function shortfalls(report, wanted) {
  const idle = Object.keys(report.struck).filter((kind) => report.struck[kind] === 0);
  return [
    report.faults < wanted.faults && `Only ${report.faults} faults struck`,
    idle.length > 0 && `These faults never struck: ${idle.join(', ')}`,
    report.runs < wanted.runs && `Only ${report.runs} runs were stored`,
    // The scenarios fail or cancel about one run in twelve on purpose.
    !(report.statuses.completed >= 0.8 * wanted.runs) && `Only ${report.statuses.completed} runs completed`,
    ...['failed', 'canceled'].map((status) => !report.statuses[status] && `No run was ${status}`),
    !(report.outcomes.approved >= wanted.runs / 100) &&
      `Only ${report.outcomes.approved} tasks were approved`,
    report.repeatedCalls === 0 && 'No fault reached a caller',
    !(report.payments >= wanted.runs / 100) && `Only ${report.payments} purchases were paid`,
    !report.sharedTasks.completed && 'No shared task was answered',
    report.restarts === 0 && 'No run was restarted',
    report.hostileActs.length === 0 && 'No act of the hostile tenant ended',
    report.callsWithNoWorker === 0 && 'The process with no worker answered no call',
    // A short trial has too few purchases and shared tasks to meet everything.
    ...(wanted.runs < 5000
      ? []
      : [
          !report.sharedTasks.canceled && 'No shared task was left by all of its waiters',
          ...Object.entries({ ...rateLimits, ...concurrencies }).map(
            ([name, { limit }]) => !(report.peaks[name] >= limit) && `The limit of ${name} was never reached`,
          ),
          ...wantedAttempts.map((each) => !report.attempts[each] && `No caller got: ${each}`),
        ]),
    // A short trial's few faults may all fall between attempts.
    ...(wanted.faults < 100
      ? []
      : [
          report.repeatedDeliveries === 0 && 'No fault cut an attempt short',
          report.struck['skewed clock'] &&
            report.skewedDeliveries === 0 &&
            'No worker delivered with a skewed clock',
        ]),
  ].filter(Boolean);
}
