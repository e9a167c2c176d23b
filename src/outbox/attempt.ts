import { toErrorRecord } from '../core/error-record.ts';
import { backoffMs } from '../core/retry-policy.ts';
import type { AttemptOutcome, Destination, Failure, LeasedEntry } from './entry.ts';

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
  async run(destination: Destination): Promise<AttemptOutcome | undefined> {
    const { withdrawn, attempts, failures, envelope } = this.entry;
    if (withdrawn) return refusal('withdrawn', 'The run ended before this step was delivered.');
    if (attempts - failures > maxInterruptions) {
      return refusal('interrupted', `Its worker stopped during ${maxInterruptions} attempts.`);
    }
    const { timeoutMs } = envelope.policy;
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
      destination
        .deliver(this.entry, this.#abort)
        .then(end, (thrown) => end({ failure: { error: toErrorRecord(thrown), uncertain: true } }));
    });
    clearTimeout(timer);
    this.#end = undefined;
    return outcome;
  }

  /** Stops the handler, if it is still running, and leaves the entry to a later attempt. */
  abandon(reason: string): void {
    this.#interrupt(undefined, new DOMException(reason, 'AbortError'));
  }

  #interrupt(outcome: AttemptOutcome | undefined, reason: Error): void {
    if (!this.#end) return;
    this.#end(outcome);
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
