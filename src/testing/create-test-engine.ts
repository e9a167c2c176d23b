import { AsyncLocalStorage } from 'node:async_hooks';
import { z } from 'zod';
import { wrapMethods } from '../core/collections.ts';
import { BatonflowError, listNames } from '../core/errors.ts';
import type { Identity } from '../core/identity.ts';
import { durationSchema, resolveDeadline } from '../core/time.ts';
import { check } from '../core/validation.ts';
import type { Engine, Session } from '../engine/engine.ts';
import { readOptions, type Settings } from '../engine/options.ts';
import { checkDemoUsers } from '../people/demo-users.ts';
import { directoryOf } from '../people/directory.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import { DeferredErrors } from './deferred-errors.ts';
import { Deployment } from './deployment.ts';
import { Recording } from './recording.ts';
import { Replacements } from './replacements.ts';
import type { TestEngine, TestEngineOptions } from './test-engine.ts';
import { VirtualTime } from './virtual-time.ts';
import { following, type IdleWaiter, refuseLaterReplies, waitingSession } from './waiting-session.ts';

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
  let configuration = readConfiguration(options);
  const { now: start = new Date(), allowStalls, idleTimeout: idleTimeoutMs } = configuration.kit;
  const startMs = resolveDeadline(start, 0, 'The option now');

  const owner = Symbol('test engine');
  const runCallback = <Result>(callback: () => Result): Result => callbackOwner.run(owner, callback);
  const now = (): Date => time.now();
  const errors = new DeferredErrors(allowStalls);
  const recording = new Recording();
  const definitions = (): Settings => configuration.settings;
  const replacements = new Replacements({ definitions, calls: recording.calls, errors, now, runCallback });
  const intercepted = ({ engineOptions, settings }: Configuration): object => ({
    ...engineOptions,
    ...replacements.intercepted(settings),
    events: recording.sinks(settings.events, runCallback),
    logger: recording.logger(settings.logger),
  });
  // A run's first form would otherwise load this, and on a busy machine that could use up `idleTimeout`.
  await import('../forms/check/check-form.ts');
  const deployment = await Deployment.open(intercepted(configuration), startMs);
  const engine = (): Engine => deployment.current.engine;
  const time = new VirtualTime({ deployment, errors, idleTimeoutMs }, startMs);
  const startWorker = (): Promise<void> => {
    deployment.current.channels.capture = (message) =>
      void recording.messages.push({ ...message, at: now() });
    refuseLaterReplies(deployment.current.replies, waiter);
    return engine().start();
  };

  const waiter: IdleWaiter = {
    isInCallback: () => callbackOwner.getStore() === owner,
    async callAndWait(call) {
      if (waiter.isInCallback()) return call();
      const result = await runCallback(call);
      await time.idle();
      return result;
    },
  };
  await startWorker();

  let closed = false;
  const outsideCallbacks = async (name: string, work: () => Promise<void>): Promise<void> => {
    if (closed) throw new BatonflowError('engine_closed', 'The engine has been closed.');
    if (!waiter.isInCallback()) return work();
    throw new BatonflowError(
      'invalid_argument',
      `engine.${name}() waits for handlers and transactions to end, so it cannot be called inside one.`,
    );
  };
  let closingDatabase: Promise<void> | undefined;
  const close: Engine['close'] = async ({ grace = 0 } = {}) => {
    closed = true;
    await engine().close({ grace });
    closingDatabase ??= deployment.adapter.close();
    await closingDatabase;
    errors.throwAny();
  };
  const deploy = async (changes: object): Promise<void> => {
    const next = readConfiguration(withChanges(configuration.given, changes));
    await deployment.replace(intercepted(next));
    configuration = next;
    await startWorker();
  };
  const sessionOf = (open: (engine: Engine) => Session): Session => {
    const sessions = new WeakMap<Engine, Session>();
    const current = (): Session => {
      const session = sessions.get(engine()) ?? open(engine());
      sessions.set(engine(), session);
      return session;
    };
    return waitingSession(following(current), waiter);
  };
  const methods = following(() => {
    const { workflows: _, logger: __, hasDirectory: ___, ...rest } = engine();
    return rest;
  });

  const testEngine: TestEngine = {
    ...methods,
    get workflows() {
      return engine().workflows;
    },
    get logger() {
      return engine().logger;
    },
    get hasDirectory() {
      return engine().hasDirectory;
    },
    as: (...args) => sessionOf((each) => each.as(...args)),
    asDemoUser: (userId, tenant) => testEngine.as(findDemoUser(configuration.users, userId, tenant)),
    asSystem: (...args) => sessionOf((each) => each.asSystem(...args)),
    asService: (...args) => sessionOf((each) => each.asService(...args)),
    asDelivery: (...args) => sessionOf((each) => each.asDelivery(...args)),
    systemDocuments: wrapMethods(methods.systemDocuments, waiter.callAndWait),
    transaction: (work) => waiter.callAndWait(() => engine().transaction(work)),
    async deploy(changes = {}) {
      await outsideCallbacks('deploy', () => time.whileIdle(() => deploy(changes)));
      return testEngine;
    },
    now,
    advance: (to) => outsideCallbacks('advance', () => time.advance(to)),
    idle: () => outsideCallbacks('idle', () => time.idle()),
    replaceAction: (workflow, action, handler) =>
      replacements.replaceAction(workflow, action, false, handler),
    replaceCompensation: (workflow, action, handler) =>
      replacements.replaceAction(workflow, action, true, handler),
    replaceOperation(operation, handler) {
      // The engine's own operations are not intercepted.
      const { shared } = deployment.current.operations;
      const known = shared.map(({ id }) => id).filter((id) => !id.startsWith('workflow.'));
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

interface Configuration {
  given: TestEngineOptions;
  kit: z.output<typeof optionsSchema>;
  users: readonly Identity[];
  engineOptions: object;
  settings: Settings;
}

function readConfiguration(given: TestEngineOptions): Configuration {
  const kit = check(optionsSchema, given, 'invalid_configuration', 'The configuration');
  const { now: _, allowStalls: __, idleTimeout: ___, ...rest } = kit;
  const users = given.demoUsers === undefined ? [] : checkDemoUsers(given.demoUsers);
  const directory = given.directory ?? (users.length > 0 ? directoryOf(users) : undefined);
  // The engine is woken whenever there is work, so polling would only make tests vary.
  const engineOptions = { ...rest, directory, database: undefined, dataDir: undefined, pollInterval: hourMs };
  return { given, kit, users, engineOptions, settings: readOptions(engineOptions) };
}

function withChanges(given: TestEngineOptions, changes: object): TestEngineOptions {
  const next = { ...given, ...check(z.looseObject({}), changes, 'invalid_configuration', 'The deploy') };
  const changed = (['now', 'allowStalls', 'idleTimeout'] as const).find((name) => next[name] !== given[name]);
  if (!changed) return next;
  throw new BatonflowError(
    'invalid_configuration',
    `A deploy cannot change ${changed}, which belongs to the test. Give it to createTestEngine.`,
  );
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
