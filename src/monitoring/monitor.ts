import { Counter, Histogram, Registry } from 'prom-client';
import type { FieldIssue } from '../core/errors.ts';
import { fallbackKinds } from '../core/fallback-kinds.ts';
import type { Fallback } from '../core/fallbacks.ts';
import type { Caller } from '../core/identity.ts';
import type { Logger } from '../core/logger.ts';
import { endSpan, startChildSpan } from '../core/tracing.ts';
import type { AttemptOutcome, Entry } from '../outbox/entry.ts';
import type { Transition } from '../runs/executor/transition.ts';
import { isInternal } from '../runs/internal-runs.ts';
import { hasEnded } from '../runs/run.ts';
import { type DropReason, dropReasons } from '../schedules/schedule.ts';
import type { TaskChange } from '../tasks/rules/change.ts';
import type { TaskState } from '../tasks/rules/state.ts';
import { type Unreachable, unreachableReasons } from '../tasks/storage/reviews.ts';

const [minute, hour, day] = [60, 3600, 86_400];
const slowMs = 1000;
// One pause of the database makes every call in progress slow, so the log is rate-limited.
const logGapMs = 10_000;
const maxSpanEvents = 100;
/** These wait for as long as a run or a person takes, and so use up none of a tenant's calls at once. */
export const awaitingResults: ReadonlySet<string> = new Set(['runs.result', 'runs.ask', 'tasks.result']);
/** These wait for something else by design. */
const waitingOperations = new Set([...awaitingResults, 'attachments.upload', 'receipts.once']);
/** Stands for every name that tenants choose, so that labels are bounded by the configuration. */
const other = '(other)';

const counters = {
  runs_started: ['Runs that have begun to execute.', 'workflow'],
  runs_ended: ['Runs that have ended.', 'workflow', 'status'],
  task_actions: ['Changes to tasks.', 'task_type', 'action'],
  task_sla: [
    'Tasks with a due date that were completed or expired, by whether they met it.',
    'task_type',
    'result',
  ],
  task_invalid_answers: ["Answers that failed their form's validation.", 'task_type'],
  schedule_times_dropped: ['Scheduled times that started no run.', 'reason'],
  task_unreachable: ['Tasks that name an unknown person, or too few people who may answer.', 'reason'],
  slow_operations: ['Engine calls that took over a second.', 'operation'],
  fallbacks: ['Times that the engine took a slower or lesser way.', 'kind'],
  overloaded_calls: ['Calls refused because too many were in progress.'],
} satisfies Record<string, [help: string, ...labels: string[]]>;

