import { groupBy } from '../../core/collections.ts';
import { faultPoint } from '../../core/fault-points.ts';
import type { Actor } from '../../core/identity.ts';
import { abbreviate, expand } from '../../database/abbreviations.ts';
import type { Encoded } from '../../database/codec.ts';
import type { Vault } from '../../database/encryption/vault.ts';
import { routeToShard, sameTenant } from '../../database/same-tenant.ts';
import {
  type Columns,
  inRuns,
  nothing,
  type Queryable,
  raw,
  rowsOf,
  type Sql,
  sql,
  type Transaction,
} from '../../database/sql.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import type { ExternalCaller } from '../../workflow/access.ts';
import type { ActionOutcome, CancelCause, SubjectEvent } from '../../workflow/history.ts';
import { keyOf, type RunKey, type RunStatus, runKeyFields, runKeyRows, suspectAfter } from '../run.ts';

export interface SignalBody {
  kind: 'signal';
  name: string;
  payload: Encoded;
  /** The version whose schema the sender applied. If there is none, or the run has moved to another, the executor validates. */
  checkedFor?: number;
  /** What was sent, where the schema changed it. */
  given?: Encoded;
  /** From `signalWithStart`: how to start another run for it, if this one ends without taking it. */
  start?: { input: Encoded; deadline?: number | string; applicant?: ExternalCaller };
}

/** A start needs no command: it is a run whose history is still empty. */
export type CommandBody =
  | SignalBody
  | { kind: 'event'; event: SubjectEvent }
  | { kind: 'result'; settlement: ActionOutcome }
  /** A call has run out of attempts, and its action asks for an operator. */
  | { kind: 'halt'; step: number; error: Encoded }
  | { kind: 'cancel' | 'retry'; reason?: string; cause?: CancelCause }
  | { kind: 'amend'; round: number; input: Encoded; reason?: string }
  /** Never stored. It ends a page of commands that has others after it, and has the time of the first of those. */
  | { kind: 'more' };

export interface NewCommand<Body = CommandBody> extends RunKey {
  body: Body;
  actor: Actor;
  /** An encoded DurableContext, passed on to the work that the command causes. */
  context?: Encoded | null;
  /** Null addresses the run as a whole. */
  branch: string | null;
  /** A time that was read under the run's lock. Left out, it is the time of writing. */
  recordedAt?: number;
  /** It does not wake the run, and is applied when something else does. */
  canWait?: boolean;
}

export interface Command<Body = CommandBody> extends NewCommand<Body> {
  /** Missing on a result on the fast path, which needs no number. */
  seq?: number;
  /** Set on the fast path, which applies it without storing it. */
  unstored?: boolean;
  /** Set until `loadBodies` has read its body and its context. Meanwhile the body has only its kind and name. */
  unloadedBytes?: number;
  recordedAt: number;
}

export interface LockedRun extends RunKey {
  status: RunStatus;
  closing: boolean;
  /** It is closing only in order to begin its next round. */
  amending: boolean;
  round: number;
  lastCommand: number;
  restartedAs?: string | null;
}

/** Locks runs in key order. With `skip`, locked runs are left out. A run that is listed twice is returned twice. */
export async function lockRuns(
  tx: Queryable,
  runs: readonly RunKey[],
  held: 'wait' | 'skip',
): Promise<LockedRun[]> {
  await faultPoint(tx, 'runs.beforeLock');
  return tx.query<LockedRun>(sql`
    select r.tenant, r.run_id as "runId", r.status, r.closing, r.amending, r.round, r.last_command as "lastCommand",
           r.restarted_as[cardinality(r.restarted_as)] as "restartedAs"
      from batonflow.runs r, ${runKeyRows(runs)}
     where r.tenant = k.tenant and r.run_id = k.run_id ${tx.onShard('r', runs)}
     order by r.tenant, r.run_id
       for update of r ${held === 'skip' ? sql`skip locked` : nothing}`);
}

/** Queues commands for runs that `tx` has locked. A cancel, an amendment or a retry resumes a stalled run. */
export async function appendCommands(
  tx: Transaction,
  wakeups: Wakeups,
  runs: readonly LockedRun[],
  commands: readonly NewCommand[],
): Promise<void> {
  const [insert, update] = await commandWrites(tx, wakeups, runs, commands);
  await tx.query(sql`with queued as (${insert}) ${update}`);
}

