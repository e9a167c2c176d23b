export type ErrorCode =
  | 'absence_not_found'
  | 'absence_overlaps'
  | 'action_failed'
  | 'api_key_not_found'
  | 'attachment_not_found'
  | 'attachment_refused'
  | 'child_canceled'
  | 'child_failed'
  | 'concurrency_deadlock'
  | 'data_dir_locked'
  | 'database_unavailable'
  | 'dead_letter_not_found'
  | 'directory_unavailable'
  | 'engine_closed'
  | 'forbidden'
  | 'form_in_use'
  | 'form_not_found'
  | 'history_diverged'
  | 'history_too_long'
  | 'hook_failed'
  | 'hook_missing'
  | 'idempotency_conflict'
  | 'identity_provider_unavailable'
  | 'internal_error'
  | 'interrupted'
  | 'invalid_argument'
  | 'invalid_assignment'
  | 'invalid_calendar'
  | 'invalid_carrier'
  | 'invalid_configuration'
  | 'invalid_document'
  | 'invalid_duration'
  | 'invalid_expression'
  | 'invalid_form'
  | 'invalid_form_data'
  | 'invalid_header'
  | 'invalid_holiday_file'
  | 'invalid_identity'
  | 'invalid_input'
  | 'invalid_link'
  | 'invalid_payload'
  | 'invalid_policy'
  | 'invalid_result'
  | 'invalid_schedule'
  | 'invalid_target'
  | 'invalid_task'
  | 'invalid_task_definition'
  | 'invalid_transaction'
  | 'key_in_use'
  | 'lookup_unavailable'
  | 'no_reply'
  | 'non_deterministic'
  | 'non_durable_await'
  | 'not_eligible'
  | 'overloaded'
  | 'payload_too_large'
  | 'policy_not_found'
  | 'rate_limited'
  | 'request_closed'
  | 'restart_diverged'
  | 'route_not_found'
  | 'run_amended'
  | 'run_busy'
  | 'run_canceled'
  | 'run_continued'
  | 'run_deadline_passed'
  | 'run_ended'
  | 'run_failed'
  | 'run_not_found'
  | 'run_not_restartable'
  | 'run_not_stalled'
  | 'run_stalled'
  | 'run_terminated'
  | 'schedule_not_found'
  | 'schema_too_new'
  | 'separation_of_duties'
  | 'signal_limit'
  | 'signal_not_declared'
  | 'task_already_answered'
  | 'task_already_claimed'
  | 'task_already_sent_back'
  | 'task_canceled'
  | 'task_changed'
  | 'task_closed'
  | 'task_deadline_passed'
  | 'task_definition_not_found'
  | 'task_expired'
  | 'task_not_claimed'
  | 'task_not_found'
  | 'task_not_sent_back'
  | 'no_requester'
  | 'too_slow'
  | 'unauthenticated'
  | 'undecryptable'
  | 'unstorable_value'
  | 'unverifiable_identity'
  | 'version_conflict'
  | 'wait_conflict'
  | 'wait_timeout'
  | 'workflow_bug'
  | 'workflow_not_found';

/** What is wrong with one field. `path` reads like `lines[2].amount`, and is empty for the whole value. */
export interface FieldIssue {
  path: string;
  message: string;
}

/** The error for everything that Batonflow refuses. Match on `code`: messages may be reworded. */
export class BatonflowError extends Error {
  override readonly name = 'BatonflowError';
  readonly code: ErrorCode;
  readonly issues: FieldIssue[];

  constructor(code: ErrorCode, message: string, details: { issues?: FieldIssue[]; cause?: unknown } = {}) {
    super(message, 'cause' in details ? { cause: details.cause } : undefined);
    this.code = code;
    this.issues = details.issues ?? [];
  }
}

const maxIssuesListed = 10;
const maxIssuesKept = 200;

/** An error whose message lists the invalid fields. */
export function fieldError(code: ErrorCode, summary: string, issues: FieldIssue[]): BatonflowError {
  const listed = issues
    .slice(0, maxIssuesListed)
    .map(({ path, message }) => (path ? `${path}: ${message}` : message).replace(/\.$/, ''));
  if (issues.length > maxIssuesListed) listed.push(`and ${issues.length - maxIssuesListed} more`);
  return new BatonflowError(code, `${summary}: ${listed.join('; ')}.`, {
    issues: issues.slice(0, maxIssuesKept),
  });
}

export function formatPath(segments: readonly PropertyKey[]): string {
  return segments.reduce<string>((path, segment) => {
    if (typeof segment === 'number') return `${path}[${segment}]`;
    return path ? `${path}.${String(segment)}` : String(segment);
  }, '');
}

/** Shows an unchecked argument in a message. It never converts an object, which may throw or take long. */
export function quote(given: unknown, maxLength = 100): string {
  if (typeof given === 'string') return JSON.stringify(given.slice(0, maxLength));
  if (Object(given) !== given) return String(given).slice(0, maxLength);
  return Array.isArray(given) ? '(a list)' : given instanceof Date ? '(a Date)' : '(an object)';
}

/** Lists the valid names at the end of a message. */
export function listNames(names: Iterable<string>): string {
  return [...names].join(', ') || 'none';
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is BatonflowError {
  return error instanceof BatonflowError && codes.includes(error.code);
}
