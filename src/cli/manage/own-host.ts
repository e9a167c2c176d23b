import { createApiKeys } from '../../api-keys/api.ts';
import { systemActor, trustedCaller, userCaller } from '../../core/identity.ts';
import type { Logger } from '../../core/logger.ts';
import type { Database } from '../../database/database.ts';
import { checkKeys, registerKeys } from '../../database/key-register.ts';
import { exclusively } from '../../database/migrate.ts';
import { compose, refuseEarlyUse } from '../../engine/compose.ts';
import type { Engine } from '../../engine/engine.ts';
import { Gate } from '../../engine/gate.ts';
import type { Settings } from '../../engine/options.ts';
import { createSession } from '../../engine/session.ts';
import { type Parts, wire } from '../../engine/wire.ts';
import { consoleLogger } from '../console-logger.ts';
import { commandLine, type Host, systemDefinitions } from './host.ts';

/** A command says itself what it has done. */
const quietLogger: Logger = { ...consoleLogger, debug() {}, info() {} };

/**
 * An engine that cannot be started, and that stores none of the configuration's forms and definitions: those at
 * hand may be older or newer than the ones that are deployed.
 */
export async function ownHost(
  settings: Settings,
  database: Database,
  writes: boolean,
): Promise<Host & { close(): Promise<void> }> {
  let ready: (Parts & { engine: Engine }) | undefined;
  const composition = await compose(settings, () => ready ?? refuseEarlyUse());
  const parts = wire(settings, composition, database, quietLogger);
  ready = {
    ...parts,
    // Only handlers ask for it, and none runs here.
    get engine() {
      return refuseEarlyUse();
    },
  };
  if (writes) {
    await exclusively(database, async (tx) => {
      await registerKeys(tx);
      await parts.carriage.keys.store(tx);
    });
  } else await checkKeys(database);
  const gate = new Gate();
  const actor = systemActor(commandLine);
  return {
    as: (identity) => createSession(parts, gate, userCaller(identity)),
    asSystem: (tenant) => createSession(parts, gate, trustedCaller(tenant, actor)),
    ...systemDefinitions(parts, gate),
    apiKeys: createApiKeys(parts),
    transaction: (work) => database.hostTransaction(work),
    async close() {
      await Promise.all([gate.close(), parts.results.close()]);
      await parts.wakeups.close();
    },
  };
}
