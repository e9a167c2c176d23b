import type { PGlite } from '@electric-sql/pglite';

// PostgreSQL ends its process when it cannot go on, as when it cannot write its log. PGlite takes that for an ordinary
// error, and calls the dead program again, for ever. What follows relies on `execProtocolRawSync` in PGlite 0.6.

export interface PostgresModule {
  FS: { streams: (object | null)[]; close(stream: object): void };
  _PostgresMainLoopOnce(): void;
  _PostgresMainLongJmp(): void;
  _PostgresSendReadyForQueryIfNecessary(): void;
  _pgl_pq_flush(): void;
  _clear_setitimer(): void;
}

/** The status with which an ordinary error leaves PostgreSQL's main loop. */
const longJump = 100;

const guarded = new WeakSet<PGlite>();
const crashed = new WeakSet<PGlite>();

export function moduleOf(pglite: PGlite): PostgresModule {
  return pglite.Module as unknown as PostgresModule;
}

/** One that has crashed must not be used again, and not closed either: closing would write what is in its memory. */
export function hasCrashed(pglite: PGlite): boolean {
  return crashed.has(pglite);
}

/** Makes a crash throw, and release the instance's files. */
export function throwOnCrash(pglite: PGlite): void {
  if (guarded.has(pglite)) return;
  guarded.add(pglite);
  const module = moduleOf(pglite);
  const { _PostgresMainLoopOnce: step, _PostgresMainLongJmp: handleError } = module;
  const crash = (cause: unknown): never => {
    if (!crashed.has(pglite)) abandon(module);
    crashed.add(pglite);
    module._PostgresSendReadyForQueryIfNecessary = module._pgl_pq_flush = () => {};
    throw new Error('PostgreSQL has stopped', { cause });
  };
  let fatal: unknown;
  module._PostgresMainLoopOnce = () => {
    try {
      step();
    } catch (error) {
      // PGlite drops all that is thrown here, but not what its handler of ordinary errors throws.
      if (Object(error).status !== longJump) fatal = error;
      throw { status: longJump };
    }
  };
  module._PostgresMainLongJmp = () => {
    if (fatal !== undefined) crash(fatal);
    try {
      handleError();
    } catch (error) {
      crash(error);
    }
  };
}

/** Does what the operating system does for a process that has died. */
export function abandon(module: PostgresModule): void {
  module._clear_setitimer();
  for (const stream of module.FS.streams) if (stream) module.FS.close(stream);
}