/** Counts and logs what this process does, so sum its counters over your processes. It is called only after a commit, and never reads a payload. */
export class Monitor {
  readonly registry = new Registry();
  readonly #counters = new Map<string, Counter>();
  readonly #attempts = new Histogram({
    name: 'batonflow_attempt_duration_seconds',
    help: 'The duration of attempts to deliver an outbox entry.',
    labelNames: ['target', 'result'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10, minute],
    registers: [this.registry],
  });
  readonly #taskCompletion = new Histogram({
    name: 'batonflow_task_completion_seconds',
    help: "The time from a task's creation to its deciding answer.",
    labelNames: ['task_type'],
    buckets: [minute, 10 * minute, hour, 4 * hour, 8 * hour, day, 2 * day, 4 * day, 7 * day, 30 * day],
    registers: [this.registry],
  });
  readonly #taskTypes: ReadonlySet<string>;
  readonly #logger: Logger;
  readonly #loggedAt = new Map<string, number>();

  constructor(taskTypes: readonly string[], logger: Logger) {
    this.#taskTypes = new Set(taskTypes);
    this.#logger = logger;
    for (const [name, [help, ...labelNames]] of Object.entries(counters)) {
      const options = { name: `batonflow_${name}_total`, help, labelNames, registers: [this.registry] };
      this.#counters.set(name, new Counter(options));
    }
    // Prometheus sees no increase in a series that begins at 1, so each process would hide its first miss.
    for (const taskType of [...taskTypes, other])
      for (const result of ['met', 'missed']) this.#count('task_sla', { task_type: taskType, result }, 0);
    for (const kind of Object.keys(fallbackKinds)) this.#count('fallbacks', { kind }, 0);
    for (const reason of dropReasons) this.#count('schedule_times_dropped', { reason }, 0);
    for (const reason of unreachableReasons) this.#count('task_unreachable', { reason }, 0);
  }

  /** Call it before the transition is applied to the cached run. */
  moved({ run, progress: { status }, events, begunAt }: Transition): void {
    if (isInternal(run.workflowId)) return;
    const workflow = run.source === 'tenant' ? other : run.workflowId;
    if (run.position === 0 && events.length > 0) this.#count('runs_started', { workflow });
    if (hasEnded(status)) this.#count('runs_ended', { workflow, status });
    if (!run.trace) return;
    const attributes = {
      'batonflow.tenant': run.tenant,
      'batonflow.run_id': run.runId,
      'batonflow.status': status,
    };
    const span = startChildSpan(run.trace, `run ${run.workflowId}`, attributes, begunAt);
    for (const event of events.slice(0, maxSpanEvents))
      span.addEvent(event.type, {
        name: 'action' in event ? event.action : 'name' in event ? event.name : undefined,
      });
    endSpan(span, status === 'failed' || status === 'stalled' ? status : undefined);
  }

  attempted({ target }: Entry, outcome: AttemptOutcome | undefined, ms: number): void {
    const result = outcome ? (outcome.failure ? 'failed' : 'succeeded') : 'abandoned';
    this.#attempts.observe({ target, result }, ms / 1000);
  }

  tasksChanged(changes: readonly TaskChange[]): void {
    for (const { task, entries } of changes) {
      const labels = this.#labelsOf(task);
      for (const { action, actor } of entries) {
        this.#count('task_actions', { task_type: labels.task_type, action });
        this.#logger.debug(
          { action, userId: actor.userId, onBehalfOf: actor.onBehalfOf, ...logFieldsOf(task) },
          'A task was acted on',
        );
        if (action === 'attention_needed')
          this.#logger.warn(
            { ...logFieldsOf(task), roles: task.assignment.roles, cause: task.attention?.cause },
            'Too few people are left to decide a task. Reassign it',
          );
        if (action === 'completed')
          this.#taskCompletion.observe(labels, (task.updatedAt - task.createdAt) / 1000);
        if ((action !== 'completed' && action !== 'expired') || task.dueDate === null) continue;
        const isMet = action === 'completed' && task.updatedAt < task.dueDate;
        this.#count('task_sla', { task_type: labels.task_type, result: isMet ? 'met' : 'missed' });
      }
    }
  }

  foundUnreachable(task: TaskState, { reason, problem }: Unreachable): void {
    this.#count('task_unreachable', { reason });
    this.#logger.warn({ ...logFieldsOf(task), reason, problem }, 'A task may reach no one who can finish it');
  }

  answerRefused(task: TaskState, { actor }: Caller, issues: readonly FieldIssue[]): void {
    this.#count('task_invalid_answers', this.#labelsOf(task));
    const fields = issues.slice(0, 20).map(({ path }) => path.slice(0, 100));
    this.#logger.info(
      { ...logFieldsOf(task), userId: actor.userId, fields },
      'An answer did not fit its form',
    );
  }

  scheduleTimesDropped(reason: DropReason, count: number): void {
    this.#count('schedule_times_dropped', { reason }, count);
  }

  fellBack({ kind, warning }: Fallback): void {
    this.#count('fallbacks', { kind });
    if (warning) this.#warnSparingly(kind, { ...warning.facts, fallback: kind }, warning.message);
  }

  overloaded(): void {
    this.#count('overloaded_calls');
  }

  async timed<Result>(operation: string, { tenant }: Caller, call: () => Promise<Result>): Promise<Result> {
    const began = performance.now();
    try {
      return await call();
    } finally {
      const ms = Math.round(performance.now() - began);
      if (ms >= slowMs && !waitingOperations.has(operation)) this.#wasSlow(operation, tenant, ms);
    }
  }

  #count(name: keyof typeof counters, labels: Record<string, string> = {}, amount = 1): void {
    this.#counters.get(name)?.inc(labels, amount);
  }

  #wasSlow(operation: string, tenant: string, ms: number): void {
    this.#count('slow_operations', { operation });
    this.#warnSparingly(operation, { tenant, operation, ms }, 'An operation was slow');
  }

  #warnSparingly(topic: string, facts: object, message: string): void {
    const now = performance.now();
    const loggedAt = this.#loggedAt.get(topic);
    if (loggedAt !== undefined && now - loggedAt < logGapMs) return;
    this.#loggedAt.set(topic, now);
    this.#logger.warn(facts, message);
  }

  #labelsOf({ taskType }: TaskState): { task_type: string } {
    return { task_type: this.#taskTypes.has(taskType) ? taskType : other };
  }
}

function logFieldsOf({ tenant, taskId, runId, taskType, status }: TaskState): object {
  return { tenant, taskId, runId, taskType, status };
}
