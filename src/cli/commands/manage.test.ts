import { mkdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineService, defineWorkflow, dispatch } from 'batonflow';
import { expect, onTestFinished } from 'vitest';
import { embeddedTest, pureTest, serverTest, startApp } from '../../../test/support/app.ts';
import { commandLine } from '../../../test/support/command-line.ts';
import { emptyDataDir, scratchDirectory } from '../../../test/support/storage.ts';
import { openEngine } from '../../engine/create-engine.ts';
import { openControlSocket } from '../admin/control-socket.ts';
import { readData } from '../input.ts';

const forgery = 'Desk\n00000000  forged\x1b[2J\x9b1A\u202e';
const steering = /[^\P{Cc}\n]|\p{Bidi_Control}/u;

const mail = defineService('mail', { send: { handle: () => Promise.reject(new Error(forgery)) } });
const definitions = {
  services: [mail],
  workflows: [
    defineWorkflow({
      id: 'order',
      version: 1,
      signals: { shipped: true },
      async run({ actions, events, input }) {
        const assignTo = { roles: ['manager'] };
        const { taskId } = await actions.createHumanTask({
          taskType: 'approval',
          title: input.title,
          assignTo,
        });
        const answer = await events.waitFor(`Task:${taskId}:Complete`);
        return [answer.payload, (await events.waitFor('shipped')).payload];
      },
    }),
    defineWorkflow({
      id: 'letter',
      version: 1,
      actions: { send: dispatch(mail.send, { retry: { maxAttempts: 1 } }) },
      run: ({ actions }) => actions.send({}),
    }),
    defineWorkflow({ id: 'buggy', version: 1, run: async ({ input }) => input.missing.field }),
  ],
  forms: [
    { name: 'approval', jsonSchema: { type: 'object', properties: { approved: { type: 'boolean' } } } },
  ],
  taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
};

const byCommandLine = { kind: 'system', reason: 'command line' };

/** What holds whether the commands open the database or ask its holder. */
async function manageRunsAndTasks(engine, batonflow) {
  const acme = (line, ...more) => batonflow(line, ...more, '-t', 'acme');
  const { runs, tasks } = engine.asSystem('acme');
  const start = () => acme('runs start order --idempotency-key one -d', JSON.stringify({ title: forgery }));
  const runId = (await start()).out.trim();
  expect(await start()).toMatchObject({ code: 0, out: `${runId}\n`, err: expect.stringContaining('before') });
  expect((await runs.get(runId)).startedBy).toEqual(byCommandLine);
  await expect.poll(async () => (await tasks.list({ view: 'all' })).items).toHaveLength(1);

  const [{ taskId, title }] = (await acme('tasks list --json')).json.items;
  expect(title).toContain('\u202e');
  const table = (await acme('tasks list --status Pending,claimed')).out;
  expect(table.trimEnd().split('\n')).toEqual([
    expect.stringMatching(/^TASK +TYPE/),
    expect.stringContaining(taskId),
  ]);
  for (const line of [
    'tasks list',
    'tasks list --json',
    `tasks get ${taskId}`,
    `runs get ${runId}`,
    `runs history ${runId}`,
  ]) {
    const { code, out } = await acme(line);
    expect([line, code, steering.test(out), out.includes('Desk')]).toEqual([line, 0, false, true]);
  }

  expect((await batonflow(`tasks cancel ${taskId} -t globex`)).code).toBe(3);
  expect((await acme(`tasks complete ${taskId}`)).code).toBe(2);
  expect((await acme(`tasks complete ${taskId} --as ann --role manager -d`, 'approved: 7')).code).toBe(1);
  expect((await acme(`tasks reassign ${taskId} --to-role finance --reason away`)).code).toBe(0);
  expect((await acme(`tasks claim ${taskId} --as ann --role manager`)).code).not.toBe(0);
  expect((await acme(`tasks claim ${taskId} --as bob --role finance`)).code).toBe(0);
  await acme(`tasks complete ${taskId} --as bob --role finance -d`, 'approved: true');
  await acme(`runs signal ${runId} shipped -d`, '{"parcel": 7}');
  expect(await runs.result(runId)).toEqual([{ approved: true }, { parcel: 7 }]);
  expect((await acme(`tasks history ${taskId}`)).out).toMatch(
    /reassigned +pending +system \(command line\) +away/,
  );
  expect((await acme('tasks export --user bob --json')).json.map(({ action }) => action)).toEqual([
    'claimed',
    'completed',
  ]);
  expect((await acme('tasks export')).out).toContain(taskId);
  expect(await acme('tasks export --from yesterday')).toMatchObject({ code: 2, out: '' });

  const key = (await acme('keys create billing --right runs:start,runs:signal --json')).json;
  expect(await engine.apiKeys.verify(key.secret)).toMatchObject({ tenant: 'acme', name: 'billing' });
  expect((await acme('keys list')).out).toMatch(
    new RegExp(`${key.keyId} +runs:start,runs:signal .* billing\n$`),
  );
  await acme(`keys revoke ${key.keyId}`);
  expect(await engine.apiKeys.verify(key.secret)).toBeUndefined();
}

