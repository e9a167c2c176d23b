import type { Delivery } from '../core/delivery.ts';
import { toErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';
import { trustedCaller } from '../core/identity.ts';
import { encodeOwn } from '../database/codec.ts';
import { isPassing } from '../database/failures.ts';
import { sql } from '../database/sql.ts';
import type { Tx } from '../database/types.ts';
import { handleOnce } from '../outbox/receipts.ts';
import { type ChildMessages, childService } from '../runs/child-messages.ts';
import { isMoot, type RepairParts, repairRun } from '../runs/repair.ts';
import { hasEnded } from '../runs/run.ts';
import type { Starter } from '../runs/starter.ts';
import { childEventName } from '../workflow/children.ts';
import { defineService, holdingConnections, type Service } from './define-service.ts';

interface Parts extends RepairParts {
  starter: Starter;
}

/** Carries out the messages between parents and children. */
export function childOperations(parts: () => Parts): Service {
  return holdingConnections(
    defineService(childService, {
      start: { handle: (message, delivery) => start(parts(), message, delivery) },
      stop: { handle: (message, delivery) => stop(parts(), message, delivery) },
      report: {
        handle: (message, delivery) =>
          parts().database.writeTogether(undefined, (tx) => report(parts(), message, delivery, tx)),
      },
    }),
  );
}

async function start(
  parts: Parts,
  { workflow, input, ...options }: ChildMessages['start'],
  delivery: Delivery,
): Promise<void> {
  const { database, starter } = parts;
  const { tenant, actor, idempotencyKey } = delivery;
  await database.writeTogether(undefined, async (tx) => {
    // Held until the commit, so that a start in flight cannot outlive its tenant's erasure.
    const entries = await database.reader(tx).query(sql`
      select 1 from batonflow.outbox where tenant = ${tenant} and entry_id = ${idempotencyKey} for key share`);
    if (entries.length === 0) return;
    await handleOnce(database, tx, { tenant, messageId: `child:${idempotencyKey}` }, async () => {
      try {
        await starter.start(trustedCaller(tenant, actor), workflow, input, { ...options, tx });
      } catch (error) {
        if (!(error instanceof BatonflowError) || isPassing(error)) throw error;
        const ending = { status: 'failed', error: encodeOwn(toErrorRecord(error)) } as const;
        await report(parts, { ...options, ending }, delivery, tx);
      }
    });
  });
}

async function stop(
  parts: Parts,
  { runId, parentRunId, how }: ChildMessages['stop'],
  { tenant, actor }: Delivery,
): Promise<void> {
  const reason = `Its parent ${parentRunId} no longer needs it.`;
  await repairRun(parts, { tenant, runId }, { kind: how, actor, reason }).catch(unlessMoot);
}

async function report(
  { database, intake }: Parts,
  { runId, parentRunId, ending }: ChildMessages['report'],
  { tenant, actor }: Delivery,
  tx: Tx,
): Promise<void> {
  const closes = { code: 'run_ended', message: `The child ${runId} has ended.` } as const;
  const event = { name: childEventName(runId, 'Ended'), payload: encodeOwn(ending), closes };
  await intake
    .record(
      {
        tenant,
        runId: parentRunId,
        actor,
        branch: null,
        body: { kind: 'event', event },
        admit: (run) => (hasEnded(run.status) ? 'ignore' : 'record'),
      },
      tx,
    )
    .catch(unlessMoot);
  await database.reader(tx).query(sql`
    delete from batonflow.children where tenant = ${tenant} and parent_run_id = ${parentRunId} and run_id = ${runId}`);
}

function unlessMoot(error: unknown): void {
  if (!isMoot(error)) throw error;
}
