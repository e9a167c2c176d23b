import { fileURLToPath } from 'node:url';
import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';

const source = (path: string): string => fileURLToPath(new URL(`src/${path}`, import.meta.url));
const shortLived = fileURLToPath(new URL('test/support/short-lived.cjs', import.meta.url));

// A server elsewhere, or a cluster, takes many times as long over each statement.
const patience = process.env.TEST_DATABASE_URL || process.env.TEST_CITUS ? 5 : 1;

/** The tests beside the server's source, on one database. */
function sourceProject(
  name: string,
  backend: string,
  exclude: string[] = [],
): TestProjectInlineConfiguration {
  return {
    extends: true,
    test: {
      name,
      // Sharing a process saves loading the source, and compiling PGlite, for every file.
      isolate: false,
      include: ['src/**/*.test.ts'],
      exclude: ['src/ui/**', ...exclude],
      provide: { backend },
    },
  };
}

const allProjects: TestProjectInlineConfiguration[] = [
  sourceProject('embedded', 'embedded'),
  sourceProject('postgres', 'postgres'),
  {
    extends: true,
    test: {
      name: 'end-to-end',
      isolate: false,
      unstubEnvs: true,
      include: ['test/*.test.ts'],
      testTimeout: 360_000 * patience,
      // For each file's own process, and for those that it starts.
      env: { NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} --require "${shortLived}"` },
    },
  },
  {
    extends: true,
    test: {
      name: 'browser',
      isolate: false,
      include: ['src/ui/**/*.test.ts'],
      provide: { backend: 'postgres' },
    },
  },
];

/** `npm run test:quick`: the embedded project without its slowest files, and those that need a system package. */
const quickProject = sourceProject('quick', 'embedded', [
  'src/database/database.test.ts',
  'src/database/encryption/encryption.test.ts',
  'src/documents/check/check-document.test.ts',
  'src/documents/steps/steps.test.ts',
  'src/events/sinks/sinks.test.ts',
  'src/monitoring/monitoring.test.ts',
  'src/runs/long-runs.test.ts',
  'src/runs/repair/exhausted.test.ts',
  'src/services/outbox-api.test.ts',
  'src/tasks/attachments/attachments.test.ts',
  'src/workflow/replay/replay.test.ts',
]);

export default defineConfig({
  resolve: {
    alias: {
      'batonflow/client': source('client/index.ts'),
      'batonflow/http': source('http/index.ts'),
      'batonflow/testing': source('testing/index.ts'),
      batonflow: source('index.ts'),
    },
  },
  test: {
    globalSetup: 'test/support/global-setup.ts',
    // Many tests wait on a lease or a poll, which leaves room for one more than the cores.
    maxWorkers: 3,
    // A larger nursery spares most garbage collections.
    execArgv: ['--max-semi-space-size=64'],
    // Keeps the compiled modules between runs.
    experimental: { fsModuleCache: true },
    // A file's tests may all be for the other database.
    passWithNoTests: true,
    // Only a hang takes this long. The slowest tests take half a minute on a busy machine.
    testTimeout: 180_000 * patience,
    hookTimeout: 180_000 * patience,
    // Each look takes the processor from the work that it waits for.
    expect: { poll: { timeout: 30_000 * patience, interval: 25 } },
    projects: process.env.TEST_QUICK ? [quickProject] : allProjects,
  },
});
