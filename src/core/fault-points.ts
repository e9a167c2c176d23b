// Named moments at which a test can pause or fail one engine. The package does not export this module, and no option
// or environment variable reaches it, so nothing here takes effect outside the project's own tests.

export type FaultPoint =
  /** Around the commit of every transaction, and of a lone statement that starts, signals or moves runs, or leases outbox entries. */
  | 'database.beforeCommit'
  | 'database.afterCommit'
  /** The queued path is about to look for runs with commands or due timers. */
  | 'executor.beforeSearch'
  /** Transitions have been computed, and are about to be written. */
  | 'executor.beforeWrite'
  /** Transitions that commit outside their batch are about to lock their runs. */
  | 'executor.beforeRebase'
  /** A writer other than the executor is about to lock runs. */
  | 'runs.beforeLock'
  /** The writer holds the runs' locks, and has made its last check. */
  | 'commands.beforeAppend'
  /** Signals are about to be recorded by one statement, and nothing is locked yet. */
  | 'commands.beforePlainSignals'
  /** `runs.history` is about to read a page. */
  | 'history.beforeList'
  /** A child's start has been prepared, and nothing is locked yet. */
  | 'child.beforeStartCheck'
  /** Children that the fast path has not started are known to be wanted, under a lock. */
  | 'child.afterStartCheck'
  /** Requests for a shared task are about to look for the open one, and then hold it or know that there is none. */
  | 'shared.beforeJoin'
  | 'shared.afterTaskLock'
  /** Waiters are about to leave a shared task, and nothing is locked yet. */
  | 'shared.beforeLeave'
  /** A shared task has ended, and a page of its waiters is about to be told. */
  | 'shared.beforeTelling'
  /** A caller's change to a task has been read and checked, and nothing is locked yet. */
  | 'tasks.beforeWrite';

/** Checks that the chaos suite turns off in its own workers, to show that its checker notices. */
export type Safeguard = 'deliverOnlyAfterCommit' | 'refuseClosedTask';

/** An engine's database or one of its transactions. They all share one vault, which therefore identifies the engine. */
type EngineDatabase = { readonly vault: object };

/** The engine waits for a promise that the hook returns, and fails with what it throws. */
type Hook = (point: FaultPoint) => Promise<void> | undefined;

const vaults = new WeakMap<object, object>();
const hooks = new WeakMap<object, Hook>();
const disabled = new Set<Safeguard>();

/** Await the result. It is undefined unless a test has set a hook on this engine. */
export function faultPoint(db: EngineDatabase, point: FaultPoint): Promise<void> | undefined {
  return hooks.get(db.vault)?.(point);
}

/** Runs a statement that commits by itself, between the same fault points as a transaction's commit. */
export async function autocommit<Result>(db: EngineDatabase, write: () => Promise<Result>): Promise<Result> {
  await faultPoint(db, 'database.beforeCommit');
  const result = await write();
  await faultPoint(db, 'database.afterCommit');
  return result;
}

export function isDisabled(safeguard: Safeguard): boolean {
  return disabled.has(safeguard);
}

/** Lets `setFaultHook` find the engine's fault points. */
export function registerFaultPoints(engine: object, db: EngineDatabase): void {
  vaults.set(engine, db.vault);
}

/** For tests. Replaces the engine's hook. */
export function setFaultHook(engine: object, hook: Hook): void {
  const vault = vaults.get(engine);
  if (!vault) throw new TypeError('Fault points belong to an engine, as createEngine returns it.');
  hooks.set(vault, hook);
}

/** For tests. It affects the whole process, and cannot be undone. */
export function disableSafeguard(safeguard: Safeguard): void {
  disabled.add(safeguard);
}
