import { NIL as lowestUuid } from 'uuid';
import type { Actor } from '../../core/identity.ts';
import { nowPlus } from '../../database/clock.ts';
import { type Queryable, type Sql, sql } from '../../database/sql.ts';
import type { VersionPin } from '../catalog.ts';
import type { Place } from '../concurrency/place.ts';
import { type RunKey, type RunStatus, suspectAfter } from '../run.ts';
import { type CommandRow, latestCommands } from '../storage/commands.ts';
import { readRuns } from '../storage/runs-table.ts';
import { updateUnlocked } from '../storage/update-unlocked.ts';
import { canServe } from '../workers.ts';

/** What a run in memory has in common with its row. */
export interface RunState extends RunKey, VersionPin {
  parentRunId?: string | null;
  restartOf?: string | null;
  deadlineAt?: number | null;
  trace?: string | null;
  searchText?: string;
  title?: string | null;
  place?: Place | null;
  /** Where its history has begun since it last continued as new, and the last step before that. */
  historyStart: number;
  stepOffset: number;
  round: number;
  revision: number;
  lastCommand: number;
  position: number;
  historyBytes: number;
}

export interface StoredRun extends RunState {
  status: RunStatus;
  closing: boolean;
  /** The size of its input while its history is empty. The input itself, encrypted, is read only if it is small. */
  inputBytes: number | null;
  input: string | null;
  inputChecked: boolean;
  actor: Actor;
  interruptions: number;
  now: number;
  /** Read with a claim, where that is possible. */
  latestCommands?: CommandRow[] | null;
}

/** What a batch reads for each of its runs at most: of its input, of its history, and of its commands. */
export const maxBatchedBytes = 64 * 1024;

export function storedRunColumns(maxInputBytes: number = maxBatchedBytes): Sql {
  return sql`r.workflow_id as "workflowId", r.version, r.source, r.status, r.closing, r.revision, r.position,
    r.history_bytes as "historyBytes", case when r.position = r.history_start then octet_length(r.input) end as "inputBytes",
    case when r.position = r.history_start and octet_length(r.input) <= ${maxInputBytes}::float8 then r.input end as input,
    r.parent_run_id as "parentRunId", r.trace, r.deadline_at as "deadlineAt", r.history_start as "historyStart",
    r.restart_of[1] as "restartOf",
    r.step_offset as "stepOffset", r.last_command as "lastCommand", r.input_checked as "inputChecked", r.actor::json,
    concat_ws(' ', r.key, r.attribute_text) as "searchText", r.title, r.round, r.place, r.interruptions, batonflow.now_v2() as now`;
}

export const isUnclaimed: Sql = sql`(r.claimed_by is null or r.claimed_until <= batonflow.now_v2())`;

/**
 * One worker's claims on runs. A claim keeps other workers from doing the same work, and shows afterwards that a worker
 * stopped during it. It guards no write: the run's revision does. A transition's commit ends the claim.
 */
export class Claims {
  readonly #db: Queryable;
  readonly #taken: Sql;
  readonly #workerId: string;
  readonly #until: Sql;

  constructor(db: Queryable, workerId: string, leaseMs: number) {
    this.#db = db;
    // With Citus the commands are read apart.
    this.#taken = db.sharded
      ? storedRunColumns()
      : sql`${storedRunColumns()}, ${latestCommands} as "latestCommands"`;
    this.#workerId = workerId;
    this.#until = nowPlus(leaseMs);
  }

  /** Claims those of the runs that still have work, are neither locked nor claimed, and meet the condition. */
  take(runs: readonly RunKey[], condition: Sql = sql`true`): Promise<StoredRun[]> {
    return updateUnlocked<StoredRun>(
      this.#db,
      runs,
      sql`r.status <> 'stalled' and (r.ready_at is not null or r.timer_at <= batonflow.now_v2()) and ${isUnclaimed}
          and ${condition}`,
      sql`claimed_by = ${this.#workerId}::uuid, claimed_until = ${this.#until},
          interruptions = r.interruptions + (r.claimed_by is not null and r.interruptions < ${suspectAfter})::int`,
      this.#taken,
    );
  }

  /** Extends the claims, and returns those of the runs that have neither ended nor been canceled. */
  async renew(runs: readonly RunKey[]): Promise<Map<string, RunKey>> {
    await updateUnlocked(this.#db, runs, this.#isOwn, sql`claimed_until = ${this.#until}`);
    return readRuns(this.#db, runs, sql`r.status`, sql`and (r.ended_at is null and not r.closing) is true`);
  }

  /** Counts a suspect's attempt before it is made, since a crash would leave no chance to. False if the run is locked. */
  async countAttempt(run: RunKey): Promise<boolean> {
    return (
      (await updateUnlocked(this.#db, [run], this.#isOwn, sql`interruptions = r.interruptions + 1`)).length >
      0
    );
  }

  /** Gives up claims that no commit has ended. Returns the runs that are still claimed, because they were locked. */
  async release(runs: readonly RunKey[]): Promise<RunKey[]> {
    const released = await updateUnlocked(
      this.#db,
      runs,
      this.#isOwn,
      sql`claimed_by = null, claimed_until = null, interruptions = least(r.interruptions, ${suspectAfter})`,
    );
    if (released.length === runs.length) return [];
    return [...(await readRuns(this.#db, runs, sql`r.status`, sql`and ${this.#isOwn}`)).values()];
  }

  get #isOwn(): Sql {
    return sql`r.claimed_by = ${this.#workerId}::uuid`;
  }
}

/** The runs that this worker can execute and that a worker with a lower id has stalled, in key order. */
export function findStalled(
  db: Queryable,
  capabilities: string[],
  belowWorkerId: string,
  after: RunKey | undefined,
  limit: number,
): Promise<RunKey[]> {
  return db.search<RunKey>(sql`
    select r.tenant, r.run_id as "runId"
      from batonflow.runs r
     where r.status = 'stalled' and r.stalled_by < ${belowWorkerId}::uuid and ${canServe(capabilities)}
       and (r.tenant, r.run_id) > (${after?.tenant ?? ''}, ${after?.runId ?? lowestUuid}::uuid)
     order by r.tenant, r.run_id
     limit ${limit}`);
}

/** Queues the runs that still have the status `from` and are not locked. */
export async function markReady(
  db: Queryable,
  runs: readonly RunKey[],
  from: 'running' | 'stalled',
): Promise<void> {
  const resumed = sql`status = 'running', error = null, revision = r.revision + 1, ready_at = batonflow.now_v2()`;
  await updateUnlocked(db, runs, sql`r.status = ${from}`, resumed);
}
