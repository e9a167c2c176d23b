import { STATUS_CODES } from 'node:http';
import { BatonflowError, type ErrorCode } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';

/** The status of each refusal, apart from the codes that end in `_not_found`, which are all 404. */
const statuses: Partial<Record<ErrorCode, number>> = {
  invalid_argument: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_eligible: 403,
  separation_of_duties: 403,
  absence_overlaps: 409,
  form_in_use: 409,
  idempotency_conflict: 409,
  key_in_use: 409,
  request_closed: 409,
  no_reply: 409,
  run_amended: 409,
  run_busy: 409,
  run_canceled: 409,
  run_continued: 409,
  run_ended: 409,
  run_failed: 409,
  run_not_restartable: 409,
  run_not_stalled: 409,
  run_stalled: 409,
  run_terminated: 409,
  task_already_answered: 409,
  task_already_claimed: 409,
  task_changed: 409,
  task_closed: 409,
  task_deadline_passed: 409,
  task_not_claimed: 409,
  task_not_sent_back: 409,
  task_already_sent_back: 409,
  no_requester: 409,
  version_conflict: 409,
  payload_too_large: 413,
  attachment_refused: 422,
  invalid_assignment: 422,
  invalid_calendar: 422,
  invalid_holiday_file: 422,
  invalid_document: 422,
  invalid_form: 422,
  invalid_form_data: 422,
  invalid_input: 422,
  invalid_duration: 422,
  invalid_payload: 422,
  invalid_policy: 422,
  invalid_schedule: 422,
  invalid_task: 422,
  invalid_task_definition: 422,
  signal_not_declared: 422,
  unstorable_value: 422,
  rate_limited: 429,
  signal_limit: 429,
  overloaded: 503,
};

export class RateLimited extends BatonflowError {
  readonly retryAfterSeconds: number;

  constructor(message: string, waitMs: number) {
    super('rate_limited', message);
    this.retryAfterSeconds = Math.ceil(waitMs / 1000);
  }
}

/** Something that the request depends on is down, so a retry may succeed. */
export const outageCodes: readonly ErrorCode[] = [
  'database_unavailable',
  'directory_unavailable',
  'engine_closed',
  'hook_failed',
  'hook_missing',
  'identity_provider_unavailable',
  'lookup_unavailable',
  'too_slow',
];

/** Returns an RFC 9457 problem. An error that is not the caller's fault is logged, and its details are not sent. */
export function toProblem(error: unknown, logger: Logger, facts?: object): Response {
  const code = error instanceof BatonflowError ? error.code : 'internal_error';
  const status = code.endsWith('_not_found') ? 404 : statuses[code as ErrorCode];
  if (status && error instanceof BatonflowError) {
    const seconds = error instanceof RateLimited ? error.retryAfterSeconds : code === 'overloaded' && 1;
    const wait = seconds === false ? undefined : { 'retry-after': String(seconds) };
    return problem(status, { code, detail: error.message, issues: error.issues }, wait);
  }
  logger.error({ ...facts, err: error }, 'A request failed');
  return outageCodes.includes(code)
    ? problem(503, { code, detail: 'The service is not available. Try again in a moment.', issues: [] })
    : problem(500, { code, detail: "The request failed. The server's log says why.", issues: [] });
}

export function problem(status: number, fields: object, headers: Record<string, string> = {}): Response {
  return new Response(JSON.stringify({ title: STATUS_CODES[status], status, ...fields }), {
    status,
    headers: { ...headers, 'content-type': 'application/problem+json' },
  });
}