/** The same as two writes, for a statement of the caller's. The second updates the runs `r`, also by `assignment`. */
export async function commandWrites(
  tx: Transaction,
  wakeups: Wakeups,
  runs: readonly LockedRun[],
  commands: readonly NewCommand[],
  assignment?: Sql,
): Promise<[Sql, Sql]> {
  const byRun = groupBy(commands, keyOf);
  const queues = runs.flatMap((run) => {
    const added = byRun.get(keyOf(run)) ?? [];
    const has = (kind: CommandBody['kind']): boolean => added.some(({ body }) => body.kind === kind);
    const resumes = run.status === 'stalled' && (has('cancel') || has('amend') || has('retry'));
    const closing = run.closing || has('cancel') || has('amend');
    const amending = (run.amending || has('amend')) && !has('cancel');
    const wakes = added.some(({ canWait }) => !canWait);
    return added.length > 0
      ? { added, resumes, wakes, isRetried: has('retry'), ...run, closing, amending }
      : [];
  });
  const numbered = queues.flatMap(({ added, lastCommand }) =>
    added.map((command, index) => ({ seq: lastCommand + index + 1, ...command })),
  );
  await faultPoint(tx, 'commands.beforeAppend');
  const insert = sql`
      insert into batonflow.commands (tenant, run_id, kind, name, body, actor, context, branch, seq, recorded_at)
      select c.tenant, c.run_id, c.kind, c.name, c.body, c.actor, c.context, c.branch, c.seq, least(c.at, batonflow.now_v2())
        from ${rowsOf<NewCommand & { seq: number }>('c', numbered, {
          ...commandFields(tx.vault),
          seq: ['int', (command) => command.seq],
          at: ['timestamptz', (command) => command.recordedAt],
        })}`;
  // Citus allows no call of the clock in a `case` among the assignments, so the offset keeps it in the subquery.
  const update = sql`
    update batonflow.runs r
       set revision = r.revision + 1, ${assignment ? sql`${assignment},` : nothing}
           interruptions = case when q.is_retried then least(r.interruptions, ${suspectAfter}) else r.interruptions end,
           last_command = q.last_command,
           closing = q.closing,
           amending = q.amending,
           status = case when q.resumes then 'running' else r.status end,
           error = case when q.resumes then null else r.error end,
           ready_at = least(case when not q.resumes then r.ready_at end, q.woken_at)
      from (select *, case when wakes then batonflow.now_v2() end as woken_at from ${rowsOf('q', queues, {
        ...runKeyFields,
        last_command: ['int', (queue) => queue.lastCommand + queue.added.length],
        closing: ['boolean', (queue) => queue.closing],
        amending: ['boolean', (queue) => queue.amending],
        resumes: ['boolean', (queue) => queue.resumes],
        wakes: ['boolean', (queue) => queue.wakes],
        is_retried: ['boolean', (queue) => queue.isRetried],
      })} offset 0) q
     where r.tenant = q.tenant and r.run_id = q.run_id ${tx.onShard('r', queues)}`;
  const woken = queues.filter(({ wakes }) => wakes);
  if (woken.length > 0) tx.afterCommit(() => wakeups.announce('runs-ready', woken));
  return [insert, update];
}

export const commandFields = (vault: Vault): Columns<NewCommand> => ({
  ...runKeyFields,
  kind: ['text', (command) => command.body.kind],
  name: ['text', ({ body }) => nameOf(body)],
  body: ['encrypted', ({ body }) => vault.encrypt(writeBody(body))],
  actor: ['text', (command) => JSON.stringify(command.actor)],
  context: ['encrypted', (command) => vault.encryptOptional(command.context)],
  branch: ['text', (command) => command.branch],
});

function nameOf(body: CommandBody): string | undefined {
  if (body.kind === 'event') return body.event.name;
  if (body.kind === 'cancel') return body.cause;
  return body.kind === 'signal' ? body.name : undefined;
}

