import { toErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';
import { personBehind, systemActor, trustedCaller } from '../core/identity.ts';
import { paced } from '../core/pacer.ts';
import { announceRun } from '../database/change-hints.ts';
import type { Encoded } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import { isOutage, wasRejected } from '../database/failures.ts';
import type { Transaction } from '../database/sql.ts';
import { type DueItem, TenantQueue } from '../database/tenant-queue.ts';
import type { Wakeups } from '../database/wakeups.ts';
import type { People } from '../people/people.ts';
import type { Executor } from '../runs/executor/executor.ts';
import type { Starter } from '../runs/inputs/starter.ts';
import { ignoreIfUnneeded, type Repair, repairRun } from '../runs/repair/repair.ts';
import type { NewRun } from '../runs/run.ts';
import { lockRuns } from '../runs/storage/commands.ts';
import type { ExternalCaller } from '../workflow/access.ts';
import { inputFor } from './definition.ts';
import { type DropReporter, type FiringPlan, planNextTime, reportDropped } from './plan.ts';
import {
  type DueSchedule,
  findTenantsWithDueSchedules,
  lockUnchanged,
  msUntilNextTime,
  readDue,
  readSchedule,
  type StoredSchedule,
  saveProgress,
} from './store.ts';

interface SchedulerDependencies extends DropReporter {
  database: Database;
  wakeups: Wakeups;
  people: People;
  starter: Starter;
  executor: Executor;
  pollMs: number;
}

/** What is to become of a due schedule's next time. */
interface Firing extends FiringPlan {
  due: DueSchedule;
  /** For `fireAt`, unless it is refused. */
  run?: NewRun;
  refusal?: { error: unknown };
}

type RolesOf = (userId: string) => Promise<string[] | undefined>;

const maxInputBytes = 16 * 1024;

/**
 * Fires due schedules. Each start is prepared with no lock, since the directory and the workflow's schema may be slow.
 * A schedule that is unchanged by then advances in the commit that starts its run.
 */
export class Scheduler {
  readonly #deps: SchedulerDependencies;
  readonly #queue: TenantQueue<Firing>;
  #unsubscribe: (() => void) | undefined;

  constructor(deps: SchedulerDependencies) {
    const { database, pollMs } = deps;
    this.#deps = deps;
    this.#queue = new TenantQueue<Firing>(
      {
        name: 'schedules',
        pageSize: 50,
        maxUnderWay: 1000,
        findTenants: () => this.#findTenants(),
        read: (tenant, except, limit) => this.#read(tenant, except, limit),
        commit: (tenant, firings) => database.batchTransaction((tx) => this.#commit(tx, tenant, firings)),
      },
      database,
      pollMs,
    );
  }

  start(): void {
    this.#unsubscribe ??= this.#deps.wakeups.subscribe('schedules-due', () => this.#queue.wake());
    this.#queue.start();
  }

  async stop(): Promise<void> {
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
    await this.#queue.stop();
  }

  async #findTenants(): Promise<string[]> {
    const { database } = this.#deps;
    // Read first, so that a time which comes during the search is not left to the next poll.
    const waitMs = await msUntilNextTime(database);
    if (waitMs !== null) this.#queue.wake(waitMs);
    return findTenantsWithDueSchedules(database);
  }

  async #read(tenant: string, except: string[], limit: number): Promise<DueItem<Firing>[]> {
    const { database, people } = this.#deps;
    const lookups = new Map<string, ReturnType<RolesOf>>();
    const rolesOf: RolesOf = (userId) => {
      const lookup = lookups.get(userId) ?? people.rolesOf(tenant, userId);
      lookups.set(userId, lookup);
      return lookup;
    };
    const found = await readDue(database, tenant, except, { limit, maxInputBytes });
    return found.map((due) => ({
      key: due.id,
      bytes: 2 * due.inputBytes,
      prepare: () => this.#prepare(due, rolesOf),
    }));
  }

  /** Throws if the schedule must be tried again later. */
  async #prepare(due: DueSchedule, rolesOf: RolesOf): Promise<Firing> {
    const { database, starter } = this.#deps;
    const { tenant, id, workflow, minVersion, createdBy } = due;
    let plan: FiringPlan;
    try {
      plan = await paced(database.fallbacks, tenant, () => planNextTime(due, due.now, due.lastRunIsOpen));
    } catch (error) {
      // This Node.js may lack a time zone that the creator's had.
      return { due, schedule: { ...due, paused: true, queued: false }, dropped: [], refusal: { error } };
    }
    if (plan.fireAt === undefined) return { due, ...plan };
    try {
      const applicant = await this.#externalCallerOf(due, rolesOf);
      const stored =
        due.inputBytes > maxInputBytes ? await readSchedule(database.forTenant(tenant), due) : due;
      // One that was deleted meanwhile does not commit.
      if (!stored) return { due, ...plan };
      const input = inputFor({ ...due, input: database.vault.decrypt<Encoded>(stored.input) }, plan.fireAt);
      const caller = trustedCaller(tenant, systemActor(`schedule:${id}`, personBehind(createdBy)));
      const idempotencyKey = `schedule:${id}:${new Date(plan.fireAt).toISOString()}`;
      const run = await starter.prepare(caller, workflow, input, { idempotencyKey, minVersion, applicant });
      return { due, run, ...plan };
    } catch (error) {
      if (isOutage(error) || wasRejected(error)) throw error;
      return { due, refusal: { error }, ...plan };
    }
  }

  /** A schedule that was made over HTTP starts only what its creator may start today. Without a directory, their stored roles count. */
  async #externalCallerOf(
    { creatorRoles, createdBy }: StoredSchedule,
    rolesOf: RolesOf,
  ): Promise<ExternalCaller | undefined> {
    if (!creatorRoles) return undefined;
    const creator = this.#deps.people.hasDirectory ? createdBy.userId : undefined;
    const roles = creator === undefined ? creatorRoles : await rolesOf(creator);
    if (roles) return { actor: createdBy, roles };
    throw new BatonflowError(
      'forbidden',
      `The directory no longer has ${creator}, who made this schedule. Someone else must create it again.`,
    );
  }

  /** Returns the ids of the schedules that someone else holds or has changed, or whose run to cancel is locked. */
  async #commit(tx: Transaction, tenant: string, firings: readonly Firing[]): Promise<string[]> {
    const { wakeups } = this.#deps;
    const locked = await lockUnchanged(
      tx,
      firings.map(({ due }) => due),
    );
    const advanced: StoredSchedule[] = [];
    const skipped: string[] = [];
    for (const firing of firings) {
      const after = locked.has(firing.due.id) && (await this.#fire(tx, firing));
      if (after) {
        reportDropped(this.#deps, tx, after, firing.dropped);
        advanced.push(after);
      } else skipped.push(firing.due.id);
    }
    if (advanced.length === 0) return skipped;
    await saveProgress(tx, advanced);
    tx.afterCommit(() => {
      wakeups.announce('runs-ready');
      announceRun(wakeups, tenant);
    });
    return skipped;
  }

  /** Returns the schedule's new state, or undefined if it must be tried again later. */
  async #fire(
    tx: Transaction,
    { due, schedule, fireAt, run, refusal }: Firing,
  ): Promise<StoredSchedule | undefined> {
    const { executor } = this.#deps;
    const { tenant, lastRunId, counts } = schedule;
    const refuse = (error: unknown): StoredSchedule =>
      this.#refused(
        tx,
        schedule,
        fireAt ?? due.dueAt,
        fireAt === undefined ? due.now : schedule.dueAt,
        error,
      );
    if (refusal) return refuse(refusal.error);
    if (!run || fireAt === undefined) return schedule;
    const displaced = due.lastRunIsOpen &&
      schedule.overlap === 'cancel' && { tenant, runId: lastRunId as string };
    if (displaced && (await lockRuns(tx, [displaced], 'skip')).length === 0) return undefined;
    let runId: string;
    try {
      ({ runId } = await executor.submit(run, tx.client));
    } catch (error) {
      if (isOutage(error) || wasRejected(error)) throw error;
      return refuse(error);
    }
    // After the start, so that a refused one cancels nothing.
    if (displaced && displaced.runId !== runId) {
      const cancel: Repair = {
        kind: 'cancel',
        actor: run.actor,
        reason: "The schedule's next time has come.",
      };
      await repairRun(executor, displaced, cancel, tx.client).catch(ignoreIfUnneeded);
    }
    return {
      ...schedule,
      lastFiredAt: fireAt,
      lastRunId: runId,
      lastError: null,
      counts: { ...counts, started: counts.started + 1 },
    };
  }

  #refused(
    tx: Transaction,
    schedule: StoredSchedule,
    from: number,
    until: number,
    err: unknown,
  ): StoredSchedule {
    const { counts } = schedule;
    reportDropped(this.#deps, tx, schedule, [{ reason: 'refused', count: 1, from, until }], err);
    const lastError = tx.vault.encrypt(JSON.stringify(toErrorRecord(err)));
    return { ...schedule, lastError, counts: { ...counts, refused: counts.refused + 1 } };
  }
}
