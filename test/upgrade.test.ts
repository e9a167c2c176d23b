// What the first release stored under laxer defaults: it keeps its meaning, and `batonflow check` names it.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the documents' own expressions

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createEngine, defineService, defineWorkflow } from 'batonflow';
import { expect, inject, onTestFinished, test } from 'vitest';
import { fixtures } from './stored-data/harness.ts';
import { cli, projectRoot, startProcess } from './support/processes.ts';
import { queryOnce } from './support/query.ts';
import { emptyDatabase, scratchDirectory } from './support/storage.ts';

const serverTest = test.skipIf(!inject('serverUrl'));

const sound = { jsonSchema: { type: 'object', properties: { approved: { type: 'boolean' } } } };
const form = { jsonSchema: { ...sound.jsonSchema, requried: ['approved'] } };
const giving = (id) => ({ id, version: 1, steps: [{ id: 'end', type: 'complete', result: 'document' }] });
const claim = {
  id: 'claim',
  version: 1,
  input: { type: 'object', properties: { users: { type: 'array' } } },
  steps: [
    { id: 'review', type: 'task', form, assignTo: { users: '${input.users}', roles: '${input.roles}' } },
    { id: 'pay', type: 'call', target: 'bank.pay' },
    { id: 'end', type: 'complete', result: '${steps.pay}' },
  ],
};

const typed = {
  id: 'typed',
  version: 1,
  steps: [
    { id: 'known', type: 'task', taskType: 'review', assignTo: { users: ['erin'] } },
    { id: 'gone', type: 'task', taskType: 'removed', assignTo: { users: ['erin'] } },
  ],
};

async function formatOneDatabase() {
  const database = await emptyDatabase();
  const actor = `'{"kind":"user","userId":"erin"}'`;
  const valuesOf = (document) => {
    const json = `$json$${JSON.stringify(document)}$json$`;
    return `'${document.id}', 1, null, ${json}, ${json}, md5(${json}), '{}', ${actor}, now(), null`;
  };
  await queryOnce(
    database,
    `${readFileSync(join(fixtures, '0.1.0/schema.sql'), 'utf8')}
     insert into batonflow.workflow_versions values ('purchase', 1, '{}'), ('confirm', 1, '{}'), ('removed', 1, '{}');
     insert into batonflow.system_workflow_documents values (${valuesOf(giving('refund'))});
     insert into batonflow.workflow_documents values
       ${[giving('purchase'), giving('later'), giving('removed'), claim, typed].map((each) => `('acme', ${valuesOf(each)})`).join()};
     insert into batonflow.workflow_form_definitions
       (tenant, name, search_text, status, active_version, active_digest, latest_version, source, updated_by, created_at, updated_at)
     values ('acme', 'review', '', 'active', 1, 'd', 1, 'api', ${actor}, now(), now());
     insert into batonflow.workflow_form_schemas (tenant, form_id, version, digest, content, was_active, created_by, created_at)
     values ('acme', 'review', 1, 'd', '${JSON.stringify({ json: { ...form, uiSchema: {}, defaultValues: {} } })}', true, ${actor}, now());
     insert into batonflow.workflow_task_definitions
       (tenant, task_definition_id, task_type, name, form_id, form_type, default_priority, default_sla_days,
        default_assignment, search_text, source, removed, updated_by, created_at, updated_at)
     values ('acme', gen_random_uuid(), 'review', 'Review', 'review', 'tenant', 'medium', 3, '{"roles":[],"users":[]}', '',
             'api', false, ${actor}, now(), now());
     insert into batonflow.runs (tenant, run_id, workflow_id, version, source, requires, input, input_checked, actor,
                                 started_by, ready_at, updated_at, created_at)
     values ('acme', gen_random_uuid(), 'confirm', 1, 'code', 'confirm@1', '{"json":null}', true, ${actor},
             'erin', now(), now(), now());`,
  );
  return database;
}

