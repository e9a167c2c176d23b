import { toErrorRecord } from '../core/error-record.ts';
import type { Fallbacks } from '../core/fallbacks.ts';
import { endSpan, startChildSpan, withActiveSpan } from '../core/tracing.ts';
import { encodeOwn } from '../database/codec.ts';
import { type AttemptOutcome, type Destination, factsOf, type LeasedEntry } from './entry.ts';
import type { IdentityPropagator } from './identity.ts';

export const withdrawal: AttemptOutcome = {
  failure: {
    error: { name: 'Error', code: 'withdrawn', message: 'The step was withdrawn before it was delivered.' },
    uncertain: false,
    permanent: true,
  },
};

/** How long an aborted handler gets to return, so that its retry or its undo does not run beside it. */
function graceMs(timeoutMs: number): number {
  return Math.min(Math.max(timeoutMs, 1000), 10_000);
}

/** One attempt to deliver an entry. The late result of one that has timed out or been abandoned is discarded. */
export class Attempt {
  readonly tenant: string;
  readonly entry: LeasedEntry;
  readonly destination: Destination;
  readonly #fallbacks: Fallbacks;
  readonly #abort = new AbortController();
  #end: (() => void) | undefined;
  #handlerBegan = false;

  constructor(entry: LeasedEntry, destination: Destination, fallbacks: Fallbacks) {
    this.#fallbacks = fallbacks;
    this.destination = destination;
    this.entry = entry;
    this.tenant = entry.tenant;
  }

  /** Returns undefined if the attempt was abandoned. */
  run(identityPropagator: IdentityPropagator, stepAside: () => void): Promise<AttemptOutcome | undefined> {
    const { timeoutMs } = this.entry.envelope.policy;
    let timer: NodeJS.Timeout | undefined;
    let timedOut: AttemptOutcome | undefined;
    return new Promise((resolve) => {
      const end = (own?: AttemptOutcome): void => {
        clearTimeout(timer);
        this.#end = undefined;
        // An aborted handler may have been cut off halfway, whatever it says of its effect.
        resolve(timedOut ?? (own?.failure && this.#abort.signal.aborted ? undefined : own));
      };
      this.#end = end;
      timer = setTimeout(() => {
        const message = `The attempt took over ${timeoutMs} ms.`;
        timedOut = {
          failure: { error: { name: 'TimeoutError', code: 'timeout', message }, uncertain: true },
        };
        timer = setTimeout(() => {
          const warning = 'A handler has ignored its timeout, and is left running';
          this.#fallbacks.warn('handler_left_running', factsOf(this.entry), warning);
          end();
        }, graceMs(timeoutMs));
        this.#abort.abort(new DOMException(message, 'TimeoutError'));
      }, timeoutMs);
      this.#deliver(identityPropagator, stepAside).then(end, (thrown) =>
        end({ failure: { error: toErrorRecord(thrown), uncertain: true } }),
      );
    });
  }

  async #deliver(
    identityPropagator: IdentityPropagator,
    stepAside: () => void,
  ): Promise<AttemptOutcome | undefined> {
    const { entry, destination } = this;
    if (entry.undecryptable && !entry.withdrawn)
      return {
        failure: { error: toErrorRecord(entry.undecryptable), uncertain: false, undecryptable: true },
      };
    if (entry.kind === 'event') {
      // An event is withdrawn only by discarding it as a dead letter.
      if (entry.withdrawn) return { result: encodeOwn(undefined) };
      return destination.deliver(entry, { kind: 'none' }, this.#abort, stepAside);
    }
    let unverified: unknown;
    try {
      entry.actor = await identityPropagator.actorOf(entry);
    } catch (error) {
      unverified = error;
    }
    if (entry.withdrawn) return withdrawal;
    // Not permanent: during a rotation, another worker may have the key.
    if (!entry.actor) return { failure: { error: toErrorRecord(unverified), uncertain: false } };
    this.#handlerBegan = true;
    return this.#end && destination.deliver(entry, entry.actor, this.#abort, stepAside);
  }

  /** Asks the handler to stop. The attempt lasts until it returns, so that no undo overtakes it, and a result counts. */
  withdraw(): void {
    if (!this.#handlerBegan) this.entry.withdrawn = true;
    else if (this.#end)
      this.#abort.abort(new DOMException('The run no longer needs this step.', 'AbortError'));
  }

  /** Stops the handler, if it is still running, and leaves the entry to a later attempt. False if it had ended. */
  abandon(reason: string): boolean {
    if (!this.#end) return false;
    this.#end();
    this.#abort.abort(new DOMException(reason, 'AbortError'));
    return true;
  }
}

export interface AttemptObserver {
  /** `outcome` is undefined for an attempt that was abandoned. */
  attempted(entry: LeasedEntry, outcome: AttemptOutcome | undefined, ms: number): void;
}

/** Times an attempt and, if its run is traced, makes it the parent span of the handler's own. */
export function observeAttempt(
  observer: AttemptObserver,
  entry: LeasedEntry,
  attempt: () => Promise<AttemptOutcome | undefined>,
): Promise<AttemptOutcome | undefined> {
  const { tenant, runId, target, attempts, envelope } = entry;
  const began = performance.now();
  const span =
    envelope.trace !== undefined &&
    startChildSpan(envelope.trace, `deliver ${target}`, {
      'batonflow.tenant': tenant,
      'batonflow.run_id': runId ?? undefined,
      'batonflow.attempt': attempts,
    });
  return (span ? withActiveSpan(span, attempt) : attempt()).then((outcome) => {
    const error = outcome?.failure?.error;
    if (span) endSpan(span, outcome ? error && String(error.code ?? error.name) : 'abandoned');
    observer.attempted(entry, outcome, performance.now() - began);
    return outcome;
  });
}