serverTest('runs, tasks and keys are managed on a server', async () => {
  const app = await startApp(definitions);
  await manageRunsAndTasks(app.engine, commandLine({ ...definitions, database: app.database }));
});

embeddedTest('the same commands ask the process that holds the embedded database', async () => {
  const dataDir = emptyDataDir({ migrated: true });
  const wired = await openEngine({ ...definitions, dataDir, pollInterval: 20, logger: quiet });
  const { engine } = wired;
  onTestFinished(() => engine.close({ grace: 0 }));
  await engine.start();
  const batonflow = commandLine({ ...definitions, dataDir });
  const unanswered = { code: 4, err: expect.stringContaining('held by a program that takes no commands') };
  expect(await batonflow('runs list -t acme')).toMatchObject(unanswered);

  // What a crash leaves behind.
  mkdirSync(join(dataDir, 'control'));
  writeFileSync(join(dataDir, 'control/socket'), '');
  expect(await batonflow('runs list -t acme')).toMatchObject(unanswered);

  const close = await openControlSocket(wired, dataDir);
  expect(statSync(join(dataDir, 'control')).mode & 0o777).toBe(0o700);
  await manageRunsAndTasks(engine, batonflow);
  const file = join(scratchDirectory(), 'definition.yaml');
  writeFileSync(file, 'name: leave\njsonSchema: { type: object }\n');
  await batonflow('forms publish --system', file);
  expect((await engine.systemForms.list({ search: 'leave' })).items).toMatchObject([
    { updatedBy: byCommandLine },
  ]);
  writeFileSync(file, 'id: pause\nversion: 1\nsteps: [{ id: done, type: complete }]\n');
  await batonflow('workflows publish --system', file);
  expect((await batonflow('workflows list pause --system --json')).json.items).toMatchObject([
    { publishedBy: byCommandLine },
  ]);
  expect(await batonflow('doctor')).toMatchObject({
    code: 0,
    out: expect.stringMatching(/ok +unserved runs/),
  });
  await close();
  expect(await batonflow('runs list -t acme')).toMatchObject(unanswered);

  const longPath = join(scratchDirectory(), 'long'.repeat(40));
  symlinkSync(dataDir, longPath);
  onTestFinished(await openControlSocket(wired, longPath));
  expect((await batonflow('runs list -t acme --json --data-dir', longPath)).json.items).toHaveLength(1);
});

const quiet = { debug() {}, info() {}, warn() {}, error() {} };

