import { AsyncResource } from 'node:async_hooks';
import { parseDuration } from '../core/duration.ts';
import { type Caller, systemCaller, userCaller } from '../core/identity.ts';
import type { Logger } from '../core/logger.ts';
import type { Database } from '../database/database.ts';
import { exclusively } from '../database/migrate.ts';
import { openDatabase } from '../database/open.ts';
import { Wakeups } from '../database/wakeups.ts';
import { Relay } from '../outbox/relay.ts';
import { createRuns } from '../runs/api.ts';
import { Executor } from '../runs/executor/executor.ts';
import { Intake } from '../runs/intake.ts';
import { reportOutcome } from '../runs/report.ts';
import { Results } from '../runs/results.ts';
import { Signaller } from '../runs/signaller.ts';
import { Starter } from '../runs/starter.ts';
import { createTasks } from '../tasks/api.ts';
import { Lifecycle } from '../tasks/lifecycle.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import { type Composition, compose } from './compose.ts';
import type { Engine, Session } from './engine.ts';
import { Gate } from './gate.ts';
import { type EngineOptions, readOptions, type Settings } from './options.ts';

/** Checks the definitions, opens and migrates the database, and throws if anything is wrong. */
export async function createEngine<Workflows extends Workflow = never>(
  options: EngineOptions<Workflows> = {},
): Promise<Engine<Workflows>> {
  const settings = readOptions(options);
  const composition = await compose(settings);
  const logger = settings.logger ?? (await import('pino')).pino({ name: 'batonflow' }, process.stderr);
  const database = await openDatabase(settings.database, settings.dataDir, logger);
  try {
    await exclusively(database, async (tx) => {
      for (const part of [composition.catalog, composition.forms, composition.taskDefinitions])
        await part.store(tx);
    });
  } catch (error) {
    await database.adapter.close();
    throw error;
  }
  return wire(settings, composition, database, logger);
}

function wire(settings: Settings, composition: Composition, database: Database, logger: Logger): Engine {
  const { lease: leaseMs, pollInterval: pollMs, maxCachedRuns } = settings;
  const { catalog, forms } = composition;
  const wakeups = new Wakeups(database);
  const shared = { ...composition, database, wakeups, logger, pollMs };
  const intake = new Intake(database, wakeups);
  const results = new Results(database, wakeups, logger, pollMs);
  const relay: Relay = new Relay({
    ...shared,
    leaseMs,
    report: (entry, outcome) => reportOutcome(executor, intake, entry, outcome),
  });
  const executor = new Executor({ ...shared, relay, results, maxCachedRuns });
  const starter = new Starter({ ...shared, executor });
  const signaller = new Signaller(database, catalog, intake);
  const lifecycle = new Lifecycle(forms, wakeups);
  const gate = new Gate();
  let starting: Promise<void> | undefined;
  let closing: Promise<void> | undefined;

  const sessionOf = (caller: Caller): Session => ({
    runs: gate.guard(createRuns({ database, starter, signaller, intake, executor, results }, caller)),
    tasks: gate.guard(createTasks({ database, forms, lifecycle }, caller)),
    onChange(listener) {
      // In its own context and apart from the commit, so that a listener which throws cannot upset that.
      const bound = AsyncResource.bind(listener);
      return wakeups.subscribe(`changed:${caller.tenant}`, () => queueMicrotask(bound));
    },
  });

  const start = async (): Promise<void> => {
    await relay.start();
    await executor.start();
  };

  const close = async (graceMs: number): Promise<void> => {
    await starting?.catch(() => {});
    await executor.stop();
    // Handlers may still use the engine while they finish.
    await relay.stop(graceMs);
    await Promise.all([gate.close(), results.close()]);
    await wakeups.close();
    await database.adapter.close();
  };

  return {
    workflows: catalog.workflows,
    logger,
    as: (identity) => sessionOf(userCaller(identity)),
    asSystem: (tenant) => sessionOf(systemCaller(tenant)),
    transaction: (work) => gate.pass(() => database.hostTransaction(work)),
    start: () =>
      gate.pass(async () => {
        database.refuseReentry('engine.start');
        if (closing) return;
        starting ??= start().catch((error) => {
          starting = undefined;
          throw error;
        });
        await starting;
      }),
    async close({ grace = 10_000 } = {}) {
      database.refuseReentry('engine.close');
      closing ??= close(Math.min(parseDuration(grace, 'The grace'), 2 ** 31 - 1));
      await closing;
    },
  };
}