/** Raises the runs' revisions, which rejects transitions that were computed before. `tx` has locked them. */
export async function touchRuns(tx: Queryable, runs: readonly RunKey[]): Promise<void> {
  await tx.query(sql`
    update batonflow.runs r set revision = r.revision + 1
      from ${runKeyRows(runs)}
     where r.tenant = k.tenant and r.run_id = k.run_id ${tx.onShard('r', runs)}`);
}

const maxCommandsPerPage = 250;

/** The commands of one run to read, and how many bytes of their bodies. */
export interface CommandRange extends RunKey {
  afterSeq: number;
  lastCommand: number;
  maxBytes: number;
  /** Lifts the limit on their number. */
  isWhole?: boolean;
}

/** A command as it is read. `toCommands` decrypts it. */
export interface CommandRow extends Omit<Command<string | null>, 'context'> {
  context: string | null;
  kind: CommandBody['kind'];
  name: string | null;
  bytes: number;
  /** Set on the first one after the page. */
  isBeyond?: boolean | null;
}

/** A page of each run's commands, in order, by `keyOf`. A repair's body is always read, and is small. */
export async function readCommands(
  db: Queryable,
  ranges: readonly CommandRange[],
): Promise<Map<string, CommandRow[]>> {
  const wanted = ranges.filter(({ afterSeq, lastCommand }) => afterSeq < lastCommand);
  if (wanted.length === 0) return new Map();
  const bytes = sql`octet_length(c.body) + coalesce(octet_length(c.context), 0)`;
  const fits = sql`c.end_byte <= k.max_bytes or c.kind in ('cancel', 'retry')`;
  const rows = await db.query<CommandRow>(sql`
    select c.tenant, c.run_id as "runId", c.seq, c.kind, c.name, c.actor::json, c.branch, c.recorded_at as "recordedAt",
           c.place > k.max_count as "isBeyond",
           ${bytes} as bytes, case when ${fits} then c.body end as body, case when ${fits} then c.context end as context
      from ${rowsOf('k', wanted, {
        ...runKeyFields,
        after_seq: ['int', (range) => range.afterSeq],
        last_seq: ['int', (range) => range.lastCommand],
        max_bytes: ['int', (range) => range.maxBytes],
        max_count: ['int', (range) => (range.isWhole ? null : maxCommandsPerPage)],
      })},
           lateral (select c.*, sum(${bytes}) over so_far as end_byte, count(*) over so_far as place
                      from batonflow.commands c
                     where c.tenant = k.tenant and c.run_id = k.run_id and c.seq > k.after_seq and c.seq <= k.last_seq
                           ${routeToShard(db, 'c', wanted)}
                    window so_far as (order by c.seq rows unbounded preceding)
                     order by c.seq
                     limit k.max_count + 1) c
     order by c.seq`);
  return groupBy(rows, keyOf);
}

const maxLatestCommands = 4;
const maxLatestBytes = 4096;

/**
 * For the `returning` clause of an update of runs `r`: the last few of each run's commands, with the bodies that are
 * small. It is null if the run has changed since the statement began, since the commands are read as of then.
 */
export const latestCommands: Sql = raw(`
  case when r.last_command > 0
        and r.revision = (select s.revision from batonflow.runs s where s.tenant = r.tenant and s.run_id = r.run_id) then
    (select coalesce(json_agg(c order by c.seq), '[]')
       from (select c.tenant, c.run_id as "runId", c.seq, c.kind, c.name, c.actor::json, c.branch, size.bytes,
                    floor(extract(epoch from c.recorded_at) * 1000) as "recordedAt",
                    case when size.bytes <= ${maxLatestBytes} then c.body end as body,
                    case when size.bytes <= ${maxLatestBytes} then c.context end as context
               from batonflow.commands c,
                    lateral (select octet_length(c.body) + coalesce(octet_length(c.context), 0) as bytes) size
              where c.tenant = r.tenant and c.run_id = r.run_id and c.seq > r.last_command - ${maxLatestCommands}) c)
  end`);

/** What `readCommands` would return for the range, if `latestCommands` has read all of that. */
export function fromLatest(
  latest: CommandRow[] | null | undefined,
  { afterSeq, lastCommand, maxBytes }: CommandRange,
): CommandRow[] | undefined {
  if (!latest || lastCommand - afterSeq > maxLatestCommands) return undefined;
  const page = latest.filter(({ seq }) => (seq as number) > afterSeq);
  const bytes = page.reduce((sum, row) => sum + row.bytes, 0);
  return bytes <= maxBytes && page.every(({ body }) => body !== null) ? page : undefined;
}

