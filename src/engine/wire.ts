import { Calendars } from '../calendars/calendars.ts';
import type { Logger } from '../core/logger.ts';
import type { Database } from '../database/database.ts';
import { redactingLogger } from '../database/encryption/redacting-logger.ts';
import { TenantQueue } from '../database/tenant-queue.ts';
import { Wakeups } from '../database/wakeups.ts';
import { Documents } from '../documents/documents.ts';
import { EventStream } from '../events/stream.ts';
import { requestChecker } from '../intake/check-request.ts';
import { sweepRequestDrafts } from '../intake/drafts.ts';
import { Links } from '../links/links.ts';
import type { Crowd } from '../live/crowd.ts';
import { tellingAdministrators } from '../monitoring/administrators.ts';
import { Monitor } from '../monitoring/monitor.ts';
import { Channels } from '../notifications/channels/channels.ts';
import { IdentityPropagator } from '../outbox/identity.ts';
import { Quarantine } from '../outbox/quarantine.ts';
import { sweepPermits } from '../outbox/rate-limits.ts';
import { sweepReceipts } from '../outbox/receipts.ts';
import { Relay } from '../outbox/relay.ts';
import { Slots } from '../outbox/slots.ts';
import { People } from '../people/people.ts';
import { requesterNotifier } from '../requests/endings.ts';
import { checkRetainedNames } from '../retention/policy.ts';
import { createSweep } from '../retention/sweep.ts';
import { ReplyWaiters } from '../runs/asks/replies.ts';
import { Catalog } from '../runs/catalog.ts';
import { Admitter } from '../runs/concurrency/admitter.ts';
import { Committer } from '../runs/executor/commit.ts';
import { Executor } from '../runs/executor/executor.ts';
import { RunPacer } from '../runs/executor/pacing.ts';
import { RunCache } from '../runs/executor/run-cache.ts';
import { outcomeReporter } from '../runs/inputs/report.ts';
import { Signaller } from '../runs/inputs/signaller.ts';
import { Starter } from '../runs/inputs/starter.ts';
import { ResultWaiters } from '../runs/results.ts';
import type { FindRequesters } from '../runs/views/search.ts';
import { WorkerRegistry } from '../runs/workers.ts';
import { Scheduler } from '../schedules/scheduler.ts';
import { operationDestinations } from '../services/destination.ts';
import { sweepSignIns } from '../sign-ins/sign-ins.ts';
import { discardUnkeptFiles, expireFiles, removingFiles } from '../tasks/attachments/sweep.ts';
import { TaskWriter } from '../tasks/commands/task-writer.ts';
import { DeadlineWorker } from '../tasks/deadline-worker.ts';
import { sweepTemporary } from '../tasks/definitions/temporary-forms.ts';
import { type TaskEndings, taskEndings } from '../tasks/direct/endings.ts';
import { DraftSaves } from '../tasks/drafts/save.ts';
import { sweepDrafts } from '../tasks/drafts/store.ts';
import { earlierTaskClassifier } from '../tasks/earlier-decisions.ts';
import { CountCache } from '../tasks/listing/counts.ts';
import { requesterFinder } from '../tasks/listing/requesters.ts';
import { RunTasks } from '../tasks/listing/run-tasks.ts';
import { ReviewWorker } from '../tasks/review/worker.ts';
import { internalWorkflows } from '../tasks/shared/internal-run.ts';
import type { Composition } from './compose.ts';
import { Housekeeping } from './housekeeping.ts';
import type { Settings } from './options.ts';

/** What the engine's methods, the built-in services, the command line and the test kit use. */
export interface Components extends Composition {
  database: Database;
  logger: Logger;
  wakeups: Wakeups;
  monitor: Monitor;
  stream: EventStream;
  identityPropagator: IdentityPropagator;
  catalog: Catalog;
  workers: WorkerRegistry;
  results: ResultWaiters;
  replies: ReplyWaiters;
  executor: Executor;
  starter: Starter;
  signaller: Signaller;
  people: People;
  calendars: Calendars;
  countCache: CountCache;
  crowds: Map<string, Crowd>;
  runTasks: RunTasks;
  findRequesters: FindRequesters;
  taskWriter: TaskWriter;
  taskEndings: TaskEndings;
  draftSaves: DraftSaves;
  attachments: Settings['attachments'];
  receiptRetention: number;
  channels: Channels;
  links: Links;
  housekeeping: Housekeeping;
  /** Starts the background jobs, which makes the process a worker. */
  startWorker(): Promise<void>;
  /** Stops them. Handlers get `graceMs` to finish, and may use the engine meanwhile. */
  stopWorker(graceMs: number): Promise<void>;
}

const pollsPerHousekeeping = 120;