serverTest('the doctor finds what needs repair, and the commands repair it', async () => {
  const app = await startApp(definitions);
  const batonflow = commandLine({ ...definitions, database: app.database, http: { apiKeys: true } });
  const warnings = async () =>
    (await batonflow('doctor --json')).json.findings
      .filter(({ level }) => level !== 'ok')
      .map(({ check }) => check);
  const stalled = await app.started('buggy', {});
  await app.started('letter');
  await app.started('letter');
  expect(await warnings()).toEqual(['stalled runs', 'dead letters']);
  await app.engine.transaction(async (tx) => {
    await app.runs.retry(stalled, { tx });
    const [{ pid }] = (await tx.query('select pg_backend_pid() as pid')).rows;
    expect((await batonflow('doctor')).out).toContain(`Process ${pid} holds runs`);
  });
  await app.idle();

  expect(steering.test((await batonflow('outbox list -t acme')).out)).toBe(false);
  const [first, second] = (await batonflow('outbox list -t acme --json')).json.items;
  expect((await batonflow(`outbox retry ${first.entryId} -t acme`)).code).toBe(0);
  await app.idle();
  const unconfirmed = await batonflow('outbox discard-all -t acme --workflow letter');
  expect(unconfirmed).toMatchObject({ code: 2, err: expect.stringContaining('Dead letters that match: 2.') });
  const some = await batonflow(`outbox discard ${first.entryId} gone -t acme --json`);
  expect([some.code, JSON.parse(some.out).results.map(({ ok }) => ok)]).toEqual([1, [true, false]]);
  expect((await batonflow('outbox discard-all -t acme --workflow letter --yes')).out).toContain(
    second.entryId,
  );
  const preview = await batonflow('schedules preview -t acme --cron @monthly --time-zone Europe/Berlin');
  expect(preview.out).toContain('Fri 2030-03-01 00:00:00 GMT+1\nMon 2030-04-01 00:00:00 GMT+2\n');
  expect((await batonflow('outbox discarded -t acme')).out).toMatch(new RegExp(`${second.entryId} .*system`));
  expect((await batonflow(`runs retry ${stalled} -t acme`)).code).toBe(0);
  await app.idle();
  const terminated = await batonflow(`runs terminate ${stalled} -t acme --reason hopeless`);
  expect(terminated).toMatchObject({ code: 0, err: '' });
  expect((await app.runs.get(stalled)).status).toBe('terminated');
  expect(await warnings()).toEqual([]);

  await app.restart({}, { start: false });
  expect(await batonflow('runs start letter -t acme --role clerk')).toMatchObject({ code: 2 });
  expect((await batonflow('runs start letter')).err).toBe('Name a tenant with --tenant.');
  expect((await batonflow('runs start letter --tenat acme')).err).toContain('Did you mean --tenant?');
  const requested = (await batonflow('runs start letter -t acme --as erin --role clerk')).out.trim();
  expect((await app.runs.get(requested)).startedBy).toMatchObject({ userId: 'erin' });
  const before = await app.dump();
  expect(await warnings()).toEqual(['workers', 'unserved runs']);
  expect((await batonflow('doctor')).out).toContain('in all, since no worker is alive.');
  expect(await app.dump()).toEqual(before);
  expect((await batonflow('runs list -t acme --unserved')).out).toMatch(
    /^RUN .*\n.* running, unserved .*\n$/,
  );
});

