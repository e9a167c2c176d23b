import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { context, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { defineService, defineWorkflow, directoryOf, dispatch, PermanentError } from 'batonflow';
import { createMonitoringHandler } from 'batonflow/http';
import pg from 'pg';
import { expect, inject, onTestFinished, vi } from 'vitest';
import { day, failureOf, hour, latch, pureTest, serverTest, startApp, test } from '../../test/support/app.ts';
import { startInbox, yes } from '../../test/support/inbox.ts';
import { setBudget } from '../../test/support/isolation.ts';
import { projectRoot } from '../../test/support/processes.ts';
import { Fallbacks } from '../core/fallbacks.ts';
import { Loop } from '../core/loop.ts';
import { Watchdog } from '../database/watchdog.ts';
import { Monitor } from './monitor.ts';

const { promtool } = inject('programs');
const mail = defineService('mail', {
  send: { handle: () => Promise.reject(new PermanentError('No such address')) },
});
const workflow = (id, run, more = {}) => defineWorkflow({ id, version: 1, run, ...more });

const samplesOf = (text) =>
  Object.fromEntries(
    [...text.matchAll(/^batonflow_(.*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]),
  );

/** An engine with runs and tasks in many states. */
async function startBusyApp() {
  const workflows = [
    workflow('mailing', ({ actions }) => actions.send(), { actions: { send: dispatch(mail.send) } }),
    workflow('buggy', async ({ input }) => input.missing),
  ];
  const sleeper = workflow('sleeper', ({ sleep }) => sleep('3 days'));
  const directory = directoryOf([{ tenant: 'acme', userId: 'ann', roles: ['manager'] }]);
  const app = await startInbox({ workflows: [...workflows, sleeper], services: [mail], directory });
  const get = (path) => createMonitoringHandler(app.engine)(new Request(`http://localhost${path}`));
  const scrape = async () => (await get('/metrics')).text();
  const ann = app.tasksOf('ann', 'manager');
  const [early, late] = [
    await app.ask({ contextData: { secret: 'SECRET' } }),
    await app.ask({ dueDate: '1 hour' }),
  ];
  for (const request of [
    { dueDate: '1 hour' },
    { dueDate: '150m', priority: 'high' },
    { assignTo: { roles: ['gone'] } },
    { quorum: 2 },
  ])
    await app.ask(request);
  await app.ask({ taskType: undefined, form: { jsonSchema: { type: 'object' } } });
  await app.as('erin').documents.publish('id: theirs\nversion: 1\nsteps: [{ id: end, type: complete }]');
  for (const id of ['mailing', 'buggy', 'sleeper', 'theirs']) await app.started(id);
  await app.advance(2 * hour);
  await failureOf(ann.complete(early.taskId, { approved: 'SECRET' }));
  for (const { taskId } of [early, late]) await ann.complete(taskId, { ...yes, note: 'SECRET' });
  await app.idle();

  return { app, workflows, early, get, scrape };
}

test('metrics count runs and tasks with bounded labels, and logs hold no payload', async () => {
  const { app, early, scrape } = await startBusyApp();
  const text = await scrape();
  expect(samplesOf(text)).toMatchObject({
    database_up: 1,
    'runs_started_total{workflow="ask"}': 7,
    'runs_ended_total{workflow="ask",status="completed"}': 2,
    'runs_ended_total{workflow="(other)",status="completed"}': 1,
    'runs_open{status="running"}': 6,
    'runs_open{status="stalled"}': 1,
    runs_unserved: 0,
    runs_ready: 0,
    dead_letters: 1,
    'attempt_duration_seconds_count{target="mail.send",result="failed"}': 1,
    'task_actions_total{task_type="approval",action="created"}': 6,
    'task_actions_total{task_type="(other)",action="created"}': 1,
    'task_completion_seconds_sum{task_type="approval"}': 4 * 3600,
    'task_sla_total{task_type="approval",result="met"}': 1,
    'task_sla_total{task_type="approval",result="missed"}': 1,
    'task_invalid_answers_total{task_type="approval"}': 1,
    'tasks_open{priority="medium"}': 4,
    'tasks_open{priority="low"}': 0,
    tasks_due_soon: 1,
    tasks_overdue: 1,
    tasks_untakeable: 2,
  });
  expect(text).not.toMatch(/acme|theirs|inline|ann\b/);
  expect(JSON.stringify(app.logs)).not.toContain('SECRET');
  expect(app.logs).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ taskId: early.taskId, action: 'completed', userId: 'ann' }),
      expect.objectContaining({ taskId: early.taskId, fields: ['approved'] }),
      expect.objectContaining({ level: 'warn', roles: ['gone'], cause: 'empty_role' }),
    ]),
  );
  if (promtool) {
    execFileSync(promtool, ['check', 'metrics'], { input: text });
    execFileSync(promtool, ['check', 'rules', `${projectRoot}docs/alerts.yml`]);
    execFileSync(promtool, ['test', 'rules', `${projectRoot}test/fixtures/alerts.test.yml`]);
  }
  const rules = readFileSync(`${projectRoot}docs/alerts.yml`, 'utf8');
  for (const [name] of rules.matchAll(/batonflow_\w+/g)) expect(text).toContain(`# TYPE ${name} `);
});

