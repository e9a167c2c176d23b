import { AsyncLocalStorage } from 'node:async_hooks';
import { z } from 'zod';
import { wrapMethods } from '../core/collections.ts';
import { BatonflowError, listNames } from '../core/errors.ts';
import type { Identity } from '../core/identity.ts';
import { durationSchema, resolveDeadline } from '../core/time.ts';
import { check } from '../core/validation.ts';
import { Database } from '../database/database.ts';
import { openInMemory } from '../database/embedded/in-memory.ts';
import { migrate } from '../database/migrate.ts';
import { openEngine } from '../engine/create-engine.ts';
import type { Engine, Session } from '../engine/engine.ts';
import { readOptions } from '../engine/options.ts';
import { checkDemoUsers } from '../people/demo-users.ts';
import { directoryOf } from '../people/directory.ts';
import type { Runs } from '../runs/api.ts';
import { isSettled } from '../runs/results.ts';
import type { Run } from '../runs/run.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import { DeferredErrors } from './deferred-errors.ts';
import { Recording } from './recording.ts';
import { Replacements } from './replacements.ts';
import type { TestEngine, TestEngineOptions } from './test-engine.ts';
import { stopClock, VirtualTime } from './virtual-time.ts';

const hourMs = 3_600_000;

/** The other options pass through, and the engine validates them. */
const optionsSchema = z.looseObject({
  now: z
    .union([z.date(), z.string().regex(/^\s*\d{4}-\d\d-\d\d/)], 'must be a Date, or ISO text with its offset')
    .optional(),
  allowStalls: z.boolean().default(false),
  idleTimeout: durationSchema
    .refine((ms) => ms >= 1 && ms <= hourMs, 'must be from 1 ms to 1 hour')
    .default(4000),
  verifyReplay: z.boolean().default(true),
});

/** Identifies the test engine in whose handler, sink or transaction the current code runs. */
const callbackOwner = new AsyncLocalStorage<symbol>();

/** A started engine on a database in memory. Close it when the test ends. */
export async function createTestEngine<Workflows extends Workflow = never>(
  options: TestEngineOptions<Workflows> = {},
): Promise<TestEngine<Workflows>> {
  const parsed = check(optionsSchema, options, 'invalid_configuration', 'The configuration');
  const { now: start = new Date(), allowStalls, idleTimeout: idleTimeoutMs, ...rest } = parsed;
  const startMs = resolveDeadline(start, 0, 'The option now');
  const users = options.demoUsers === undefined ? [] : checkDemoUsers(options.demoUsers);
  const directory = options.directory ?? (users.length > 0 ? directoryOf(users) : undefined);
  // The engine is woken whenever there is work, so polling would only make tests vary.
  const engineOptions = { ...rest, directory, database: undefined, dataDir: undefined, pollInterval: hourMs };
  const settings = readOptions(engineOptions);

  const owner = Symbol('test engine');
  const runCallback = <Result>(callback: () => Result): Result => callbackOwner.run(owner, callback);
  const now = (): Date => time.now();
  const errors = new DeferredErrors(allowStalls);
  const recording = new Recording();
  const { calls } = recording;
  const replacements = new Replacements({ definitions: settings, calls, errors, now, runCallback });
  // A run's first form would otherwise load this, and on a busy machine that could use up `idleTimeout`.
  await import('../forms/check/check-form.ts');
  const wired = await openEngine(
    {
      ...engineOptions,
      ...replacements.interceptedDefinitions(),
      events: recording.sinks(settings.events, runCallback),
      logger: recording.logger(settings.logger),
    },
    async (_settings, vault, logger) => {
      const database = await Database.over(await openInMemory(logger), vault);
      await migrate(database);
      await stopClock(database, startMs);
      return database;
    },
  );
  const { engine } = wired;
  const time = new VirtualTime({ ...wired, errors, idleTimeoutMs }, startMs);
  wired.channels.capture = (message) => void recording.messages.push({ ...message, at: now() });
  await engine.start();

  const waiter: IdleWaiter = {
    isInCallback: () => callbackOwner.getStore() === owner,
    async callAndWait(call) {
      if (waiter.isInCallback()) return call();
      const result = await runCallback(call);
      await time.idle();
      return result;
    },
  };
  let closed = false;
  const outsideCallbacks = async (name: string, work: () => Promise<void>): Promise<void> => {
    if (closed) throw new BatonflowError('engine_closed', 'The engine has been closed.');
    if (!waiter.isInCallback()) return work();
    throw new BatonflowError(
      'invalid_argument',
      `engine.${name}() waits for handlers and transactions to end, so it cannot be called inside one.`,
    );
  };
  const close: Engine['close'] = async ({ grace = 0 } = {}) => {
    closed = true;
    await engine.close({ grace });
    errors.throwAny();
  };

  const testEngine: TestEngine = {
    ...engine,
    as: (...args) => waitingSession(engine.as(...args), waiter),
    asDemoUser: (userId, tenant) => testEngine.as(findDemoUser(users, userId, tenant)),
    asSystem: (...args) => waitingSession(engine.asSystem(...args), waiter),
    asService: (...args) => waitingSession(engine.asService(...args), waiter),
    asDelivery: (...args) => waitingSession(engine.asDelivery(...args), waiter),
    systemDocuments: wrapMethods(engine.systemDocuments, waiter.callAndWait),
    transaction: (work) => waiter.callAndWait(() => engine.transaction(work)),
    now,
    advance: (to) => outsideCallbacks('advance', () => time.advance(to)),
    idle: () => outsideCallbacks('idle', () => time.idle()),
    replaceAction: (workflow, action, handler) =>
      replacements.replaceAction(workflow, action, false, handler),
    replaceCompensation: (workflow, action, handler) =>
      replacements.replaceAction(workflow, action, true, handler),
    replaceOperation(operation, handler) {
      // The engine's own operations are not intercepted.
      const known = wired.operations.shared.map(({ id }) => id).filter((id) => !id.startsWith('workflow.'));
      const id = typeof operation === 'string' ? operation : operation?.id;
      replacements.replaceOperation(id, known, handler);
    },
    calls: (filter) => recording.findCalls(filter),
    messages: (filter) => recording.findMessages(filter),
    events: (sink) => recording.events(sink),
    logs: recording.logs,
    close,
    [Symbol.asyncDispose]: () => close(),
  };
  return testEngine;
}