serverTest(
  'definitions are published from files, and those of the configuration are never stored',
  async () => {
    const app = await startApp(definitions, { start: false });
    const local = { name: 'local', jsonSchema: { type: 'object' } };
    const batonflow = commandLine({
      ...definitions,
      forms: [...definitions.forms, local],
      database: app.database,
    });
    const file = join(scratchDirectory(), 'definition.yaml');
    const withFile = (line, text) => {
      writeFileSync(file, text);
      return batonflow(line, file);
    };
    const form = 'name: leave\njsonSchema: { type: object }\n';
    const document = 'id: pause\nversion: 1\nsteps:\n  - { id: done, type: complete }\n';

    const before = await app.dump();
    expect(await withFile('forms check -t acme', form)).toMatchObject({ code: 0 });
    expect(await withFile('workflows check -t acme', `${document}stepz: 1\n`)).toMatchObject({
      code: 1,
      out: expect.stringContaining(`${file}:5:1: stepz`),
    });
    expect((await batonflow('forms list')).code).toBe(2);
    expect(await app.dump()).toEqual(before);

    await withFile('forms publish --system --draft', `\uFEFF${form.replaceAll('\n', '\r\n')}`);
    await batonflow('forms activate leave v1 --system');
    expect((await batonflow('forms list --system --json')).json.items).toMatchObject([
      { name: 'approval' },
      { name: 'leave', status: 'active', updatedBy: byCommandLine },
    ]);
    await batonflow('forms archive leave --system');
    expect((await batonflow('forms list -t acme --status archived')).out).toMatch(/^FORM.*\nleave .*\n$/);
    expect((await batonflow('forms get leave 2 -t acme')).code).toBe(3);

    await withFile('workflows publish --system', document);
    expect((await batonflow('workflows get pause -t acme')).out).toBe(document);
    expect((await batonflow('workflows retire pause -t acme')).code).toBe(3);
    await batonflow('workflows retire pause 1 --system');
    expect((await batonflow('workflows list pause --system --json')).json.items).toMatchObject([
      { retiredAt: expect.any(String), publishedBy: byCommandLine },
    ]);
  },
);

serverTest('a list spans pages, and ends quietly when its reader does', async () => {
  const app = await startApp(definitions, { start: false });
  const batonflow = commandLine({ database: app.database });
  await Promise.all(Array.from({ length: 230 }, () => app.runs.start('letter')));
  const { items, nextCursor } = (await batonflow('runs list -t acme --limit 210 --json')).json;
  const rest = (await batonflow('runs list -t acme --json --cursor', nextCursor)).json;
  expect([items.length, rest.items.length, rest.nextCursor]).toEqual([210, 20, null]);
  expect(new Set((await batonflow('runs list -t acme --all')).out.trimEnd().split('\n')).size).toBe(231);
  expect((await batonflow('runs list -t acme')).err).toContain('more than these 50');
  expect((await batonflow('runs list -t globex --json')).json).toEqual({ items: [], nextCursor: null });
  expect(await batonflow.intoClosedPipe('runs list -t acme --all')).toMatchObject({ code: 0, err: '' });
});

pureTest('data is read as people save it, or refused with the cause', async () => {
  const file = join(scratchDirectory(), 'data');
  const read = (content) => {
    writeFileSync(file, content);
    return readData({ file });
  };
  for (const text of ['\uFEFF{\r\n\t"für": 5 // note\r\n}', '---\nfür: 5\n'])
    expect(await read(text)).toEqual({ für: 5 });
  expect(await read('{"a:b": null}')).toEqual({ 'a:b': null });
  expect(await read('{"a": ["NaN", 1e3, null],}')).toEqual({ a: ['NaN', 1000, null] });
  expect(await read('model: Infinity\nsizes: { a: [small], b: }')).toEqual({
    model: 'Infinity',
    sizes: { a: ['small'], b: null },
  });
  for (const [content, cause] of [
    ['{\n  "amount": NaN\n}', /amount \(line 2, column 3\).* is NaN/],
    ['[1, -Infinity]', 'is -Infinity'],
    ['Infinity', 'is Infinity'],
    ['{ amount: NaN }', 'is NaN'],
    ["{'tags': [None]}", 'no JSON value'],
    ['{"amount": 12,50}', 'without commas'],
    [Buffer.from('für: 5', 'latin1'), 'not UTF-8'],
    ['a: 1\na: 2', 'given twice'],
    ['zip: 01234', 'would lose digits'],
    ['{amount:5}', 'space after its colon'],
    ['{"a": 1', 'line 1'],
    [' \n', 'is empty'],
    [' '.repeat(2 ** 20 + 1), 'larger than'],
  ])
    await expect(read(content)).rejects.toThrow(cause);
  await expect(readData({ data: 'order.json' })).rejects.toThrow('--file');
});
