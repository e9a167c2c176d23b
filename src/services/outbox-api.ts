import { v7 as timeOrderedUuid } from 'uuid';
import { z } from 'zod';
import { durableContextSchema, readHeaders } from '../core/delivery.ts';
import { toErrorRecord } from '../core/error-record.ts';
import { BatonflowError, quote } from '../core/errors.ts';
import { type Actor, type Caller, type DurableContext, personBehind } from '../core/identity.ts';
import type { Logger } from '../core/logger.ts';
import type { Page, PageOptions } from '../core/paging.ts';
import { retryPolicy } from '../core/retry-policy.ts';
import { check, idSchema } from '../core/validation.ts';
import { announceRun } from '../database/change-hints.ts';
import { type Encoded, encode, encodeContext, encodeOwn } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import { orUndecryptable } from '../database/encryption/vault.ts';
import type { Transaction } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { checkWrite, type WriteOptions, writeFields, writeSchema } from '../database/write-options.ts';
import {
  type DeadLetter,
  type DiscardedFilter,
  type DiscardedLetter,
  discardDeadLetter,
  listDiscarded,
  readDeadLetter,
  retryDeadLetter,
} from '../outbox/dead-letters.ts';
import { type EntryKey, entryIdOf } from '../outbox/entry.ts';
import { type EnqueueDependencies, enqueueEntries, type NewEntry } from '../outbox/write-entries.ts';
import { lockRuns } from '../runs/storage/commands.ts';
import { appendOutsideEvent } from '../runs/storage/history.ts';
import {
  countDeadLetters,
  type DeadLetterConditions,
  type DeadLetterCount,
  type DeadLetterFilter,
  type LetterScope,
  listDeadLetters,
} from '../runs/views/dead-letters.ts';
import type { FindRequesters } from '../runs/views/search.ts';
import type { Operation } from '../workflow/actions.ts';
import { checkPayload } from './destination.ts';
import {
  type LetterRepair,
  type LetterRepairPage,
  type LetterResult,
  type LetterSelection,
  letterRepairs,
  repairEach,
  repairMatching,
} from './letter-repairs.ts';
import { defaultAttempts, type Operations } from './operations.ts';
import { encodeSignalRequest, type SignalRequest, signalTarget } from './signal-ingress.ts';

export interface EnqueueOptions extends WriteOptions {
  headers?: Record<string, string> | null;
  /** Unless set, that of the delivery which the session acts for. */
  context?: DurableContext;
}

type PayloadFor<Target> = Target extends typeof signalTarget
  ? SignalRequest
  : Target extends Operation<infer Payload>
    ? Payload
    : unknown;

/** One tenant's part of the outbox. */
export interface Outbox {
  /** The message is delivered after its transaction commits: at least once, and in no set order. */
  enqueue<const Target extends Operation | string>(
    target: Target,
    payload: PayloadFor<Target>,
    options?: EnqueueOptions,
  ): Promise<{ entryId: string }>;
  deadLetters(filter?: DeadLetterFilter): Promise<Page<DeadLetter>>;
  /** It looks at up to 5,000 letters. */
  countDeadLetters(filter?: DeadLetterConditions): Promise<DeadLetterCount>;
  /** Resets a dead letter's attempts, and delivers it again under the same idempotency key. */
  retry(entryId: string, options?: WriteOptions): Promise<void>;
  /** Drops a dead letter, records who did, and releases the dispatches behind it. */
  discard(entryId: string, options?: WriteOptions): Promise<void>;
  /** These two take up to 200 dead letters, and return a result for each. */
  retryMany(entryIds: readonly string[]): Promise<LetterResult[]>;
  discardMany(entryIds: readonly string[]): Promise<LetterResult[]>;
  /** Retries or discards up to 200 of the letters that match. Call it with each `nextCursor` until that is null. */
  repair(kind: LetterRepair, filter: LetterSelection, page?: PageOptions): Promise<LetterRepairPage>;
  /** Who discarded which dead letter, the newest first. */
  discarded(filter?: DiscardedFilter): Promise<Page<DiscardedLetter>>;
}

interface OutboxDependencies extends EnqueueDependencies {
  database: Database;
  operations: Operations;
  findRequesters: FindRequesters;
  logger: Logger;
}

const enqueueSchema = z.strictObject({
  ...writeFields,
  headers: z.unknown().optional(),
  context: durableContextSchema.optional(),
});

