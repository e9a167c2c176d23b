import { systemActor } from '../../core/identity.ts';
import { limits } from '../../core/limits.ts';
import { encodeOwn } from '../../database/codec.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import type { AttemptOutcome, LeasedEntry } from '../../outbox/entry.ts';
import type { LeaseRelease } from '../../outbox/leases.ts';
import type { OutcomeReporter } from '../../outbox/settler.ts';
import type { ActionOutcome } from '../../workflow/history.ts';
import type { Executor } from '../executor/executor.ts';
import { keyOf, type RunKey } from '../run.ts';
import { ignoreIfEnded } from '../storage/command-writer.ts';
import type { CommandBody } from '../storage/commands.ts';

/** Hands the final outcomes of outbox entries to their runs. */
export function outcomeReporter(executor: Executor): OutcomeReporter {
  const submit = async (entry: LeasedEntry, body: CommandBody, release?: LeaseRelease): Promise<void> => {
    await executor.submit({
      tenant: entry.tenant,
      runId: entry.runId as string,
      actor: entry.actor ?? systemActor(entry.target),
      context: release ? undefined : entry.envelope.context,
      branch: null,
      body,
      lease: entry,
      release,
      decide: ignoreIfEnded,
    });
  };
  /** The calls of one claim share a reading. */
  const readings = new Map<string, Promise<boolean>>();
  return {
    areRunsSuspected,
    isFull(db, { tenant, runId }) {
      const run = { tenant, runId: runId as string };
      const key = keyOf(run);
      const reading = readings.get(key) ?? isFull(db, run).finally(() => readings.delete(key));
      readings.set(key, reading);
      return reading;
    },
    report: (entry, outcome) => submit(entry, { kind: 'result', settlement: toEvent(entry, outcome) }),
    stall: (entry, release) =>
      submit(entry, { kind: 'halt', step: entry.step as number, error: encodeOwn(release.error) }, release),
  };
}

/** A commit clears a run of its interruptions, unless it stalls the run. */
async function areRunsSuspected(db: Queryable, since: number): Promise<boolean> {
  const suspects = await db.search(sql`
    select 1 from batonflow.runs
     where status <> 'stalled' and (ready_at is not null or timer_at <= batonflow.now_v2()) and interruptions > 0
        or status = 'stalled' and interruptions > 1 and updated_at >= ${new Date(since).toISOString()}::timestamptz
     limit 1`);
  return suspects.length > 0;
}

/** Results gather as commands while their run has stalled, or is slower than its handlers. */
async function isFull(db: Queryable, { tenant, runId }: RunKey): Promise<boolean> {
  const full = await db.query(sql`
    select from batonflow.runs r
     where r.tenant = ${tenant} and r.run_id = ${runId}
       and r.history_bytes + (select sum(octet_length(c.body)) from batonflow.commands c
                               where c.tenant = ${tenant} and c.run_id = ${runId} and c.kind = 'result')
           > ${limits.maxHistoryBytes}::bigint`);
  return full.length > 0;
}

function toEvent(entry: LeasedEntry, outcome: AttemptOutcome): ActionOutcome {
  const step = entry.step as number;
  const { failure } = outcome;
  const event: ActionOutcome = failure
    ? {
        type: 'action_failed',
        step,
        error: encodeOwn(failure.error),
        uncertain: failure.uncertain,
        exhausted: failure.exhausted || undefined,
      }
    : { type: 'action_completed', step, result: outcome.result };
  // The claim that reports a withdrawal, or gives the entry up, is not an attempt.
  const attempts = entry.attempts - Number(entry.withdrawn || !!failure?.interrupted);
  if (attempts > 1) event.attempts = attempts;
  return event;
}
