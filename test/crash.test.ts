import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { long } from './support/long.ts';
import { cli, exampleConfig, listening, projectRoot, startDev, startProcess } from './support/processes.ts';
import { emptyDatabase, emptyDataDir, scratchDirectory } from './support/storage.ts';

const storages = {
  'the embedded database': async () => ({ dataDir: emptyDataDir() }),
  'a PostgreSQL server': async () => ({ database: await emptyDatabase() }),
};

describe.each(Object.keys(storages))('on %s', (kind) => {
  const crashTest = test.skipIf(kind.includes('server') && !inject('serverUrl'));

  crashTest(
    'the example carries on after SIGKILL while its task waits and while its service is called',
    async () => {
      const storage = await storages[kind]();
      let dev = await startDev(storage);
      const { runId } = (
        await dev.request('acme/erin', '/runs', {
          workflow: 'purchase',
          input: { item: 'Desk', amount: 250 },
        })
      ).body;
      const run = async () => (await dev.request('acme/erin', `/runs/${runId}`)).body;
      await dev.kill();

      dev = await startDev(storage);
      const { taskId } = await dev.firstTaskOf('acme/ann');
      expect(
        (await dev.request('acme/ann', `/tasks/${taskId}/complete`, { formData: { approved: true } })).status,
      ).toBe(200);
      await expect.poll(run).toMatchObject({ state: 'Placing the order' });
      await dev.kill();

      dev = await startDev(storage);
      await expect.poll(run, { interval: 100 }).toMatchObject({
        status: 'completed',
        outcome: 'approved',
        result: { orderNumber: expect.any(String) },
      });
    },
  );

  // On a server the chaos test does this and more, so there only the long form repeats it.
  test.skipIf(kind.includes('server') && (!inject('serverUrl') || !long))(
    'under load, SIGKILL loses nothing that was acknowledged, and a repeated delivery keeps its key',
    async () => {
      const effectsFile = join(scratchDirectory(), 'effects');
      const config = `${projectRoot}test/fixtures/payments.config.ts`;
      const options = { ...(await storages[kind]()), config, env: { EFFECTS_FILE: effectsFile } };
      const started = new Map();
      const answered = new Map();
      let next = 0;
      let answers = 0;

      async function answerTasks(dev) {
        for (const { taskId, title } of (await dev.request('acme/ann', '/tasks?limit=5')).body.items) {
          const answer = ++answers;
          const { status } = await dev.request('acme/ann', `/tasks/${taskId}/complete`, {
            formData: { answer },
          });
          if (status !== 200) continue;
          expect(answered.has(Number(title))).toBe(false);
          answered.set(Number(title), answer);
        }
      }

      // Each kill comes after a number of starts, while the other callers and the engine are in mid-step.
      for (const startsUntilKill of [3, 11, 17, 26, 8]) {
        const dev = await startDev(options);
        const killAt = started.size + startsUntilKill;
        const caller = async () => {
          for (;;) {
            const input = next++;
            started.set(
              input,
              (await dev.request('acme/ann', '/runs', { workflow: 'payment', input })).body.runId,
            );
            if (started.size >= killAt) await dev.kill();
            await answerTasks(dev);
          }
        };
        const stops = await Promise.allSettled([caller(), caller(), caller(), caller()]);
        for (const { reason } of stops) expect(reason.message).toMatch(/fetch failed|terminated/);
      }

      const dev = await startDev(options);
      const unfinished = async () => {
        await answerTasks(dev);
        return (await dev.request('acme/ann', '/runs?status=running')).body.items;
      };
      await expect.poll(unfinished).toEqual([]);
      for (const [input, runId] of started) {
        const { result } = (await dev.request('acme/ann', `/runs/${runId}`)).body;
        expect(result).toEqual({ charged: input, answer: answered.get(input) ?? expect.any(Number) });
      }

      const keysOf = (input) => {
        const effects = readFileSync(effectsFile, 'utf8')
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line));
        return [
          ...new Set(
            effects
              .filter(({ payload }) => payload === input)
              .map(({ name, idempotencyKey }) => `${name} ${idempotencyKey}`),
          ),
        ];
      };
      for (const [input, runId] of started) {
        await expect
          .poll(() => keysOf(input))
          .toEqual([`reserve ${runId}:1`, `charge ${runId}:5`, `notify ${runId}:6`]);
      }
      expect(started.size).toBeGreaterThanOrEqual(65);
      expect(answered.size).toBeGreaterThan(30);
    },
  );
});

const devIn = (dataDir) => [cli, 'dev', '--config', exampleConfig, '--port', '0', '--data-dir', dataDir];

test('a kill while the embedded database is being created leaves nothing in the way', async () => {
  const dataDir = scratchDirectory();
  const first = startProcess(process.execPath, devIn(dataDir));
  await expect.poll(() => existsSync(join(dataDir, 'postgres.new/base')), { interval: 1 }).toBe(true);
  await first.kill();
  expect(existsSync(join(dataDir, 'postgres'))).toBe(false);
  expect((await (await startDev({ dataDir })).request('acme/ann', '/tasks')).status).toBe(200);
});

test('a second process is refused the data directory, even while the first is paused', async () => {
  const dataDir = emptyDataDir({ migrated: true });
  const first = await startDev({ dataDir });
  first.kill('SIGSTOP');
  const { code, output } = await startProcess(process.execPath, devIn(dataDir)).exited;
  expect([code, output]).toEqual([
    4,
    expect.stringMatching(/^The embedded database in .* is in use by another Batonflow engine[^\n]*\n$/),
  ]);
});

test.skipIf(!inject('programs').strace)(
  'the embedded database syncs its log to disk before each answer',
  async () => {
    const trace = join(scratchDirectory(), 'trace');
    const strace = [
      '-f',
      // Otherwise the process stops at every system call.
      '--seccomp-bpf',
      '-y',
      '-e',
      'trace=fsync,write,writev',
      '-o',
      trace,
      process.execPath,
      ...devIn(emptyDataDir({ migrated: true })),
    ];
    const dev = await listening(startProcess(inject('programs').strace, strace));
    await dev.request('acme/erin', '/me');
    for (let count = 0; count < 5; count++)
      await dev.request('acme/erin', '/runs', { workflow: 'purchase', input: { item: 'Pen', amount: 1 } });

    const calls = () =>
      readFileSync(trace, 'utf8')
        .match(/fsync\(\d+<[^>]*pg_wal\/|HTTP\/1.1 \d+/g)
        .map((call) => (call.startsWith('fsync') ? 'sync' : call.slice(-3)))
        .join(' ');
    await expect.poll(calls).toMatch(/200( (sync )+201){5}/);
  },
);
