import { v7 as timeOrderedUuid } from 'uuid';
import { approvalRecorderName } from '../approvals/recorder.ts';
import { groupBy } from '../core/collections.ts';
import { encodeOwn } from '../database/codec.ts';
import { rowsOf, sql, type Transaction } from '../database/sql.ts';
import type { RequesterNotifier } from '../runs/executor/commit.ts';
import type { Transition } from '../runs/executor/transition.ts';
import { isUndecided } from '../runs/outcome.ts';
import type { Cancellation } from '../runs/run.ts';
import { asksForDecision } from '../tasks/workflow/recorder.ts';
import { setbackColumn } from './setback.ts';

// Tells requesters how their requests ended, in the commit of the transition that settles it. A yes waits until the
// steps that follow it have succeeded, so that no one hears "approved" of a purchase whose order then fails.

export const requesterNotifier: RequesterNotifier = {
  isToldOf: (transition) =>
    transition.run.startedBy.userId !== undefined && (!!cancellationIn(transition) || settles(transition)),
  async tell(tx, transitions) {
    for (const [tenant, own] of groupBy(transitions, ({ run }) => run.tenant)) {
      const canceled = own.filter(cancellationIn);
      const settled = own.filter((transition) => !cancellationIn(transition));
      if (canceled.length > 0) await tellOfCancellations(tx, tenant, canceled);
      if (settled.length > 0) await tellOfOutcomes(tx, tenant, settled);
    }
  },
};

/** The start of a cancellation by someone other than the requester. Its undos may take long. */
function cancellationIn({ run, cancellation }: Transition): Cancellation | undefined {
  return cancellation?.actor.userId === run.startedBy.userId ? undefined : cancellation;
}

/** Whether a run that has asked people has ended, or one that has asked for approval has come to rest. */
function settles({ run, progress, closes, effects, events, abandoned }: Transition): boolean {
  const { recorders } = run.compensation;
  if (progress.status === 'completed' || progress.status === 'failed')
    return closes.size + recorders.size > 0;
  if (progress.status !== 'running' || progress.closing || events.length === 0) return false;
  if (abandoned.length === 0 && asksForDecision(effects)) return false;
  const hasAsked =
    recorders.has(approvalRecorderName) || effects.some(({ recorder }) => recorder === approvalRecorderName);
  return hasAsked && !!progress.waitingFor?.every(({ kind }) => kind !== 'action');
}

const intoNotifications = sql`insert into batonflow.request_notifications
  (tenant, run_id, notification_id, user_id, kind, outcome, round, reason, caused_by, created_at)`;

/** Once for each run, also if it is terminated while its cancellation undoes it. */
async function tellOfCancellations(
  tx: Transaction,
  tenant: string,
  transitions: Transition[],
): Promise<void> {
  const rows = transitions.map((transition) => ({
    ...cancellationIn(transition),
    runId: transition.run.runId,
  }));
  await tx.query(sql`
    ${intoNotifications}
    select r.tenant, r.run_id, k.id, r.started_by, 'cancellation', null, r.round, k.reason, k.caused_by, batonflow.now_v2()
      from ${rowsOf('k', rows, {
        run_id: ['uuid', ({ runId }) => runId],
        id: ['uuid', () => timeOrderedUuid()],
        reason: ['encrypted', ({ reason }) => (reason ? tx.vault.encrypt(encodeOwn(reason)) : undefined)],
        caused_by: ['text', ({ actor }) => actor?.userId],
      })},
           lateral (select * from batonflow.runs r where r.tenant = ${tenant} and r.run_id = k.run_id offset 0) r
     where r.outcome is distinct from 'withdrawn'
       and not exists (select from batonflow.request_notifications n
                        where n.tenant = ${tenant} and n.run_id = r.run_id and n.kind = 'cancellation' and n.task_id is null
                       offset 0)`);
}

/** Unless the requester's last news was the same, or the cancellation of the task that led to this outcome. */
async function tellOfOutcomes(tx: Transaction, tenant: string, transitions: Transition[]): Promise<void> {
  await tx.query(sql`
    ${intoNotifications}
    select r.tenant, r.run_id, k.id, r.started_by, 'outcome', r.told, r.round, null, null, batonflow.now_v2()
      from ${rowsOf('k', transitions, {
        run_id: ['uuid', ({ run }) => run.runId],
        id: ['uuid', () => timeOrderedUuid()],
      })},
           lateral (select r.tenant, r.run_id, r.started_by, r.round,
                           case when r.status = 'failed' and coalesce(r.outcome, 'approved') in ('approved', 'completed')
                                then 'failed'
                                when r.status = 'completed' or (r.outcome = 'approved' and not ${isUndecided(tx, tenant)})
                                then coalesce(${setbackColumn(tx, tenant)}, r.outcome)
                                when r.ended_at is not null or not ${isUndecided(tx, tenant)} then r.outcome end as told
                      from batonflow.runs r where r.tenant = ${tenant} and r.run_id = k.run_id offset 0) r
     where r.told <> 'withdrawn'
       and r.told is distinct from (
             select coalesce(n.outcome, 'canceled') from batonflow.request_notifications n
              where n.tenant = ${tenant} and n.run_id = r.run_id and n.kind in ('outcome', 'cancellation')
                and coalesce(n.round, r.round) = r.round
              order by n.created_at desc, n.notification_id desc limit 1)`);
}
