import { type Duration, parseDuration } from '../core/duration.ts';

interface HandlerErrorOptions extends ErrorOptions {
  /** Reaches the workflow as `error.cause.code`. */
  code?: string;
}

/** Thrown by a handler that refuses for good and has had no effect. It is neither retried nor compensated. */
export class PermanentError extends Error {
  override name = 'PermanentError';
  readonly code: string | undefined;

  constructor(message: string, options: HandlerErrorOptions = {}) {
    super(message, options);
    this.code = options.code;
  }
}

/** Thrown by a handler that has had no effect and knows when to try again. It uses up an attempt. */
export class RetryAfterError extends Error {
  override name = 'RetryAfterError';
  readonly code: string | undefined;
  readonly delayMs: number;

  constructor(message: string, delay: Duration, options: HandlerErrorOptions = {}) {
    super(message, options);
    this.code = options.code;
    this.delayMs = parseDuration(delay, 'The delay');
  }
}
