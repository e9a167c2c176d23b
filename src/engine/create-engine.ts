import { z } from 'zod';
import { createApiKeys } from '../api-keys/api-keys.ts';
import { createApprovalPoliciesApi } from '../approvals/api.ts';
import { wrapMethods } from '../core/collections.ts';
import { durableContextSchema } from '../core/delivery.ts';
import { BatonflowError } from '../core/errors.ts';
import { registerFaultPoints } from '../core/fault-points.ts';
import { type Caller, limitedCaller, systemActor, trustedCaller, userCaller } from '../core/identity.ts';
import { type Logger, safeLogger } from '../core/logger.ts';
import { parseDuration } from '../core/time.ts';
import { check } from '../core/validation.ts';
import type { Database } from '../database/database.ts';
import { registerKeys } from '../database/encryption/key-registry.ts';
import { Vault } from '../database/encryption/vault.ts';
import { withSetupLock } from '../database/migrate.ts';
import { openDatabase, warnIfFsyncOff } from '../database/open.ts';
import { createDocumentsApi } from '../documents/api.ts';
import { createFormsApi } from '../forms/registry/api.ts';
import { metricsReader } from '../monitoring/gauges.ts';
import { checkReadiness, notReady } from '../monitoring/health.ts';
import { eraseTenant } from '../retention/erase.ts';
import { exportTenant } from '../retention/export.ts';
import { reencrypt } from '../retention/reencrypt.ts';
import { createSignIns } from '../sign-ins/sign-ins.ts';
import { createTaskDefinitionsApi } from '../tasks/definitions/api.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import { AdmissionControl } from './admission-control.ts';
import { compose, refuseEarlyUse } from './compose.ts';
import type { Engine, Session } from './engine.ts';
import { type EngineOptions, readOptions, type Settings } from './options.ts';
import { createSession } from './session.ts';
import { type Components, wire } from './wire.ts';

/** Checks the definitions, opens and migrates the database, and throws if anything is wrong. */
export async function createEngine<Workflows extends Workflow = never>(
  options: EngineOptions<Workflows> = {},
): Promise<Engine<Workflows>> {
  const { database, dataDir } = options ?? {};
  // An unset variable would otherwise give a container a database that is lost with it.
  if (database === undefined && dataDir === undefined && process.env.NODE_ENV === 'production') {
    throw new BatonflowError(
      'invalid_configuration',
      'No database is named, and NODE_ENV is "production". Give the option database a PostgreSQL server, or for ' +
        "the embedded database give dataDir a directory that outlives a deploy, such as dataDir: '.batonflow'.",
    );
  }
  return (await openEngine(options)).engine;
}

export type WiredEngine = Components & { engine: Engine };

type OpenDatabase = (settings: Settings, vault: Vault, logger: Logger) => Promise<Database>;

/** The engine with its components, on the migrated database that `open` returns. */
export async function openEngine(options: unknown, open: OpenDatabase = openDatabase): Promise<WiredEngine> {
  const settings = readOptions(options);
  const wireTo = await composeEngine(settings);
  const logger = safeLogger(
    settings.logger ?? (await import('pino')).pino({ name: 'batonflow' }, process.stderr),
  );
  const database = await open(settings, new Vault(settings.encryption?.keys), logger);
  try {
    const wired = wireTo(database, logger);
    await warnIfFsyncOff(database, logger);
    await withSetupLock(database, async (tx) => {
      await registerKeys(tx);
      for (const definitions of [
        wired.catalog,
        wired.inputForms,
        wired.forms,
        wired.taskDefinitions,
        wired.approvalPolicies,
        wired.identityPropagator.keys,
      ])
        await definitions.store(tx);
    });
    return wired;
  } catch (error) {
    await database.adapter.close();
    throw error;
  }
}

/** Checks the definitions, and returns the function that creates their engine on a database. It stores nothing. */
export async function composeEngine(
  settings: Settings,
): Promise<(database: Database, logger: Logger) => WiredEngine> {
  let wired: WiredEngine | undefined;
  const composition = await compose(settings, () => wired ?? refuseEarlyUse());
  return (database, logger) => {
    for (const { message, ...where } of [...composition.forms.warnings, ...composition.inputForms.warnings])
      logger.warn(where, message);
    const components = wire(settings, composition, database, logger);
    wired = { ...components, engine: toEngine(components) };
    registerFaultPoints(wired.engine, database);
    return wired;
  };
}

