import { createHash, randomUUID } from 'node:crypto';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TestProject } from 'vitest/node';
import { findCitus, startCitus } from './citus.ts';
import { startCluster } from './cluster.ts';
import { dropDatabases, nodesOf } from './databases.ts';
import { startPooler } from './pooler.ts';
import { findPostgresProgram, findProgram } from './programs.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));
let setUp = false;

/** Finds the programs that the tests need, and starts what they share. Vitest calls this once per project. */
export default async function setup(project: TestProject): Promise<(() => Promise<void>) | undefined> {
  if (setUp || !project.isRootProject()) return undefined;
  setUp = true;
  const programs = {
    initdb: findPostgresProgram('initdb'),
    chromium: findProgram(['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome']),
    firefox: findProgram(['firefox-esr', 'firefox']),
    pgbouncer: findProgram(['pgbouncer'], ['/usr/sbin']),
    nginx: findProgram(['nginx'], ['/usr/sbin']),
    strace: findProgram(['strace']),
    redis: findProgram(['redis-server', 'valkey-server']),
    promtool: findProgram(['promtool']),
    python: findProgram(['python3']),
    citus: process.env.TEST_CITUS ? findCitus() : undefined,
  };
  const projects = project.vitest.projects.map(({ name }) => name);
  const isQuick = projects.includes('quick');
  const needsServer = !isQuick && projects.some((name) => name !== 'embedded');
  const citus =
    programs.citus && !process.env.TEST_DATABASE_URL ? await startCitus(programs.citus, 2) : undefined;
  const givenUrl = process.env.TEST_DATABASE_URL || citus?.url;
  const onServer = givenUrl
    ? 'the tests that start a PostgreSQL server of their own'
    : 'every test on a PostgreSQL server';
  const skipped = [
    !programs.initdb &&
      `${onServer}: install PostgreSQL 15 or later (apt-get install postgresql), or set TEST_DATABASE_URL`,
    !programs.chromium && 'the browser tests: put Chromium on the PATH (apt-get install chromium)',
    !programs.firefox && 'the Firefox test: install Firefox (apt-get install firefox-esr)',
    !programs.pgbouncer && 'the pooler test: install PgBouncer (apt-get install pgbouncer)',
    !programs.nginx && 'the tests behind a proxy: install nginx (apt-get install nginx-light)',
    !programs.redis && 'the Redis test: install Redis (apt-get install redis-server)',
    !programs.promtool && 'the check of metrics and alerts: install promtool (apt-get install prometheus)',
    !programs.python && "the manual's Python sample: install Python (apt-get install python3)",
    !programs.strace && 'the disk sync test: install strace (apt-get install strace)',
  ].flatMap((line) => (line && !isQuick ? `Skipped ${line}.` : []));
  if (skipped.length > 0 && process.env.CI === 'true') {
    throw new Error(`With CI=true no test may be skipped.\n${skipped.join('\n')}`);
  }

  const scratch = mkdtempSync(join(tmpdir(), 'batonflow-test-'));
  const cluster = needsServer && !givenUrl && programs.initdb ? await startCluster() : undefined;
  const pooler =
    cluster && process.env.TEST_POOLER ? await startPooler(programs.pgbouncer, cluster.port, 20) : undefined;
  const databasePrefix = `batonflow_test_${randomUUID().slice(0, 8)}`;
  cpSync(await embeddedTemplates(), scratch, { recursive: true });
  project.provide('programs', programs);
  project.provide('serverUrl', givenUrl || (pooler ?? cluster)?.url);
  project.provide('portBehindPooler', pooler && cluster.port);
  project.provide('databasePrefix', databasePrefix);
  project.provide('hasCitus', !!givenUrl && (await nodesOf(givenUrl)).length > 0);
  project.provide('scratch', scratch);
  return async () => {
    if (citus) citus.remove();
    else if (givenUrl) await dropDatabases(givenUrl, databasePrefix);
    pooler?.remove();
    cluster?.remove();
    rmSync(scratch, { recursive: true, force: true });
    for (const line of skipped) console.warn(line);
  };
}

/**
 * Returns a directory with two embedded databases for tests to copy: `empty-cluster` and `migrated`. Creating them
 * takes seconds, so they are cached until PGlite or the migrations change.
 */
async function embeddedTemplates(): Promise<string> {
  const source = join(root, 'src/database');
  const inputs = readdirSync(source, { recursive: true, encoding: 'utf8' })
    .filter((file) => /migrat|embedded/.test(file) && /(?<!\.test)\.ts$/.test(file))
    .sort()
    .map((file) => join(source, file));
  const hash = createHash('sha256');
  for (const file of [join(root, 'node_modules/@electric-sql/pglite/package.json'), ...inputs])
    hash.update(readFileSync(file));
  const cached = join(root, 'node_modules/.cache/batonflow-tests', hash.digest('hex').slice(0, 16));
  if (existsSync(cached)) return cached;

  const { openCluster } = await import('../../src/database/embedded/data-directory.ts');
  const { createEngine } = await import('../../src/index.ts');
  // Built under another name, so that a test run beside this one never sees half of it.
  const draft = `${cached}.${process.pid}`;
  mkdirSync(draft, { recursive: true });
  try {
    await (await openCluster(join(draft, 'empty-cluster'))).close();
    cpSync(join(draft, 'empty-cluster'), join(draft, 'migrated/postgres'), { recursive: true });
    await (await createEngine({ dataDir: join(draft, 'migrated') })).close();
    if (!existsSync(cached)) renameSync(draft, cached);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return cached;
}
