import { decode, type Encoded } from '../../database/codec.ts';
import type { ActionScheduled, Branch, WaitStarted } from '../../workflow/history.ts';
import type { Program } from '../../workflow/program.ts';
import type { CarriedStep } from '../storage/carried-steps.ts';
import { digestOf } from '../storage/start-writer.ts';

// Whether a step of a restarted run is one that an earlier run took.

/** They say when a task is to be answered, and not what is asked. */
const timingFields = ['dueDate', 'expireAfter', 'remindAfter', 'escalate'];
const instants = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z|(?<![\d.])\d{13}(?![\d.])/g;

/** The second digest is blind to readings of the run's clock. Both are blind to the run's own id. */
export interface Fingerprint {
  exact: string;
  timeless: string;
}

export function fingerprintOf(
  payload: Encoded,
  isTask: boolean,
  runIds: readonly string[],
  times: ReadonlySet<number>,
): Fingerprint {
  const digest = (text: string): string => {
    const value = decode<Record<string, unknown>>(text as Encoded);
    if (isTask) for (const field of timingFields) delete Object(value)[field];
    return digestOf(value);
  };
  const anonymous = runIds.reduce((text, runId) => text.replaceAll(runId, 'run'), payload as string);
  const timeless = anonymous.replace(instants, (text) => {
    const isIso = text.endsWith('Z');
    if (!times.has(isIso ? Date.parse(text) : Number(text))) return text;
    return isIso ? new Date(1).toISOString() : '1000000000000';
  });
  const exact = digest(anonymous);
  return { exact, timeless: timeless === anonymous ? exact : digest(timeless) };
}

/** A function that is given in place of an operation has its workflow's version in its id. */
export function hasSameTarget(a: ActionScheduled, b: ActionScheduled): boolean {
  const withoutVersion = (target: string): string => target.replace(/@\d+\./, '.');
  return withoutVersion(a.target) === withoutVersion(b.target);
}

/** Whether the code has dropped the earlier step's name, so that the step may now have another. */
export function mayBeRenamed({ actions }: Program, earlier: ActionScheduled, now: ActionScheduled): boolean {
  return earlier.mode !== 'record' && now.mode !== 'record' && !actions.has(earlier.action);
}

/** Tokens are numbered as the forks are reached, so only names are compared. */
export function inSameBranch(a: { branch?: Branch }, b: { branch?: Branch }): boolean {
  const placeOf = (branch?: Branch): string =>
    branch ? `${branch.fork} ${branch.addresses.filter((_, index) => index % 2 === 1)}` : '';
  return placeOf(a.branch) === placeOf(b.branch);
}

/** The same names, with the same length or the same end. */
export function isSameWait({ taken, at }: CarriedStep, wait: WaitStarted, now: number): boolean {
  if (taken.type !== 'wait_started' || taken.dueAt === undefined || wait.dueAt === undefined) return false;
  if (taken.dueAt !== wait.dueAt && taken.dueAt - at !== wait.dueAt - now) return false;
  return String(taken.names.toSorted()) === String(wait.names.toSorted()) && inSameBranch(taken, wait);
}
