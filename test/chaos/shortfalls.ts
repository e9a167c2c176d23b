/** Why a trial without a breach would still prove nothing. */
export function shortfalls(report, wanted) {
  const idle = Object.keys(report.struck).filter((kind) => report.struck[kind] === 0);
  return [
    report.faults < wanted.faults && `Only ${report.faults} faults struck`,
    idle.length > 0 && `These faults never struck: ${idle.join(', ')}`,
    report.runs < wanted.runs && `Only ${report.runs} runs were stored`,
    // The scenarios fail or cancel about one run in twelve on purpose.
    !(report.statuses.completed >= 0.8 * wanted.runs) && `Only ${report.statuses.completed} runs completed`,
    report.repeatedCalls === 0 && 'No fault reached a caller',
  ].filter(Boolean);
}
