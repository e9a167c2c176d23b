import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { queryOnce } from '../../test/support/query.ts';
import { profiling, spawnScript } from '../processes/spawn.ts';
import { printTopStatements } from '../report/statements.ts';
import type { Setup, SystemName } from '../setup.ts';
import { installRestate } from './install-restate.ts';
import type { Server } from './server.ts';

interface Measurements {
  steps: typeof import('../measurements/steps.ts');
  approval: typeof import('../measurements/approval.ts');
  human: typeof import('../measurements/human.ts');
  policy: typeof import('../measurements/policy.ts');
  children: typeof import('../measurements/children.ts');
  wake: typeof import('../measurements/wake.ts');
  parked: typeof import('../measurements/parked.ts');
  inbox: typeof import('../measurements/inbox.ts');
  crowd: typeof import('../measurements/crowd.ts');
  'first-load': typeof import('../measurements/first-load.ts');
  long: typeof import('../measurements/long.ts');
  fairness: typeof import('../measurements/fairness.ts');
  growth: typeof import('../measurements/growth.ts');
  shared: typeof import('../measurements/shared.ts');
  lists: typeof import('../measurements/lists.ts');
  snapshot: typeof import('../measurements/snapshot.ts');
  hostile: typeof import('../measurements/hostile.ts');
  designer: typeof import('../measurements/designer.ts');
  migration: typeof import('../measurements/migration.ts');
}
export type MeasurementName = keyof Measurements;
export type Reading<Name extends MeasurementName> = Awaited<ReturnType<Measurements[Name]['measure']>>;

export interface Request<Name extends MeasurementName> {
  /** What the figure is called. A label is measured once for each system. */
  label: string;
  measurement: Name;
  options?: Parameters<Measurements[Name]['measure']>[1];
  storage?: 'embedded' | 'slow flush';
  needsOwnServer?: boolean;
}

export interface Conditions {
  server: Server;
  measurer: URL;
  systems: SystemName[];
  /** Leaves out the workloads that the chosen ones are only compared with. */
  alone?: boolean;
  scale: number;
  profileDirectory?: string;
  /** What Restate is run with. */
  loopbackLauncher?: string[];
  signal: AbortSignal;
}

/** Takes measurements, each in a fresh process on a fresh database. */
export class Bench {
  readonly #taken = new Map<string, Promise<unknown>>();
  readonly conditions: Conditions;

  constructor(conditions: Conditions) {
    this.conditions = conditions;
  }

  /** Undefined if it is skipped or fails. `onTaken` is called only by the first to ask. */
  measure<Name extends MeasurementName>(
    system: SystemName,
    request: Request<Name>,
    onTaken?: (reading: Reading<Name>) => void,
  ): Promise<Reading<Name> | undefined> {
    const key = `${system}, ${request.label}`;
    const take = async (): Promise<Reading<Name> | undefined> => {
      const { systems, server, signal } = this.conditions;
      if (!systems.includes(system)) return;
      if (request.needsOwnServer && !server.isOwn)
        return void console.log(`  ${key}: skipped, since it needs the benchmark's own server`);
      try {
        return await this.#take(system, request, onTaken);
      } catch (error) {
        signal.throwIfAborted();
        console.error(`  ${key}: FAILED. ${error}`);
        process.exitCode = 1;
        return;
      }
    };
    if (!this.#taken.has(key)) this.#taken.set(key, take());
    return this.#taken.get(key) as Promise<Reading<Name> | undefined>;
  }

  async #take<Name extends MeasurementName>(
    system: SystemName,
    { label, measurement: name, options = {}, storage }: Request<Name>,
    onTaken?: (reading: Reading<Name>) => void,
  ): Promise<Reading<Name>> {
    const { server, measurer, scale, loopbackLauncher, signal } = this.conditions;
    const profileDirectory = system === 'batonflow' ? this.conditions.profileDirectory : undefined;
    const serverProgram = system === 'restate' ? installRestate() : undefined;
    const database =
      system === 'restate' || storage === 'embedded' ? undefined : await server.createDatabase();
    const directory = mkdtempSync(join(tmpdir(), 'batonflow-bench-'));
    const meterUrl = database && server.isOwn ? server.url : undefined;
    const profile = profileDirectory && join(profileDirectory, label.replace(/\W+/g, '-'));
    const setup: Setup = {
      system,
      databaseUrl: database?.url,
      directory,
      meterUrl,
      serverProgram,
      scale,
      profile,
    };
    try {
      if (database && storage === 'slow flush') await slowDownFlushes(database.url);
      if (server.isOwn) await queryOnce(server.url, 'checkpoint');
      const child = spawnScript(
        measurer,
        { name, setup, options },
        {
          launcher: system === 'restate' ? loopbackLauncher : [],
          nodeOptions: profiling(profile),
          signal,
        },
      );
      const reading = await child.answer<Reading<Name>>().finally(() => child.end());
      onTaken?.(reading);
      if (profileDirectory) await printTopStatements(setup);
      return reading;
    } finally {
      await database?.drop();
      rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}

/** Every flush of the log waits a millisecond first. */
async function slowDownFlushes(databaseUrl: string): Promise<void> {
  const alter = `alter database ${new URL(databaseUrl).pathname.slice(1)} set`;
  await queryOnce(databaseUrl, `${alter} commit_delay = 1000; ${alter} commit_siblings = 0`);
}
