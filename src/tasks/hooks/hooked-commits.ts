import { BatonflowError, fieldError } from '../../core/errors.ts';
import { FairSemaphore } from '../../core/fair-semaphore.ts';
import { timeBudgets } from '../../core/limits.ts';
import { withinBudget } from '../../core/user-code.ts';
import type { Database } from '../../database/database.ts';
import { maxBusyMs, wasContended } from '../../database/failures.ts';
import { sql, type Transaction, type Tx } from '../../database/sql.ts';
import type { TaskChange } from '../rules/change.ts';
import { GuardedClient } from './guarded-client.ts';
import { InvalidAnswerError } from './hook.ts';

/** Locks, checks and writes the answer. Only a result of the kind `applied` has written it. */
type Commit<Result> = (tx: Transaction, ifLocked: 'wait' | 'skip') => Promise<Result>;

const maxPerTenantAndType = 4;

/** After the hook, a locked run is waited for this long before the hook is rolled back, to be repeated. */
const lockWait = '1s';

/**
 * Commits an answer together with its hook. The answer is first written on trial and rolled back, so that the hook runs
 * after every check and yet under no lock on a run or a task. It is then checked again, and written for good.
 */
export class HookedCommits {
  readonly #database: Database;
  /** A hook holds a connection, and a slow one must leave some for its tenant's other types of task. */
  readonly #slots = new FairSemaphore({ perOwner: maxPerTenantAndType });

  constructor(database: Database) {
    this.#database = database;
  }

  /** In a transaction of its own, or else under a savepoint of the caller's. Undefined if something was locked. */
  async run<Result extends { kind: string }>(
    change: TaskChange,
    commit: Commit<Result>,
    callersTx?: Tx,
  ): Promise<Result | undefined> {
    const { tenant, taskType } = change.task;
    const database = this.#database.forTenant(tenant);
    const within = (tx: Tx): Promise<Result | undefined> =>
      database.join(tx, (joined) => this.#underSavepoint(joined, change, commit, !callersTx));
    if (callersTx) return within(callersTx);
    try {
      const owner = JSON.stringify([tenant, taskType]);
      return await this.#slots.run(owner, () => database.hostTransaction(within), maxBusyMs);
    } catch (error) {
      if (wasContended(error)) return undefined;
      throw error;
    }
  }

  async #underSavepoint<Result extends { kind: string }>(
    tx: Transaction,
    change: TaskChange,
    commit: Commit<Result>,
    isOwn: boolean,
  ): Promise<Result | undefined> {
    const effects: (() => void)[] = [];
    let isKept = false;
    await tx.query(sql`savepoint batonflow_answer`);
    try {
      if (!(await lockForHook(tx, change, isOwn))) return undefined;
      await tx.query(sql`savepoint batonflow_trial`);
      const trial = await commit({ ...tx, afterCommit() {} }, isOwn ? 'skip' : 'wait');
      if (trial.kind !== 'applied') return trial;
      await tx.query(sql`rollback to savepoint batonflow_trial`);

      const held: Transaction = { ...tx, afterCommit: (effect) => void effects.push(effect) };
      await this.#runHook(held, change);
      if (isOwn) await tx.query(sql`select set_config('lock_timeout', ${lockWait}, true)`);
      const result = await commit(held, 'wait');
      isKept = result.kind === 'applied';
      return result;
    } finally {
      if (isKept) for (const effect of effects) tx.afterCommit(effect);
      else await tx.query(sql`rollback to savepoint batonflow_answer`);
      await tx.query(sql`release savepoint batonflow_answer`);
    }
  }

  async #runHook(tx: Transaction, { task, hook }: TaskChange): Promise<void> {
    const { hookMs } = timeBudgets;
    const { tenant, taskId, taskType } = task;
    // The rollback would otherwise wait for a statement that is still running.
    const [usual] = await tx.query<{ timeout: string }>(sql`
      select current_setting('statement_timeout') as timeout,
             set_config('statement_timeout', ${String(hookMs + 250)}, true)`);
    const guarded = new GuardedClient(tx.client);
    const controller = new AbortController();
    try {
      const work = this.#database.lend({ ...tx, client: guarded.tx }, async (lent) =>
        hook?.(lent, controller.signal),
      );
      await withinBudget(hookMs, work, `The hook of "${taskType}"`).finally(() => guarded.close());
      if (guarded.misuse) throw guarded.misuse;
      // This fails if the hook caught the error of a statement.
      await tx.query(sql`select set_config('statement_timeout', ${usual?.timeout}, true)`);
    } catch (cause) {
      controller.abort();
      if (cause instanceof InvalidAnswerError)
        throw fieldError('invalid_form_data', 'The form data is not valid', cause.issues);
      const warning = 'A task hook failed, so the answer was rolled back';
      tx.fallbacks.warn('hook_failed', { tenant, taskId, taskType, err: cause }, warning);
      const message =
        "The answer could not be saved, and nothing was changed. Try again. The server's log says why.";
      throw new BatonflowError('hook_failed', message, { cause });
    }
  }
}

/** Keeps two processes from running the hook for one task at once. It delays nothing else that is done to the task. */
async function lockForHook(tx: Transaction, { task }: TaskChange, isOwn: boolean): Promise<boolean> {
  const key = sql`hashtextextended(${`batonflow hook ${task.taskId}`}, 0)`;
  const [lock] = await tx.query<{ isHeld: boolean }>(
    isOwn
      ? sql`select pg_try_advisory_xact_lock(${key}) as "isHeld"`
      : sql`select pg_advisory_xact_lock(${key}), true as "isHeld"`,
  );
  return lock?.isHeld === true;
}