const channelSchema = z.enum(['http', 'process']).optional();

function toEngine(components: Components): Engine {
  const { database, logger, wakeups, monitor, catalog, workers, results, identityPropagator } = components;
  const { compositionCheck, forms, taskDefinitions, approvalPolicies, people, attachments } = components;
  const admission = new AdmissionControl(() => monitor.overloaded());
  const sessionOf = (caller: Caller): Session => createSession(components, admission, caller);
  const application = systemActor('application');
  let starting: Promise<void> | undefined;
  let closing: Promise<void> | undefined;
  const isEmbeddedWorker = (): boolean => database.adapter.embedded && !!starting;
  const readMetrics = metricsReader(monitor.registry, {
    database,
    workers,
    isEmbeddedWorker,
  });

  const close = async (graceMs: number): Promise<void> => {
    await starting?.catch(() => {});
    await components.stopWorker(graceMs);
    const { taskEndings, replies } = components;
    await Promise.all([admission.close(), results.close(), taskEndings.close(), replies.close()]);
    await wakeups.close();
    await database.adapter.close();
  };

  return {
    workflows: catalog.workflows,
    logger,
    hasDirectory: people.hasDirectory,
    findPerson: (tenant, userId) => people.find(tenant, userId),
    systemDocuments: admission.guard(
      createDocumentsApi(
        { database, wakeups, compositionCheck, catalog, taskDefinitions, approvalPolicies, people },
        undefined,
        application,
      ),
    ),
    systemForms: admission.guard(createFormsApi({ database, forms }, undefined, application)),
    systemTaskDefinitions: admission.guard(
      createTaskDefinitionsApi({ database, taskDefinitions, people }, undefined, application),
    ),
    systemApprovalPolicies: admission.guard(createApprovalPoliciesApi(components, undefined, application)),
    apiKeys: admission.guard(createApiKeys({ database })),
    // Every tenant's requests read these, so they share no limit that one tenant could use up.
    signIns: wrapMethods(createSignIns({ database }), (call) => admission.runUnlimited(call)),
    decisionLinks: components.links.api(
      (work) => admission.run(work),
      (caller) => sessionOf(caller).tasks,
    ),
    metrics: () => admission.runUnlimited(readMetrics),
    readiness: async () => (closing ? notReady('The engine is closing.') : checkReadiness(database)),
    as: (identity, options) =>
      sessionOf({
        ...userCaller(identity),
        channel: check(channelSchema, options?.channel, 'invalid_argument', 'The channel'),
      }),
    asSystem: (tenant, { reason = 'application', onBehalfOf } = {}) =>
      sessionOf(trustedCaller(tenant, systemActor(reason, onBehalfOf))),
    asService(tenant, serviceId, { onBehalfOf, rights } = {}) {
      const actor = { kind: 'service', serviceId, ...(onBehalfOf !== undefined && { onBehalfOf }) } as const;
      return sessionOf(
        rights === undefined ? trustedCaller(tenant, actor) : limitedCaller(tenant, actor, rights),
      );
    },
    asDelivery: ({ tenant, actor, context = {}, idempotencyKey }) =>
      sessionOf({
        ...trustedCaller(
          tenant,
          actor,
          check(durableContextSchema, context, 'invalid_carrier', 'The context'),
        ),
        deliveryKey: idempotencyKey,
      }),
    rotateIdentityKey: () =>
      admission.run(async () => {
        database.refuseReentry('engine.rotateIdentityKey');
        await withSetupLock(database, (tx) => identityPropagator.keys.rotate(tx));
        await identityPropagator.keys.reload(database);
      }),
    reencrypt: () => reencrypt(database, (step) => admission.run(step)),
    exportTenant: (tenant) =>
      admission.stream(exportTenant({ database: database.forTenant(tenant), attachments }, tenant)),
    eraseTenant: (tenant) => admission.run(() => eraseTenant({ database, attachments, wakeups }, tenant)),
    transaction: (work) => admission.run(() => database.hostTransaction(work)),
    start: () =>
      admission.run(async () => {
        database.refuseReentry('engine.start');
        if (closing) return;
        starting ??= components.startWorker().catch((error) => {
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
