import type { Sql } from '../sql.ts';

// A migration is a list of steps. All but those of the switch run while the last release still serves, and must leave a
// schema with which it works. Progress is stored as a step's number, so a released list never changes.

export type Step =
  | { kind: 'prepare'; statements: Sql; onlyInUse: boolean }
  | { kind: 'index'; statement: Sql }
  | Backfill
  | { kind: 'switch'; statements: Sql };

export interface Backfill {
  kind: 'backfill';
  /** What the log calls it. */
  name: string;
  statement(inBatch: Sql): Sql;
}

/** One short transaction. It alters one existing table at most, and neither reads nor rewrites that table's rows. */
export function prepare(statements: Sql): Step {
  return { kind: 'prepare', statements, onlyInUse: false };
}

/** The same, but left out where the whole migration is one transaction. */
export function prepareInUse(statements: Sql): Step {
  return { kind: 'prepare', statements, onlyInUse: true };
}

/** One `create index` on a table that may be large. It is built concurrently. */
export function index(statement: Sql): Step {
  return { kind: 'index', statement };
}

/** A statement over `runs`, a batch at a time. It is given a condition on their `tenant` and `run_id`. */
export function backfill(name: string, statement: (inBatch: Sql) => Sql): Step {
  return { kind: 'backfill', name, statement };
}

/** What the last release cannot work with. All of these come last, in the transaction that records the version. */
export function atSwitch(statements: Sql): Step {
  return { kind: 'switch', statements };
}
