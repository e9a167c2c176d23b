import { toErrorRecord } from '../core/error-record.ts';
import { backoffMs } from '../core/retry-policy.ts';
import type { AttemptOutcome, Destination, Failure, LeasedEntry } from './entry.ts';
import type { IdentityCarriage } from './identity-carriage.ts';

// A crash is not the handler's failure and uses up no attempt, unless the handler keeps causing it.
const maxInterruptions = 25;

/** One try at an entry. An attempt that is interrupted ends at once, and its late result is discarded. */
export class Attempt {
  readonly entry: LeasedEntry;
  readonly #abort = new AbortController();
  #end: ((outcome: AttemptOutcome | undefined) => void) | undefined;

  constructor(entry: LeasedEntry) {
    this.entry = entry;
  }

  /** Gives undefined if the attempt was abandoned. */
  async run(destination: Destination, carriage: IdentityCarriage): Promise<AttemptOutcome | undefined> {
    const { timeoutMs } = this.entry.envelope.policy;
    let timer: NodeJS.Timeout | undefined;
    const outcome = await new Promise<AttemptOutcome | undefined>((end) => {
      this.#end = end;
      timer = setTimeout(() => {
        const error = {
          name: 'TimeoutError',
          code: 'timeout',
          message: `The attempt took over ${timeoutMs} ms.`,
        };
        this.#interrupt({ failure: { error, uncertain: true } }, new DOMException(error.message, error.name));
      }, timeoutMs);
      this.#deliver(destination, carriage).then(end, (thrown) =>
        end({ failure: { error: toErrorRecord(thrown), uncertain: true } }),
      );
    });
    clearTimeout(timer);
    this.#end = undefined;
    return outcome;
  }

  async #deliver(destination: Destination, carriage: IdentityCarriage): Promise<AttemptOutcome | undefined> {
    const { entry } = this;
    let unverified: unknown;
    try {
      entry.actor = await carriage.actorOf(entry);
    } catch (error) {
      unverified = error;
    }
    if (entry.withdrawn) return refusal('withdrawn', 'The step was withdrawn before it was delivered.');
    if (entry.attempts - entry.failures > maxInterruptions) {
      return refusal('interrupted', `Its worker stopped during ${maxInterruptions} attempts.`);
    }
    // Not for good: during a rotation, another worker may have the key.
    if (!entry.actor) return { failure: { error: toErrorRecord(unverified), uncertain: false } };
    return this.#end && destination.deliver(entry, entry.actor, this.#abort);
  }

  /** Stops the handler, if it is still running, and leaves the entry to a later attempt. */
  abandon(reason: string): void {
    this.#interrupt(undefined, new DOMException(reason, 'AbortError'));
  }

  #interrupt(outcome: AttemptOutcome | undefined, reason: Error): void {
    if (!this.#end) return;
    this.#end(outcome);
    this.#end = undefined;
    this.#abort.abort(reason);
  }
}

function refusal(code: string, message: string): AttemptOutcome {
  return { failure: { error: { name: 'Error', code, message }, uncertain: false, permanent: true } };
}

/** Undefined when the failure is final. */
export function retryDelayMs(
  { failures, envelope: { policy } }: LeasedEntry,
  failure: Failure,
): number | undefined {
  if (failure.permanent || failures + 1 >= policy.maxAttempts) return undefined;
  return failure.retryAfterMs ?? backoffMs(policy, failures + 1);
}
