import { raw, type Sql, sql } from '../sql.ts';

// A migration is a list of steps. All but those of the switch run while the last release still serves, and must leave a
// schema with which it works. Progress is stored as a step's number, so a released list never changes.

export type Step =
  (Change & { kind: 'prepare'; onlyInUse: boolean }) | Index | Backfill | (Change & { kind: 'switch' });

export interface Change {
  /** The existing tables that it locks, or whose indexes it locks. Autovacuum is moved off them first. */
  tables: string[];
  statements: Sql;
}

export interface Index {
  kind: 'index';
  name: string;
  table: string;
  isUnique: boolean;
  /** What follows the table's name in `create index`. */
  definition: Sql;
}

export interface Backfill {
  kind: 'backfill';
  /** What the log calls it. */
  name: string;
  statement(inBatch: Sql): Sql;
}

/** One short transaction that adds tables, functions or a few rows, and alters nothing. */
export function add(statements: Sql): Step {
  return { kind: 'prepare', tables: [], statements, onlyInUse: false };
}

/** One short transaction that alters this table or its indexes, and neither reads nor rewrites its rows. */
export function alter(table: string, statements: Sql): Step {
  return { kind: 'prepare', tables: [table], statements, onlyInUse: false };
}

/** Like `alter`, but left out where the whole migration is one transaction. */
export function alterInUse(tables: string[], statements: Sql): Step {
  return { kind: 'prepare', tables, statements, onlyInUse: true };
}

/** An index on a table that may be large. It is built concurrently. */
export function index(name: string, table: string, definition: Sql): Index {
  return { kind: 'index', name, table, isUnique: false, definition };
}

export function uniqueIndex(name: string, table: string, definition: Sql): Index {
  return { ...index(name, table, definition), isUnique: true };
}

/** A statement over `runs`, a batch at a time. It is given a condition on their `tenant` and `run_id`. */
export function backfill(name: string, statement: (inBatch: Sql) => Sql): Step {
  return { kind: 'backfill', name, statement };
}

/** What the last release cannot work with. All of these come last, in the transaction that records the version. */
export function atSwitch(tables: string[], statements: Sql): Step {
  return { kind: 'switch', tables, statements };
}

export function createIndex(
  { name, table, isUnique, definition }: Index,
  how: '' | 'concurrently' = '',
): Sql {
  const words = ['create', isUnique && 'unique', 'index', how, name].filter(Boolean);
  return sql`${raw(`${words.join(' ')} on batonflow.${table}`)} ${definition};`;
}
