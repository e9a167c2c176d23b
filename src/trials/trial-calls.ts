import { type ErrorRecord, toErrorRecord } from '../core/error-record.ts';
import { BatonflowError, hasCode } from '../core/errors.ts';
import { systemActor } from '../core/identity.ts';
import { jsonSchemaOf } from '../core/json-schema.ts';
import { validate } from '../core/user-code.ts';
import { decode, type Encoded, encode, encodeOwn, toJson } from '../database/codec.ts';
import { withdrawal } from '../outbox/attempt.ts';
import { type AttemptFailure, isUndo } from '../outbox/entry.ts';
import type { NewEntry } from '../outbox/write-entries.ts';
import { checkPayload } from '../services/destination.ts';
import { PermanentError } from '../services/handler-errors.ts';
import type { Operation } from '../workflow/actions.ts';
import type { TrialCall, TrialMove } from './trial.ts';
import type { World } from './world.ts';

interface Sent {
  entry: NewEntry;
  /** The step's number in the history, and its id in the document. */
  number: number;
  step: string;
  operation: Operation;
}

/** Stands in for the outbox. It runs an operation's schemas, and never its handler. */
export class TrialCalls {
  readonly #world: World;
  readonly #open = new Map<number, Sent>();

  constructor(world: World) {
    this.#world = world;
  }

  get open(): TrialCall[] {
    return Array.from(this.#open.values(), ({ number, step, entry, operation }) => ({
      number,
      step,
      target: operation.id,
      title: operation.title ?? null,
      payload: toJson(decode(entry.payload), 'The payload') ?? null,
      resultSchema: jsonSchemaOf(operation.result, 'input'),
    }));
  }

  /** A call stays open until a move settles it. A dispatch or an undo succeeds at once. */
  async send(entry: NewEntry): Promise<void> {
    const operation = this.#world.deps.operations.find(entry.target) as Operation;
    const step = entry.envelope.headers['x-workflow-step-id'] as string;
    const sent = { entry, number: entry.step as number, step, operation };
    try {
      await checkPayload(operation, decode(entry.payload));
    } catch (error) {
      if (hasCode(error, 'too_slow')) throw error;
      const refusal = toErrorRecord(error);
      this.#note(sent, 'undeliverable', refusal.message);
      // A refused dispatch becomes a dead letter, of which its run hears nothing.
      if (entry.kind === 'call') this.#fail(sent, { error: refusal, uncertain: false });
      return;
    }
    const kind = entry.kind !== 'call' ? 'dispatched' : isUndo(entry.entryId) ? 'undone' : 'called';
    this.#note(sent, kind);
    if (kind === 'called') this.#open.set(sent.number, sent);
    else if (entry.kind !== 'dispatch') this.#succeed(sent, encodeOwn(undefined));
  }

  async settle(move: Extract<TrialMove, { call: number }>): Promise<void> {
    const sent = this.#open.get(move.call);
    if (!sent) throw new BatonflowError('invalid_argument', `The trial has no open call ${move.call}.`);
    if (move.type === 'result') {
      const subject = `The result of ${sent.operation.id}`;
      const result = await validate(sent.operation.result, move.result, 'invalid_payload', subject);
      this.#note(sent, 'returned');
      return this.#succeed(sent, encode(result, subject));
    }
    const { message, code, isOutage = false } = move;
    const thrown = isOutage
      ? Object.assign(new Error(message), { code })
      : new PermanentError(message, { code });
    const error: ErrorRecord = { name: thrown.name, message, code };
    this.#note(sent, 'call_failed', message);
    if (isOutage && sent.entry.envelope.policy.stallsRun)
      this.#report(sent, { kind: 'halt', step: sent.number, error: encodeOwn(error) });
    else this.#fail(sent, { error, uncertain: isOutage, exhausted: isOutage });
  }

  /** An open call counts as not delivered yet, and so has had no effect. */
  withdraw(isWithdrawn: (step: number) => boolean): void {
    for (const sent of this.#open.values())
      if (isWithdrawn(sent.number)) this.#fail(sent, withdrawal.failure as AttemptFailure);
  }

  #succeed(sent: Sent, result: Encoded): void {
    this.#report(sent, {
      kind: 'result',
      settlement: { type: 'action_completed', step: sent.number, result },
    });
  }

  #fail(sent: Sent, { error, uncertain, exhausted }: AttemptFailure): void {
    const failure = { step: sent.number, error: encodeOwn(error), uncertain, exhausted };
    this.#report(sent, { kind: 'result', settlement: { type: 'action_failed', ...failure } });
  }

  #report({ number, operation }: Sent, body: Parameters<World['send']>[0]): void {
    this.#open.delete(number);
    this.#world.send(body, systemActor(operation.id));
  }

  #note({ step, operation }: Sent, kind: Parameters<World['note']>[0]['kind'], text?: string): void {
    this.#world.note({ kind, step, subject: operation.title ?? operation.id, text });
  }
}