export function toCommands(vault: Vault, page: readonly CommandRow[]): Command[] {
  return page.map(
    ({ tenant, runId, seq, kind, name, actor, branch, recordedAt, bytes, body, context, isBeyond }) => {
      if (isBeyond) return { tenant, runId, actor, branch, recordedAt, body: { kind: 'more' } };
      return {
        tenant,
        runId,
        seq,
        actor,
        branch,
        recordedAt,
        body: body === null ? { kind, name, payload: '' } : JSON.parse(expand(vault.decrypt(body))),
        context: vault.decryptOptional<Encoded>(context),
        unloadedBytes: body === null ? bytes : undefined,
      };
    },
  );
}

/** Completes commands of one run that were read without their bodies. */
export async function loadBodies(db: Queryable, commands: readonly Command[]): Promise<void> {
  if (!commands[0]) return;
  const { tenant, runId } = commands[0];
  const rows = await db.query<{ seq: number; body: string; context: string | null }>(sql`
    select seq, body, context from batonflow.commands
     where tenant = ${tenant} and run_id = ${runId} and seq = any(${commands.map(({ seq }) => seq)}::int[])`);
  const bySeq = new Map(rows.map((row) => [row.seq, row]));
  for (const command of commands) {
    const row = bySeq.get(command.seq as number);
    // The run has changed, then, so what follows from this error is never committed.
    if (!row) throw new Error('Another worker has applied this command.');
    command.body = JSON.parse(expand(db.vault.decrypt(row.body)));
    command.context = db.vault.decryptOptional<Encoded>(row.context);
    command.unloadedBytes = undefined;
  }
}

/** The run's first command `c` that meets the condition. */
export async function findCommand(
  db: Queryable,
  { tenant, runId }: RunKey,
  condition: Sql,
): Promise<Command | undefined> {
  const rows = await db.query<CommandRow>(sql`
    select tenant, run_id as "runId", seq, actor::json, branch, recorded_at as "recordedAt", body, context
      from batonflow.commands c
     where tenant = ${tenant} and run_id = ${runId} and ${condition}
     order by seq
     limit 1`);
  return toCommands(db.vault, rows)[0];
}

export function findCancel(db: Queryable, run: RunKey): Promise<Command | undefined> {
  return findCommand(db, run, sql`c.kind = 'cancel'`);
}

/**
 * Whether a command `c` comes of a withdrawal or an amendment. The requester was told that it came before the decision,
 * so the function must take nothing more, not even the commands ahead of it.
 */
export const isOvertaking: Sql = sql`(c.kind = 'amend' or (c.kind = 'cancel' and c.name is not null))`;

export async function isOvertaken(db: Queryable, { tenant, runId }: RunKey): Promise<boolean> {
  const found = await db.query(sql`
    select from batonflow.commands c where tenant = ${tenant} and run_id = ${runId} and ${isOvertaking} limit 1`);
  return found.length > 0;
}

/** Removes exactly the commands that were applied, for the runs in the table `runs`. */
export function deleteCommands(db: Queryable, applied: readonly Command[], runs: Sql): Sql {
  return sql`
    delete from batonflow.commands c
     using ${rowsOf('a', applied, { ...runKeyFields, seq: ['int', (command) => command.seq] })}
     where ${sameTenant('c', 'a')} and c.run_id = a.run_id and c.seq = a.seq ${routeToShard(db, 'c', applied)}
       and ${inRuns('a', runs)}`;
}

/** An estimate, for limiting a batch. */
export function bytesOf(body: CommandBody): number {
  if (body.kind === 'signal') return body.payload.length + (body.start?.input.length ?? 0);
  return body.kind === 'result' && 'result' in body.settlement ? body.settlement.result.length : 0;
}

/** The limits on waiting signals and results count their stored bytes, so those are stored in full. */
function writeBody(body: CommandBody): string {
  const json = JSON.stringify(body);
  return body.kind === 'event' ? abbreviate(json) : json;
}