export function createOutbox(deps: OutboxDependencies, caller: Caller): Outbox {
  const { database, wakeups, operations, findRequesters, logger } = deps;
  const { tenant, actor } = caller;
  const repair =
    (name: string, change: typeof discardAndRecord): Outbox['retry'] =>
    async (given, options) => {
      const { tx } = checkWrite(database, `outbox.${name}`, writeSchema, options);
      const entryId = check(idSchema, given, 'invalid_argument', "The entry's id");
      await database.write(tx, async (transaction: Transaction) => {
        await change(transaction, wakeups, { tenant, entryId }, actor);
        transaction.afterCommit(() => announceRun(wakeups, tenant));
      });
    };
  const repairs = { retry: repair('retry', retryDeadLetter), discard: repair('discard', discardAndRecord) };
  const scope = (): LetterScope => ({ db: database.reader(), tenant, findRequesters });
  const repairMany =
    (kind: LetterRepair): Outbox['retryMany'] =>
    async (entryIds) => {
      database.refuseReentry(`outbox.${kind}Many`);
      return repairEach(logger, entryIds, repairs[kind]);
    };

  return {
    async enqueue(target, payload, options) {
      const { tx, headers, ...given } = checkWrite(database, 'outbox.enqueue', enqueueSchema, options);
      const context = given.context ?? caller.context;
      const operation = findDeliverable(operations, typeof target === 'string' ? target : target?.id);
      const entry = await toEntry(operation, tenant, payload);
      entry.envelope.headers = readHeaders(headers) ?? {};
      entry.envelope.context = context && encodeContext(context);
      entry.writtenFor = personBehind(actor);
      await database.write(tx, (transaction) => enqueueEntries(transaction, deps, [entry]));
      return { entryId: entry.entryId };
    },
    deadLetters: (filter = {}) => listDeadLetters(scope(), filter),
    countDeadLetters: (filter = {}) => countDeadLetters(scope(), filter),
    ...repairs,
    retryMany: repairMany('retry'),
    discardMany: repairMany('discard'),
    async repair(kind, filter, page = {}) {
      database.refuseReentry('outbox.repair');
      check(z.enum(letterRepairs), kind, 'invalid_argument', 'The repair');
      return repairMatching({ ...scope(), logger }, filter, page, repairs[kind]);
    },
    discarded: (filter = {}) => listDiscarded(database.reader(), tenant, filter),
  };
}

function findDeliverable(operations: Operations, target: string): Operation {
  const operation = operations.find(target);
  if (operation && operations.isDeliverable(operation)) return operation;
  const problem = operation
    ? 'has neither a handler nor a destination'
    : "is in none of the engine's services";
  throw new BatonflowError('invalid_target', `The target ${quote(target, 300)} ${problem}.`);
}

async function toEntry(operation: Operation, tenant: string, payload: unknown): Promise<NewEntry> {
  const subject = `The payload of ${operation.id}`;
  const isSignal = operation.id === signalTarget;
  const checked = await checkPayload(operation, payload);
  const encoded = isSignal ? encodeSignalRequest(checked as SignalRequest) : encode(payload, subject);
  return {
    tenant,
    entryId: timeOrderedUuid(),
    runId: isSignal ? ((checked as SignalRequest).runId ?? null) : null,
    step: null,
    lane: null,
    kind: 'dispatch',
    target: operation.id,
    payload: encoded,
    envelope: { headers: {}, policy: retryPolicy(defaultAttempts.dispatch, operation.attempts) },
  };
}

/** Discards a dead letter, and records who did it in the history of the run that it came from or was meant for. */
async function discardAndRecord(
  tx: Transaction,
  wakeups: Wakeups,
  key: EntryKey,
  actor: Actor,
): Promise<void> {
  const { tenant, entryId } = key;
  const entry = await readDeadLetter(tx, key);
  // The run comes before the entry in the lock order.
  const [run] = entry.runId ? await lockRuns(tx, [{ tenant, runId: entry.runId }], 'wait') : [];
  await discardDeadLetter(tx, wakeups, { ...key, ...entry }, actor);
  if (!run) return;
  // A letter that cannot be decrypted must still be possible to discard.
  const error = orUndecryptable(() => tx.vault.decrypt<Encoded>(entry.error));
  await appendOutsideEvent(tx, run, {
    type: 'dead_letter_discarded',
    step: entry.step !== null && entryId === entryIdOf(run.runId, entry.step) ? entry.step : undefined,
    target: entry.target,
    error: error instanceof BatonflowError ? encodeOwn(toErrorRecord(error)) : error,
    actor,
  });
}