function findDemoUser(users: readonly Identity[], userId: string, tenant: string | undefined): Identity {
  const [user, other] = users.filter(
    (each) => each.userId === userId && (tenant ?? each.tenant) === each.tenant,
  );
  if (user && !other) return user;
  throw new BatonflowError(
    'invalid_argument',
    other
      ? `Several tenants have the demo user "${userId}". Pass the tenant as the second argument.`
      : `There is no demo user "${userId}"${tenant ? ` in "${tenant}"` : ''}. The option demoUsers has: ` +
          `${listNames(users.map((each) => `${each.userId} (${each.tenant})`))}.`,
  );
}

interface IdleWaiter {
  /** Makes the call, and then waits until the engine is idle. */
  callAndWait<Result>(call: () => Promise<Result>): Promise<Result>;
  /** True in a handler or a transaction, where waiting would deadlock. */
  isInCallback(): boolean;
}

/** Each method waits for its effects. `runs.result` throws for a waiting run, since with a stopped clock it would hang. */
function waitingSession(session: Session, waiter: IdleWaiter): Session {
  const wrapped = Object.fromEntries(
    Object.entries(session).map(([name, part]) => [
      name,
      typeof part === 'function' ? part : wrapMethods(part, waiter.callAndWait),
    ]),
  ) as unknown as Session;
  const result: Runs['result'] = async (runId, options) => {
    if (!waiter.isInCallback()) {
      await waiter.callAndWait(async () => {});
      const run = await session.runs.get(runId);
      if (!isSettled(run.status)) throw noResultError(run);
    }
    return session.runs.result(runId, options);
  };
  return { ...wrapped, runs: { ...wrapped.runs, result } };
}

function noResultError({ runId, workflow, status, waitingFor }: Run): BatonflowError {
  const waits = waitingFor.map(({ kind, names, until }) => {
    const what = kind === 'sleep' ? 'a sleep' : `the ${kind} "${names.join('" or "')}"`;
    return until ? `${what} until ${until.toISOString()}` : what;
  });
  return new BatonflowError(
    'run_busy',
    `Run ${runId} of "${workflow}" has no result, and the clock stands still. It is ` +
      `${waits.length > 0 ? `waiting for ${waits.join(', ')}` : status}. Act or advance before you ask.`,
  );
}
