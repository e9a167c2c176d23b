import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { inject, onTestFinished } from 'vitest';

/** A directory that lasts as long as the test. */
export function scratchDirectory() {
  const directory = mkdtempSync(join(inject('scratch'), 'test-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
  return directory;
}

/** A data directory whose embedded database exists but is empty. It is quicker to use if it is `migrated`. */
export function emptyDataDir({ migrated = false } = {}) {
  const dataDir = scratchDirectory();
  cpSync(
    join(inject('scratch'), migrated ? 'migrated/postgres' : 'empty-cluster'),
    join(dataDir, 'postgres'),
    { recursive: true },
  );
  return dataDir;
}

export async function queryOnce(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

export async function createDatabase() {
  const serverUrl = inject('serverUrl');
  const name = `batonflow_test_${randomUUID().replaceAll('-', '')}`;
  await queryOnce(serverUrl, `create database ${name}`);
  return {
    url: Object.assign(new URL(serverUrl), { pathname: name }).href,
    drop: () => queryOnce(serverUrl, `drop database ${name} with (force)`),
  };
}

/** The URL of a database that lasts as long as the test. */
export async function emptyDatabase() {
  const { url, drop } = await createDatabase();
  onTestFinished(drop);
  return url;
}
