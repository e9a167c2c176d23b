import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type pg from 'pg';
import { BatonflowError } from '../core/errors.ts';
import type { Fallbacks } from '../core/fallbacks.ts';
import type { Connection } from './adapter.ts';
import type { Sql } from './sql.ts';

const parsersByTypeId: Record<number, (text: string) => unknown> = {
  16: (boolean) => boolean === 't',
  20: Number,
  21: Number,
  23: Number,
  114: JSON.parse,
  701: Number,
  1184(timestamp) {
    requireIsoDates(/^\d{4}|infinity/.test(timestamp));
    return new Date(timestamp).getTime();
  },
};

/** In another style, times would be misread without an error: 7 January as 1 July, for one. */
export function requireIsoDates(areIso: boolean): void {
  if (areIso) return;
  throw new BatonflowError(
    'invalid_configuration',
    "Batonflow needs connections whose DateStyle is ISO. Run: alter role <user> set datestyle = 'ISO'.",
  );
}

// Our own parsers, since the host may have changed pg's global ones. Times arrive as epoch milliseconds.
const types = {
  getTypeParser: (typeId: number) => parsersByTypeId[typeId] ?? String,
} as pg.CustomTypesConfig;

// A plan made while a queue table was empty must not outlive the table's growth.
export const planLifetimeMs = 1000;
const plannedAt = new WeakMap<pg.ClientBase, number>();

export async function runStatement<Row>(
  { client, keepsSession, growth }: Connection,
  statement: Sql,
  fallbacks: Fallbacks,
): Promise<Row[]> {
  const values: unknown[] = [];
  const text = statement.compile(values);
  const prepared = keepsSession && values.length > 0 ? preparedOn(client) : undefined;
  const name = prepared && (prepared.get(text) ?? (await addName(client, prepared, text, fallbacks)));
  if (name && (plannedAt.get(client) ?? 0) < (growth?.outdatedAt ?? performance.now() - planLifetimeMs)) {
    plannedAt.set(client, performance.now());
    await client.query('discard plans');
  }
  const result = await client.query({ name, text, values, types });
  return result.rows;
}

// Filters and search words make any number of texts. Each that is prepared takes memory here and in the server.
const maxPrepared = 250;
const maxPreparedLength = 512 * 1024;

/** The names of one connection's prepared statements, by their text. */
type Prepared = LRUCache<string, string>;

const preparedByClient = new WeakMap<pg.ClientBase, Prepared>();

function preparedOn(client: pg.ClientBase): Prepared {
  let prepared = preparedByClient.get(client);
  if (!prepared) {
    prepared = new LRUCache({
      maxSize: Number.MAX_SAFE_INTEGER,
      sizeCalculation: (_name, text) => text.length,
    });
    preparedByClient.set(client, prepared);
  }
  return prepared;
}

/** Makes room by deallocating the statements that were used longest ago. */
async function addName(
  client: pg.ClientBase,
  prepared: Prepared,
  text: string,
  fallbacks: Fallbacks,
): Promise<string> {
  // Where pg notes what it need not parse again.
  const { parsedStatements } = (
    client as unknown as { connection: { parsedStatements: Record<string, string> } }
  ).connection;
  while (prepared.size >= maxPrepared || prepared.calculatedSize > maxPreparedLength) {
    const name = prepared.pop() as string;
    if (!parsedStatements[name]) continue;
    fallbacks.count('statement_evicted');
    await client.query(`deallocate ${name}`);
    delete parsedStatements[name];
  }
  const name = `batonflow_${createHash('sha256').update(text).digest('hex').slice(0, 24)}`;
  prepared.set(text, name);
  return name;
}
