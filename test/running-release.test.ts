// 0.1.0 at work while this build migrates its database. It needs TEST_RELEASE, the folder of that package.

import { fork } from 'node:child_process';
import * as library from 'batonflow';
import { expect, onTestFinished, test } from 'vitest';
import { program } from './fixtures/running-release.js';
import { variants } from './stored-data/harness.ts';
import { projectRoot } from './support/processes.ts';
import { queryOnce } from './support/query.ts';
import { emptyDatabase } from './support/storage.ts';

const release = process.env.TEST_RELEASE;
const patience = { interval: 200, timeout: 120_000 };

/** Returns the process, and a way to read what it has reported with a given field. */
function startRelease(storage) {
  const script = `${projectRoot}test/fixtures/running-release.js`;
  const child = fork(script, ['serve', JSON.stringify({ release, storage })], { execArgv: [] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const facts = [];
  child.on('message', (fact) => facts.push(fact));
  return { child, reported: (field) => facts.filter((fact) => field in fact) };
}

test.runIf(release).each(Object.keys(variants))(
  'the released build works through the migration, and is then shut out with nothing lost, %s',
  async (variant) => {
    const storage = { ...variants[variant], database: await emptyDatabase() };
    const { child, reported } = startRelease(storage);
    await expect.poll(() => reported('answered').length, patience).toBeGreaterThan(2);

    const steps = [];
    const startedBefore = reported('started').length;
    const engine = await library.createEngine({
      ...program(library, (step) => steps.push(step)),
      ...storage,
    });
    onTestFinished(() => engine.close({ grace: 0 }));
    expect(reported('started').length).toBeGreaterThan(startedBefore + 1);

    // Only the old worker is there to take this run. The task is of a kind that it does not know.
    const admin = engine.asSystem('acme');
    const { runId } = await admin.runs.start('purchase', 0);
    const { taskId } = await admin.tasks.create({ taskType: 'check', assignTo: { users: ['ann', 'max'] } });
    const refusedBefore = reported('refused').length;
    await expect.poll(() => reported('refused').length, patience).toBeGreaterThan(refusedBefore + 10);
    child.send({ runId, taskId });
    await expect.poll(() => reported('codes'), patience).toHaveLength(1);
    const { open, ...writes } = reported('codes')[0].codes;
    expect(new Set(Object.values(writes)), JSON.stringify(writes)).toEqual(new Set(['database_unavailable']));
    expect(open).toBe('schema_too_new');
    expect(await admin.tasks.get(taskId)).toMatchObject({ status: 'pending' });

    await engine.start();
    const { tasks } = engine.as({ tenant: 'acme', userId: 'max' });
    const sql = (text) => queryOnce(storage.database, text);
    const answerAll = async () => {
      for (const task of (await tasks.list()).items) await tasks.complete(task.taskId, {});
      return sql(`select run_id, status from batonflow.runs where status <> 'completed'`);
    };
    await expect.poll(answerAll, patience).toEqual([]);

    const idsOf = async (query) => (await sql(query)).map(({ id }) => id);
    expect(await idsOf('select run_id as id from batonflow.runs')).toEqual(
      expect.arrayContaining(reported('started').map(({ started }) => started)),
    );
    expect(
      await idsOf(`select task_id as id from batonflow.workflow_tasks where completed_by = 'ann'`),
    ).toEqual(expect.arrayContaining(reported('answered').map(({ answered }) => answered)));
    expect(reported('step').filter(({ number }) => number <= 0)).toEqual([]);
    const attempts = [...reported('step'), ...steps];
    const keysOf = (name) => new Set(attempts.filter(({ step }) => step === name).map(({ key }) => key));
    const due = reported('started').flatMap(({ number }) => [`hold ${number}`, `pay ${number}`]);
    expect(due.filter((name) => keysOf(name).size !== 1)).toEqual([]);
  },
);
