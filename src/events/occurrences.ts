import type { ApprovalMoment } from '../approvals/events.ts';
import type { ErrorRecord } from '../core/error-record.ts';
import type { Actor } from '../core/identity.ts';
import { decode, type Encoded } from '../database/codec.ts';
import type { Transition } from '../runs/executor/transition.ts';
import { isInternal } from '../runs/internal-runs.ts';
import type { RunOutcome } from '../runs/outcome.ts';
import type { WrittenChange } from '../tasks/storage/write.ts';
import type { CancelCause, EarlyEnding, RunEvent } from '../workflow/history.ts';
import { type Occurrence, type RunOccurrence, type TaskOccurrence, taskEventTypes } from './event.ts';

type Name = RunOccurrence['type'] extends `batonflow.run.${infer Each}` ? Each : never;
type Detail = Partial<RunOccurrence['data']> & Pick<RunOccurrence, 'payload'>;

/** The run's own events in a transition. `before` precedes the events of its tasks, and `after` follows them. */
export function runOccurrences(
  { run, progress, events }: Transition,
  { stallPublished: wasStalled, outcome }: { stallPublished: boolean; outcome: RunOutcome | null },
): { before: RunOccurrence[]; after: RunOccurrence[] } {
  if (isInternal(run.workflowId)) return { before: [], after: [] };
  const { tenant, runId, startedBy, start } = run;
  const occurrence = (name: Name, { payload, ...data }: Detail = {}): RunOccurrence => ({
    tenant,
    runId,
    type: `batonflow.run.${name}`,
    subject: runId,
    at: progress.at,
    data: { status: 'running', ...data },
    payload,
  });
  const before: RunOccurrence[] = [];
  const after: RunOccurrence[] = [];
  // A run that stalls at once has no history yet, and has started all the same.
  if (run.position === 0 && !wasStalled) {
    const payload = (): { input: unknown } => ({ input: start && decode(start.input) });
    before.push(occurrence('started', { actor: startedBy, payload }));
  }
  // Neither a retry that stalls again nor a termination resumes the run.
  const isStuck = progress.status === 'stalled' && events.length === 0;
  if (wasStalled && !isStuck && progress.status !== 'terminated') {
    const wasCompensating =
      progress.closing &&
      progress.status !== 'running' &&
      !events.some(({ type }) => type === 'compensation_started');
    before.push(occurrence('resumed', { status: wasCompensating ? 'compensating' : 'running' }));
  }
  for (const event of events) {
    if (event.type === 'state_changed') before.push(occurrence('state_changed', { state: event.state }));
    const closing = closingOf(event);
    if (!closing) continue;
    const [name, detail] = closing;
    after.push(occurrence(name, name === 'completed' && outcome ? { ...detail, outcome } : detail));
  }
  if (progress.status === 'stalled')
    after.push(occurrence('stalled', { status: 'stalled', ...failure(progress.error as Encoded) }));
  return { before, after };
}

function closingOf(event: RunEvent): [Name, Detail] | undefined {
  switch (event.type) {
    case 'run_continued':
      return ['continued', { payload: () => ({ input: decode(event.input) }) }];
    case 'run_amended': {
      const { actor, round, input, reason } = event;
      return ['amended', { actor, round, payload: () => ({ input: decode(input), reason }) }];
    }
    case 'compensation_started':
      return ['compensating', { status: 'compensating', ...causeOf(event.ending) }];
    case 'run_completed':
      return ['completed', { status: 'completed', payload: () => ({ result: decode(event.result) }) }];
    case 'run_failed':
      return ['failed', { status: 'failed', ...failure(event.error) }];
    case 'run_canceled':
      return ['canceled', { status: 'canceled', ...request(event) }];
    case 'run_terminated':
      return ['terminated', { status: 'terminated', ...request(event) }];
    default:
      return undefined;
  }
}

function causeOf(ending: EarlyEnding): Detail {
  return ending.status === 'failed' ? failure(ending.error) : request(ending);
}

function request({ actor, reason, cause }: { actor: Actor; reason?: string; cause?: CancelCause }): Detail {
  return { actor, cause, payload: () => ({ reason }) };
}

/** A message may quote a payload, so only the code is public. */
function failure(encoded: Encoded): Detail {
  const error = decode<ErrorRecord>(encoded);
  return { errorCode: error.code, payload: () => ({ error }) };
}

/** One for each entry of the task's history that changed its state. */
export function taskOccurrences({ task, entries, origin }: WrittenChange): TaskOccurrence[] {
  const { tenant, runId, taskId, taskType, priority, assignment, claimedBy, dueDate, title } = task;
  return entries.flatMap(({ action, toStatus, actor, details = {} }): TaskOccurrence | [] => {
    const type = taskEventTypes.find((each) => each === `batonflow.task.${action}`);
    if (!type) return [];
    const { outcome, channel, bulk, delegation, formData, reason, cause } = details;
    return {
      tenant,
      runId,
      type,
      subject: taskId,
      at: task.updatedAt,
      data: {
        taskId,
        taskType,
        approvalId: task.approvalId ?? undefined,
        stage: task.stage ?? undefined,
        sharedKey: task.sharedKey ?? undefined,
        status: toStatus,
        priority,
        dueDate: dueDate === null ? null : new Date(dueDate).toISOString(),
        assignment,
        claimedBy,
        actor,
        outcome,
        channel,
        bulk,
        delegation,
        cause,
      },
      payload: () => ({
        title,
        contextData: action === 'created' && origin ? decode(origin.contextData) : undefined,
        formData,
        reason,
        text: details.text,
      }),
    };
  });
}

export function approvalOccurrence({
  tenant,
  runId,
  approvalId,
  name,
  at,
  title,
  data,
}: ApprovalMoment): Occurrence {
  return {
    tenant,
    runId,
    type: `batonflow.approval.${name}`,
    subject: approvalId,
    at,
    data,
    payload: () => ({ title }),
  };
}
