import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { inject, onTestFinished } from 'vitest';
import { createDatabase } from './databases.ts';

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

/** It is dropped when the suite ends, if not before. */
export function newDatabase(options) {
  return createDatabase(inject('serverUrl'), inject('databasePrefix'), options);
}

/** Where the suite runs behind a pooler, the address of the same database without it. */
export function pastPooler(url) {
  const port = inject('portBehindPooler');
  return port && Object.assign(new URL(url), { port }).href;
}

/** The URL of a database that lasts as long as the test. */
export async function emptyDatabase(options) {
  const { url, drop } = await newDatabase(options);
  onTestFinished(drop);
  return url;
}
