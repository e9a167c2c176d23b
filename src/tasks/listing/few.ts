import { LRUCache } from 'lru-cache';
import type { Queryable } from '../../database/sql.ts';
import type { TaskSelection } from './selection.ts';

// Remembers whose tasks are few, so that those are looked up by key without a scan first. It only chooses between two
// ways to the same rows, so a finding that is out of date costs time and nothing else.

export const fewTasks = 500;

const lifetimeMs = 10 * 60_000;
const trustedMs = 10_000;

type Findings = LRUCache<string, boolean>;

/** Each engine has its own. `fallbacks` is what all of its transactions and tenants share. */
const findingsByEngine = new WeakMap<Queryable['fallbacks'], Findings>();

export function findingsOf({ fallbacks }: Queryable): Findings {
  const findings =
    findingsByEngine.get(fallbacks) ??
    new LRUCache({ maxSize: 4_000_000, sizeCalculation: (_, key) => key.length + 100, ttl: lifetimeMs });
  findingsByEngine.set(fallbacks, findings);
  return findings;
}

function keyOf({ tenant, someKeys, stages }: TaskSelection): string {
  return `${stages} ${someKeys} ${tenant}`;
}

/** Whether fewer than `fewTasks` had the selection's `someKeys`, whatever its other conditions. Undefined if unknown. */
export function areKnownFew(db: Queryable, selection: TaskSelection): boolean | undefined {
  return selection.someKeys ? findingsOf(db).get(keyOf(selection)) : false;
}

export function rememberFew(db: Queryable, selection: TaskSelection, areFew: boolean): void {
  findingsOf(db).set(keyOf(selection), areFew);
}

/** A look-up has found as many as it wanted, so there may be many more by now. */
export function doubtFew(db: Queryable, selection: TaskSelection): void {
  const [findings, key] = [findingsOf(db), keyOf(selection)];
  if (findings.peek(key) && findings.getRemainingTTL(key) < lifetimeMs - trustedMs) findings.delete(key);
}