serverTest('the check names what the defaults affect, before the migration and after it', async () => {
  const database = await formatOneDatabase();
  const config = join(scratchDirectory(), 'batonflow.config.ts');
  writeFileSync(
    config,
    `import { defineWorkflow } from '${projectRoot}dist/index.js';
     const workflow = (id, more) => defineWorkflow({ id, version: 1, run: async () => {}, ...more });
     export default { workflows: [workflow('purchase'), workflow('later', { startableBy: 'anyone' }),
                                  workflow('confirm', { startableBy: {} })] };`,
  );
  const batonflow = (command) =>
    startProcess(process.execPath, [cli, command, '--config', config], { env: { DATABASE_URL: database } })
      .exited;
  for (const isMigrated of [false, true]) {
    if (isMigrated) await batonflow('migrate');
    const { code, output } = await batonflow('check');
    expect([code, output.match(/^notice .*/gm)], output).toEqual([
      0,
      [
        'notice not_startable: "purchase" v1',
        'notice not_startable: "refund" v1',
        'notice document_mistake: "claim" v1, tenant "acme"',
        'notice rejection_ignored: "claim" v1, tenant "acme"',
        'notice requester_may_decide: "claim" v1, tenant "acme"',
        'notice schema_mistake: "claim" v1, tenant "acme"',
        'notice document_passed_over: "later" v1, tenant "acme"',
        'notice replaces_workflow: "purchase" v1, tenant "acme"',
        'notice rejection_ignored: "typed" v1, tenant "acme"',
        'notice requester_may_decide: "typed" v1, tenant "acme"',
        'notice schema_mistake: form "review" v1, tenant "acme"',
      ],
    ]);
  }
});

serverTest(
  'stored documents keep their meaning, and an open run may still ask its own requester',
  async () => {
    const database = await formatOneDatabase();
    const coded = (id, more) => defineWorkflow({ id, version: 1, run: async () => 'code', ...more });
    const confirm = coded('confirm', {
      async run({ actions, input, child }) {
        const { outcome } = await actions.askPerson({ form: input ?? form, assignTo: { users: ['erin'] } });
        return input ? outcome : child('confirm', sound);
      },
    });
    const services = [defineService('bank', { pay: { openToTenants: true, handle: () => 'paid' } })];
    const open = async (...workflows) => {
      const logger = { debug() {}, info() {}, warn() {}, error() {} };
      const engine = await createEngine({ database, workflows, services, logger, pollInterval: 20 });
      onTestFinished(() => engine.close());
      await engine.start();
      return engine;
    };
    const engine = await open(coded('purchase'), coded('later'), confirm);
    const erin = engine.as({ tenant: 'acme', userId: 'erin', roles: ['manager'] });
    const resultOf = async ({ runs }, id, input) => runs.result((await runs.start(id, input)).runId);
    const answered = async ({ tasks }, runId, approved) => {
      await expect.poll(async () => (await tasks.list({ runId })).items).toHaveLength(1);
      await tasks.complete((await tasks.list({ runId })).items[0].taskId, { approved });
      return erin.runs.result(runId);
    };

    const [{ runId: old }] = (await erin.runs.list()).items;
    for (const _asker of ['the run', 'its child']) {
      await expect.poll(async () => (await erin.tasks.list()).items).toHaveLength(1);
      await erin.tasks.complete((await erin.tasks.list()).items[0].taskId, { approved: true });
    }
    expect(await erin.runs.result(old)).toBe('approved');
    await expect(resultOf(erin, 'confirm', sound)).rejects.toThrow('excludeRequester');
    await expect(resultOf(erin, 'confirm')).rejects.toThrow('requried');

    const named = await erin.runs.start('claim', { users: ['erin'], roles: [] });
    expect(await answered(erin, named.runId, false)).toBe('paid');
    const byRole = await erin.runs.start('claim', { users: [], roles: ['manager'] });
    const ann = engine.as({ tenant: 'acme', userId: 'ann', roles: ['manager'] });
    await expect.poll(async () => (await ann.tasks.list()).items).toHaveLength(1);
    expect((await erin.tasks.list()).items).toEqual([]);
    expect(await answered(ann, byRole.runId, true)).toBe('paid');
    expect(await erin.documents.publish(claim)).toMatchObject({ duplicate: true });

    expect([await resultOf(erin, 'purchase'), await resultOf(erin, 'later')]).toEqual(['document', 'code']);
    await expect(erin.documents.publish({ ...giving('purchase'), version: 2 })).rejects.toThrow(
      'not overridable',
    );
    // The host's code of this id was gone before the upgrade, so the id is the tenant's own.
    await erin.documents.publish({ ...giving('removed'), version: 2 });
    await erin.runs.start('removed', undefined, { checkStartableBy: true });
    await engine.close();
    const closed = await open(coded('purchase', { overridable: false }));
    expect(await resultOf(closed.asSystem('acme'), 'purchase')).toBe('code');
  },
);
