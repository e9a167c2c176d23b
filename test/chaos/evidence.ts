import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';

// What a trial leaves in its directory, beside the plays and the deliveries, so that a breach can be understood.

/** Adds a line to the trial's one log, which has the faults among the workers' warnings. */
export function note(directory, text, at = Date.now()) {
  appendFileSync(join(directory, 'log'), `${new Date(at).toISOString()} ${process.pid} ${text}\n`);
}

/** `now` gives the time without a worker's skew. */
export function loggerIn(directory, now) {
  const quiet = () => {};
  const write = ({ err, ...facts }, message) =>
    note(directory, `${message} ${inspect(facts, { breakLength: Infinity })} ${err ?? ''}`, now());
  return { debug: quiet, info: quiet, warn: write, error: write };
}

/** One run to a line, with its history and its tasks. */
export function writeStored(directory, tenant, { runs, entries }) {
  const lines = [...runs.values(), ...entries].map((each) => `${JSON.stringify(each)}\n`);
  writeFileSync(join(directory, `stored ${tenant}`), lines.join(''));
}

export function writeBreaches(directory, breaches) {
  writeFileSync(join(directory, 'breaches'), JSON.stringify(breaches, null, 2));
}
