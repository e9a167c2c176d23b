import type pg from 'pg';
import type { Fallbacks } from '../core/fallbacks.ts';
import { type ColumnType, type ColumnValue, encodeArray } from './binary-array.ts';
import type { Encoded } from './codec.ts';
import type { Encrypted, Vault } from './encryption/vault.ts';

/** A statement, or a piece of one. Interpolated values become parameters; interpolated `Sql` is spliced in. */
export class Sql {
  readonly #strings: readonly string[];
  readonly #values: readonly unknown[];

  constructor(strings: readonly string[], values: readonly unknown[] = []) {
    this.#strings = strings;
    this.#values = values;
  }

  /** Returns the text, and adds the parameters to `parameters`. */
  compile(parameters: unknown[]): string {
    let text = this.#strings[0] ?? '';
    for (let index = 0; index < this.#values.length; index++) {
      const value = this.#values[index];
      text += value instanceof Sql ? value.compile(parameters) : `$${parameters.push(value)}`;
      text += this.#strings[index + 1];
    }
    return text;
  }

  /** The same statement with its whole text changed. `change` must leave the parameters' numbers alone. */
  mapText(change: (text: string) => string): Sql {
    return Object.assign(new Sql([]), {
      compile: (parameters: unknown[]) => change(this.compile(parameters)),
    });
  }
}

/** A user's value must pass `vault.encrypt` on its way into a statement, or this does not compile. */
type Storable<Values> = {
  [Index in keyof Values]: [Extract<Values[Index], Encoded>] extends [never] ? unknown : Encrypted;
};

export function sql<Values extends unknown[]>(
  strings: TemplateStringsArray,
  ...values: Values & Storable<Values>
): Sql {
  return new Sql(strings, values);
}

export const nothing: Sql = sql``;

/** Text to splice in as it is, such as a table's name. Never pass it a user's value. */
export function raw(text: string): Sql {
  return new Sql([text]);
}

/** Joins the pieces that are present. */
export function join(pieces: readonly (Sql | false | undefined)[], separator: string): Sql {
  const present = pieces.filter((piece) => piece instanceof Sql);
  return new Sql(['', ...present.map((_, index) => (index < present.length - 1 ? separator : ''))], present);
}

/** A `pg` client inside an open transaction. */
export type Tx = pg.ClientBase;

/** Somewhere to run statements: the database itself, or one transaction. */
export interface Queryable {
  /** Encrypts every payload that goes into a statement, and decrypts it on the way out. */
  readonly vault: Vault;
  readonly fallbacks: Fallbacks;
  /** Whether Citus is installed. */
  readonly sharded: boolean;
  query<Row = never>(statement: Sql): Promise<Row[]>;
  /** For a read that looks for work in all tenants. Outside a transaction, it leaves out those whose Citus node is down. */
  search<Row = never>(statement: Sql): Promise<Row[]>;
  /**
   * A condition to append to a `where` clause over a batch. On a sharded database it pins the table
   * `alias` to the batch's tenants, which keeps the statement on their one shard. Elsewhere it is empty.
   */
  onShard(alias: string, batch: readonly { tenant: string }[]): Sql;
}

export interface Transaction extends Queryable {
  /** Runs `effect` once the transaction may have committed. It must be safe after a rollback. */
  afterCommit(effect: () => void): void;
  /** For the host's own statements. */
  client: Tx;
}

export async function findsRow(db: Queryable, query: Sql): Promise<boolean> {
  return (await db.query(query)).length > 0;
}

/** The same database or transaction, with its statements sent through `query`. */
export function withQuery(db: Queryable, query: Queryable['query']): Queryable {
  const { vault, fallbacks, sharded } = db;
  return {
    query,
    search: query,
    vault,
    fallbacks,
    sharded,
    onShard: (alias, batch) => db.onShard(alias, batch),
  };
}

type Column<Item> =
  | readonly [
      type: ColumnType,
      read: (item: Item) => Exclude<ColumnValue, string> | (string & { encoded?: never }),
    ]
  | readonly [type: 'encrypted', read: (item: Item) => Encrypted | null | undefined]
  | readonly [type: 'text[]', read: (item: Item) => readonly string[]];

export type Columns<Item> = Record<string, Column<Item>>;

const manyRows = ['unnest(', ', ', ')'] as const;
const oneRow = ['(select (', ')[1], (', ')[1] offset 0)'] as const;

/**
 * Many items as a table for a `from` clause, with one array parameter per column, so that a statement's
 * text is the same for any number of rows above one. A `timestamptz` is given in epoch milliseconds.
 * A `text[]` arrives as text, and has to be cast.
 *
 * A single row has a text of its own. PostgreSQL expects ten rows of `unnest`, finds its saved plan too costly for one,
 * and so would plan each call anew. The offset keeps the row a table, so that it is joined as many would be.
 */
export function rowsOf<Item>(alias: string, items: readonly Item[], columns: Columns<Item>): Sql {
  const names = Object.keys(columns);
  const [open, between, close] = items.length === 1 ? oneRow : manyRows;
  const strings: string[] = [open];
  const arrays: Buffer[] = [];
  for (const name of names) {
    const column = columns[name] as Column<Item>;
    const type = column[0] === 'text[]' || column[0] === 'encrypted' ? 'text' : column[0];
    const values =
      column[0] === 'text[]' ? items.map(column[1]).map(arrayLiteral) : items.map<ColumnValue>(column[1]);
    arrays.push(encodeArray(type, values));
    strings.push(
      arrays.length < names.length
        ? `::${type}[]${between}`
        : `::${type}[]${close} as ${alias}(${names.join(', ')})`,
    );
  }
  return new Sql(strings, arrays);
}

function arrayLiteral(items: readonly string[]): string {
  return `{${items.map((item) => `"${item.replace(/["\\]/g, '\\$&')}"`).join(',')}}`;
}

/** Whether `alias.run_id` is in the table `runs`. "is true" has it hashed, where a join might loop over it. */
export function inRuns(alias: string, runs: Sql): Sql {
  return new Sql([`(${alias}.run_id in (select run_id from `, ')) is true'], [runs]);
}

/** For a nullable time that a query returned. */
export function toDate(epochMs: number | null): Date | null {
  return epochMs === null ? null : new Date(epochMs);
}
