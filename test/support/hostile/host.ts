import type { Engine, Identity, Tx } from '../../../dist/index.js';
import { type Causes, hostileTenant } from './causes.ts';

export function hostileIdentity(userId = 'mallory'): Identity {
  return { tenant: hostileTenant, userId, roles: [], rights: ['tasks:admin', 'runs:operate'] };
}

/** What the hostile tenant does in the process that has the engine. Each goes on until its cause is removed. */
export interface Host {
  /** These two return once their transaction has its lock. */
  holdSignal(cause: string, runId: string): Promise<void>;
  holdComment(cause: string, taskId: string): Promise<void>;
  /** Opens a live stream, and notes each batch. */
  follow(cause: string, userId: string, runs: 'own' | 'all'): Promise<void>;
}

export function hostOn(engine: Engine, causes: Causes): Host {
  const { runs, tasks } = engine.as(hostileIdentity());
  const hold = (cause: string, write: (tx: Tx) => Promise<unknown>): Promise<void> =>
    new Promise((resolve, reject) => {
      const held = engine.transaction(async (tx) => {
        await write(tx);
        resolve();
        await causes.hang(cause);
      });
      held.then(() => causes.note(`${cause} committed`), reject);
    });
  return {
    holdSignal: (cause, runId) => hold(cause, (tx) => runs.signal(runId, 'go', 'held', { tx })),
    holdComment: (cause, taskId) => hold(cause, (tx) => tasks.comment(taskId, 'Held', { tx })),
    async follow(cause, userId, runs) {
      const end = new AbortController();
      void causes.hang(cause).then(() => end.abort());
      const read = async (): Promise<void> => {
        for await (const changes of engine.as(hostileIdentity(userId)).changes({ runs, signal: end.signal }))
          causes.note(changes.reload ? `${cause} opened` : `${cause} changed`);
      };
      read().catch(() => causes.note(`${cause} failed`));
    },
  };
}