/** Creates each component from those above it. */
export function wire(
  settings: Settings,
  composition: Composition,
  database: Database,
  hostLogger: Logger,
): Components {
  const { lease: leaseMs, pollInterval: pollMs, attachments } = settings;
  const { programs, toProgram, compositionCheck, operations, recorders } = composition;
  const logger = database.vault.enabled ? redactingLogger(hostLogger) : hostLogger;
  const wakeups = new Wakeups(database);
  const people = new People(settings.directory, database);
  const calendars = new Calendars(settings.calendar);
  const taskTypes = settings.taskDefinitions.map(({ taskType }) => taskType);
  const monitor = new Monitor(taskTypes, logger);
  database.fallbacks.on('taken', (fallback) => monitor.fellBack(fallback));
  const published = new Documents();
  const catalog = new Catalog({
    programs: [...programs, ...internalWorkflows.map((workflow) => toProgram(workflow, false))],
    toProgram,
    published,
    capabilities: compositionCheck.capabilities,
  });
  const { hooks } = composition.taskDefinitions;
  const workers = new WorkerRegistry(
    database,
    [...catalog.capabilities, ...hooks.capabilities],
    pollMs,
    logger,
  );

  // Where outbox entries go.
  const identityPropagator = new IdentityPropagator(settings.identity, database, logger);
  const stream = new EventStream(settings.events, { database, wakeups, pollMs });
  const links = new Links({
    database,
    people,
    forms: composition.forms,
    keys: identityPropagator.keys,
    settings: settings.notifications,
  });
  const addLinks = links.addTo.bind(links);
  const channels = new Channels(settings.notifications, { database, wakeups, people, pollMs, addLinks });
  const slots = new Slots(
    new Map([...channels.destinations, ...stream.destinations, ...operationDestinations(operations, logger)]),
  );

  // Runs.
  const results = new ResultWaiters({ database, wakeups, logger, pollMs });
  const replies = new ReplyWaiters({ database, wakeups, logger, pollMs });
  const runCache = new RunCache(settings.maxCachedRuns);
  const pacer = new RunPacer(database.fallbacks);
  const quarantine = new Quarantine();
  const committer = new Committer({
    database,
    wakeups,
    logger,
    workflowLogger: hostLogger,
    requesters: requesterNotifier,
    published,
    recorders,
    identityPropagator,
    slots,
    stream,
    monitor,
    results,
    replies,
    runCache,
    leaseMs,
  });
  const executor = new Executor({
    database,
    wakeups,
    logger,
    catalog,
    recorders,
    runCache,
    pacer,
    quarantine,
    committer,
    leaseMs,
    maxOpenSignals: settings.maxOpenSignalsPerInstance,
    workerId: workers.ownId,
    verifyReplay: settings.verifyReplay,
    pollMs,
  });
  const starter = new Starter(database, catalog, executor, requestChecker({ ...composition, attachments }));
  const signaller = new Signaller(database, catalog, executor);
  const reporter = outcomeReporter(executor);
  const relay = new Relay({
    database,
    wakeups,
    logger,
    slots,
    quarantine,
    identityPropagator,
    monitor,
    reporter,
    leaseMs,
    pollMs,
  });

  // Tasks and schedules.
  const countCache = new CountCache();
  const taskWriter = new TaskWriter({
    database,
    wakeups,
    people,
    countCache,
    stream,
    monitor,
    catalog,
    recorders,
    runCache,
    pacer,
  });
  const deadlineWorker = new DeadlineWorker({ database, wakeups, stream, monitor, people, pollMs });
  const reviewWorker = new ReviewWorker({ database, wakeups, stream, monitor, people }, pollMs);
  const scheduler = new Scheduler({
    database,
    wakeups,
    logger,
    monitor,
    people,
    starter,
    executor,
    pollMs,
  });

  const sweepMs = pollMs * pollsPerHousekeeping;
  const admitter = new Admitter({ database, wakeups, catalog, logger, pollMs }, sweepMs);
  const fileRemover = new TenantQueue(removingFiles({ database, attachments }), database, sweepMs);
  const telling = tellingAdministrators(
    { database, wakeups, people, logger },
    settings.administrators,
    settings.notifications,
  );
  const notices = telling ? [new TenantQueue(telling, database, sweepMs)] : [];
  const housekeeping = new Housekeeping(
    {
      'identity keys': () => identityPropagator.keys.reload(database),
      'stalled runs': () => executor.resumeStalled(),
      receipts: () => sweepReceipts(database, settings.receiptRetention),
      permits: () => sweepPermits(database),
      retention: createSweep(database, settings.retention),
      'temporary forms': () => sweepTemporary({ database }),
      'earlier tasks': earlierTaskClassifier(database, composition.forms),
      'task hooks': () => hooks.declare(database),
      drafts: () => sweepDrafts({ database }),
      files: () => discardUnkeptFiles(database).finally(() => fileRemover.wake()),
      'expired files': () =>
        expireFiles(database, settings.retention.attachmentsMs).finally(() => fileRemover.wake()),
      'drafts of requests': () => sweepRequestDrafts(database),
      notices: async () => notices[0]?.wake(),
      'sign-ins': () => sweepSignIns(database),
    },
    database,
    sweepMs,
  );

  return {
    ...composition,
    database,
    logger,
    wakeups,
    monitor,
    stream,
    identityPropagator,
    catalog,
    workers,
    results,
    replies,
    executor,
    starter,
    signaller,
    people,
    calendars,
    runTasks: new RunTasks(database),
    countCache,
    taskWriter,
    taskEndings: taskEndings({ database, wakeups, logger, pollMs }),
    findRequesters: requesterFinder(people),
    crowds: new Map(),
    draftSaves: new DraftSaves(),
    attachments,
    receiptRetention: settings.receiptRetention,
    channels,
    links,
    housekeeping,
    async startWorker() {
      await checkRetainedNames(database, settings.retention, logger);
      await hooks.declare(database);
      for (const job of [channels, relay, executor, workers]) await job.start();
      admitter.start();
      for (const job of [scheduler, deadlineWorker, reviewWorker, ...notices, fileRemover, housekeeping])
        job.start();
    },
    async stopWorker(graceMs) {
      await Promise.all(
        [
          executor,
          admitter,
          housekeeping,
          fileRemover,
          scheduler,
          deadlineWorker,
          reviewWorker,
          ...notices,
          channels,
          workers,
        ].map((job) => job.stop()),
      );
      await relay.stop(graceMs);
    },
  };
}
