import { type ErrorRecord, fromErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';
import { decode } from '../database/codec.ts';
import type { PendingWork, StalledRun, UnservedRun } from './pending-work.ts';

/** Errors from background work, such as a stalled run, which the test's next call throws. Each is thrown once. */
export class DeferredErrors {
  readonly #allowStalls: boolean;
  readonly #unthrown: BatonflowError[] = [];
  #knownStuck = new Set<string>();

  constructor(allowStalls: boolean) {
    this.#allowStalls = allowStalls;
  }

  add(error: BatonflowError): void {
    if (!this.#unthrown.some(({ message }) => message === error.message)) this.#unthrown.push(error);
  }

  /** A run that new code stalls in the same way is told again. */
  addStuck({ stalled, unservedRuns, unservedTargets }: PendingWork): void {
    if (this.#allowStalls) return;
    const stuck = new Map<string, () => BatonflowError>();
    for (const run of unservedRuns) stuck.set(run.runId, () => unservedRunError(run));
    for (const target of unservedTargets) stuck.set(target, () => unservedTargetError(target));
    for (const run of stalled) stuck.set(run.runId + run.stalledBy + run.error, () => stallError(run));
    for (const [key, toError] of stuck) if (!this.#knownStuck.has(key)) this.add(toError());
    this.#knownStuck = new Set(stuck.keys());
  }

  throwAny(): void {
    const [first, ...others] = this.#unthrown.splice(0);
    if (!first) return;
    if (others.length > 0) first.message += ` There are ${others.length} more errors.`;
    throw first;
  }
}

function stallError({ runId, workflow, version, error }: StalledRun): BatonflowError {
  const record = decode<ErrorRecord>(error);
  return new BatonflowError(
    'run_stalled',
    `Run ${runId} of "${workflow}" v${version} stalled with ${record.code}: ${record.message} ` +
      'If the test means it to stall, set allowStalls.',
    { cause: fromErrorRecord(record) },
  );
}

const ifMeant = 'Put it back, or if the test means this, set allowStalls.';

function unservedRunError({ runId, workflow, version, missing }: UnservedRun): BatonflowError {
  const run = `Run ${runId} of "${workflow}" v${version} cannot go on`;
  return missing.includes(`${workflow}@${version}`)
    ? new BatonflowError('workflow_not_found', `${run}: the deployed code lacks that version. ${ifMeant}`)
    : new BatonflowError(
        'invalid_target',
        `${run}: the deployed code lacks ${missing.join(', ')}. ${ifMeant}`,
      );
}

function unservedTargetError(target: string): BatonflowError {
  return new BatonflowError(
    'invalid_target',
    `The outbox has entries for the operation "${target}", which the deployed code lacks. ${ifMeant}`,
  );
}
