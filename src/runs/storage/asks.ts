import type { Actor } from '../../core/identity.ts';
import { inRuns, type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import type { SignalReplied } from '../../workflow/history.ts';
import { type RunKey, type RunStatus, runKeyFields } from '../run.ts';
import { keyRows, type SignalKey, signalKeyFields, signalKeyId } from './signal-keys.ts';

/** A signal whose sender wants a reply. */
export interface Ask extends SignalKey {
  seq: number;
  name: string;
  actor: Actor;
  /** The sender is a service that is not the host's own code. */
  limited: boolean;
}

export type Reply = RunKey & Pick<SignalReplied, 'seq' | 'result'>;

/** Where an ask and its run stand. */
export interface AskState extends SignalKey {
  seq: number;
  status: RunStatus;
  isReplied: boolean;
  /** Why a run that goes on can no longer reply. */
  lost: 'refused' | 'amended' | 'continued' | null;
  /** The position of the transition that took or refused the signal. */
  takenAt: number | null;
  /** Encoded, and perhaps encrypted: the reply, or else the run's error. */
  value: string | null;
  bytes: number;
}

/** `tx` has locked the runs, and records the signals. */
export async function insertAsks(tx: Queryable, asks: readonly Ask[]): Promise<void> {
  await tx.query(sql`
    insert into batonflow.asks (tenant, run_id, seq, branch, dedup_key, name, actor, limited, position)
    select a.tenant, a.run_id, a.seq, a.branch, a.dedup_key, a.name, a.actor, a.limited, r.position
      from batonflow.runs r, ${rowsOf<Ask>('a', asks, {
        ...signalKeyFields,
        seq: ['int', (ask) => ask.seq],
        name: ['text', (ask) => ask.name],
        actor: ['text', (ask) => JSON.stringify(ask.actor)],
        limited: ['boolean', (ask) => ask.limited],
      })}
     where r.tenant = a.tenant and r.run_id = a.run_id ${tx.onShard('r', asks)}`);
}

/** Stores the replies whose run is in the table `runs`. One to a signal that nobody asked finds no row. */
export function saveReplies(db: Queryable, replies: readonly Reply[], runs: Sql): Sql {
  return sql`
    update batonflow.asks a set reply = n.reply
      from ${rowsOf('n', replies, {
        ...runKeyFields,
        seq: ['int', (reply) => reply.seq],
        reply: ['encrypted', (reply) => db.vault.encrypt(reply.result)],
      })}
     where a.tenant = n.tenant and a.run_id = n.run_id and a.seq = n.seq and a.reply is null
           ${db.onShard('a', replies)} and ${inRuns('n', runs)}`;
}

/** Undefined if the key belongs to a plain signal. */
export async function findAsk(
  db: Queryable,
  { tenant, runId, branch, dedupKey }: SignalKey,
): Promise<Pick<Ask, 'name' | 'actor' | 'limited'> | undefined> {
  const [ask] = await db.query<Ask>(sql`
    select name, actor::json, limited from batonflow.asks
     where tenant = ${tenant} and run_id = ${runId} and branch = ${branch ?? ''} and dedup_key = ${dedupKey}`);
  return ask;
}

/**
 * By `signalKeyId`. That a reply can never come is worked out here from the history, so that no commit has to look
 * for open asks. It is one statement, so that a reply and the run's end, which commit together, are seen together.
 */
export async function readAskStates(
  db: Queryable,
  keys: readonly SignalKey[],
  maxBytes: number,
): Promise<Map<string, AskState>> {
  const value = sql`coalesce(a.reply, r.error)`;
  const rows = await db.query<AskState>(sql`
    select a.tenant, a.run_id as "runId", a.branch, a.dedup_key as "dedupKey", a.seq, r.status,
           a.reply is not null as "isReplied", taken.first_position as "takenAt",
           case when taken.fate = 'refused' then 'refused'
                when taken.first_position < r.round_start then 'amended'
                when taken.first_position < r.history_start then 'continued' end as lost,
           coalesce(octet_length(${value}), 0) as bytes,
           case when octet_length(${value}) <= ${maxBytes}::bigint then ${value} end as value
      from ${keyRows(keys)}
      join batonflow.asks a
        on a.tenant = k.tenant and a.run_id = k.run_id and a.branch = k.branch and a.dedup_key = k.dedup_key
      join batonflow.runs r on r.tenant = a.tenant and r.run_id = a.run_id
      left join lateral (
        select h.first_position, e ->> 'fate' as fate
          from batonflow.history h, json_array_elements(h.signals::json) as e
         where h.tenant = a.tenant and h.run_id = a.run_id and h.first_position >= a.position
           and h.signals is not null and (e ->> 'seq')::int = a.seq ${db.onShard('h', keys)}
           and a.reply is null
           and not exists (select from batonflow.commands c
                            where c.tenant = a.tenant and c.run_id = a.run_id and c.seq = a.seq ${db.onShard('c', keys)})
         order by h.first_position
         limit 1) taken on true
     where true ${db.onShard('a', keys)} ${db.onShard('r', keys)}`);
  return new Map(rows.map((row) => [signalKeyId(row), row]));
}