test('a process without a worker reports the backlog, and is ready until it closes', async () => {
  const { app, workflows, get, scrape } = await startBusyApp();
  await app.restart({ workflows }, { start: false });
  await app.engine.asSystem('acme').outbox.enqueue(mail.send);
  await app.advance(3 * day);
  expect(samplesOf(await scrape())).toMatchObject({
    'task_sla_total{task_type="approval",result="missed"}': 0,
    workers: 0,
    runs_unserved: 7,
    runs_ready: 1,
    runs_lag_seconds: 2 * 3600,
    'outbox_entries{state="due"}': 1,
    outbox_lag_seconds: 3 * 86_400,
  });
  const statuses = async () => [(await get('/healthz')).status, (await get('/readyz')).status];
  await expect.poll(statuses).toEqual([200, 200]);
  await app.engine.close();
  expect(await statuses()).toEqual([200, 503]);
});

serverTest('a process says when its database is gone, and logs a slow call', async () => {
  const app = await startApp({ workflows: [workflow('idle', ({ sleep }) => sleep('1 day'))] });
  const runId = await app.started('idle');
  const [locked, release] = [latch(), latch()];
  const holding = app.engine.transaction(async (tx) => {
    await tx.query('lock batonflow.runs, batonflow.migrations');
    locked.open();
    await release.opened;
  });
  await locked.opened;
  const slow = app.runs.get(runId);
  expect(await app.engine.readiness()).toEqual({
    ready: false,
    reason: 'The database does not answer in time.',
  });
  release.open();
  await Promise.all([holding, slow]);
  expect(app.slowWarnings).toContainEqual(
    expect.objectContaining({ operation: 'runs.get', message: 'An operation was slow' }),
  );

  const pool = new pg.Pool({ connectionString: app.database }).on('error', () => {});
  const engine = await app.open({ database: pool }, { start: false });
  await pool.end();
  expect(await engine.readiness()).toMatchObject({ ready: false });
  expect(samplesOf(await engine.metrics()).database_up).toBe(0);
});

pureTest('every slow call is counted, and each operation is logged once in ten seconds', async () => {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const logged = [];
  const monitor = new Monitor([], { warn: ({ operation }) => logged.push([operation, now]) });
  const take = (operation, ms) => monitor.timed(operation, { tenant: 'acme' }, async () => (now += ms));
  for (let call = 0; call < 12; call++) await take('runs.get', 1000);
  await take('tasks.list', 999);
  await take('tasks.list', 1001);
  expect(logged).toEqual([
    ['runs.get', 1000],
    ['runs.get', 11_000],
    ['tasks.list', 14_000],
  ]);
  expect(await monitor.registry.metrics()).toContain('slow_operations_total{operation="runs.get"} 12\n');
});

serverTest('a trace follows a run across the outbox, another worker and its children', async () => {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  onTestFinished(() => {
    trace.disable();
    context.disable();
  });
  const tracer = trace.getTracer('host');
  const charge = (_, { attempt }) => {
    tracer.startSpan('psp').end();
    if (attempt === 1) throw new Error('SECRET');
  };
  const child = workflow('child', ({ actions }) => actions.charge(), { actions: { charge } });
  const parent = workflow('parent', (run) => run.sleep('1 day').then(() => run.child(child)));
  const app = await startApp({ workflows: [parent, child] });
  const runId = await tracer.startActiveSpan('checkout', (span) =>
    app.started('parent').finally(() => span.end()),
  );
  await app.restart();
  for (const ms of [day, hour]) {
    await app.advance(ms);
    await app.idle();
  }
  await app.runs.result(runId);

  const spans = exporter.getFinishedSpans();
  const pathOf = (span) => {
    const above = spans.find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId);
    return above ? `${pathOf(above)} > ${span.name}` : span.name;
  };
  const delivery =
    'checkout > start parent > deliver workflow.runs.start > start child > deliver child@1.charge';
  expect(spans.filter(({ name }) => name === 'psp').map(pathOf)).toEqual([
    `${delivery} > psp`,
    `${delivery} > psp`,
  ]);
  expect(spans.filter((span) => pathOf(span) === delivery).map(({ status }) => status.code)).toEqual([2, 0]);
  expect(spans.findLast(({ name }) => name === 'run parent').attributes).toMatchObject({
    'batonflow.run_id': runId,
    'batonflow.status': 'completed',
  });
  expect(new Set(spans.map((span) => span.spanContext().traceId)).size).toBe(1);
  expect(
    JSON.stringify(spans.map(({ attributes, events, status }) => [attributes, events, status])),
  ).not.toContain('SECRET');
});

serverTest(
  'a worker whose background job is stuck is alive, and not ready until the job goes on',
  async () => {
    setBudget('stuckMs', 200);
    const app = await startApp({ pollInterval: 5 });
    const monitoring = createMonitoringHandler(app.engine);
    await app.engine.transaction(async (tx) => {
      await tx.query('lock batonflow.workers');
      await expect
        .poll(() => app.engine.readiness())
        .toEqual({ ready: false, reason: 'A background job is stuck: heartbeat.' });
      expect((await monitoring(new Request('http://localhost/healthz'))).status).toBe(200);
    });
    await expect.poll(() => app.engine.readiness()).toEqual({ ready: true });
    expect(app.logs).toContainEqual(expect.objectContaining({ level: 'warn', fallback: 'job_stuck' }));
  },
);

pureTest('a long pass is stuck only while it makes no progress', async () => {
  setBudget('stuckMs', 1);
  const watchdog = new Watchdog(new Fallbacks());
  const ended = latch();
  const loop = new Loop(() => ended.opened, day, expect.fail, watchdog.watch('sweep'));
  loop.start();
  for (const _ of [1, 2]) {
    await expect.poll(() => watchdog.stuckJobs).toEqual(['sweep']);
    loop.progressed();
    expect(watchdog.stuckJobs).toEqual([]);
  }
  ended.open();
  await loop.stop();
  expect(watchdog.stuckJobs).toEqual([]);
});
