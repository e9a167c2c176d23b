import type { ApprovalFacts } from '../approvals/events.ts';
import type { ErrorRecord } from '../core/error-record.ts';
import type { Actor, Channel } from '../core/identity.ts';
import type { RunOutcome } from '../runs/outcome.ts';
import type { RunStatus } from '../runs/run.ts';
import type { Assignment, AttentionCause, Delegation, Outcome, Priority, TaskStatus } from '../tasks/task.ts';

export const runEventTypes = [
  'batonflow.run.started',
  'batonflow.run.state_changed',
  'batonflow.run.stalled',
  'batonflow.run.resumed',
  'batonflow.run.continued',
  'batonflow.run.amended',
  'batonflow.run.compensating',
  'batonflow.run.completed',
  'batonflow.run.failed',
  'batonflow.run.canceled',
  'batonflow.run.terminated',
  'batonflow.run.restarted',
] as const;
export type RunEventType = (typeof runEventTypes)[number];

export const taskEventTypes = [
  'batonflow.task.created',
  'batonflow.task.assigned',
  'batonflow.task.claimed',
  'batonflow.task.unclaimed',
  'batonflow.task.delegated',
  'batonflow.task.delegation_ended',
  'batonflow.task.reassigned',
  'batonflow.task.updated',
  'batonflow.task.sent_back',
  'batonflow.task.replied',
  'batonflow.task.resumed',
  'batonflow.task.reminded',
  'batonflow.task.escalated',
  'batonflow.task.attention_needed',
  'batonflow.task.attention_cleared',
  'batonflow.task.voted',
  'batonflow.task.completed',
  'batonflow.task.canceled',
  'batonflow.task.expired',
] as const;
export type TaskEventType = (typeof taskEventTypes)[number];

export const approvalEventTypes = ['batonflow.approval.started', 'batonflow.approval.ended'] as const;
export type ApprovalEventType = (typeof approvalEventTypes)[number];

/** The fields about its run that every event has. */
export interface RunFacts {
  runId: string;
  workflow: string;
  version: number;
  /** The business key. */
  key: string | null;
  parentRunId: string | null;
}

interface RunEventData {
  status: RunStatus;
  /** Of `completed`, if it had an approval or a deciding task. */
  outcome?: RunOutcome;
  /** Of `state_changed`. */
  state?: string;
  /** Who started, amended, canceled, terminated or restarted it. */
  actor?: Actor;
  /** Of `restarted`: the new run. */
  restartedAs?: string;
  /** Of `amended`: the round that is to begin. */
  round?: number;
  /** Of `compensating` and `canceled`: the requester has withdrawn it, or has amended its ancestor. */
  cause?: 'withdrawn' | 'amended';
  /** Why it has stalled or failed, or is being compensated. */
  errorCode?: string | number;
  /** Only for a sink with `payloads`. */
  payload?: { input?: unknown; result?: unknown; error?: ErrorRecord; reason?: string };
}

interface TaskEventData {
  taskId: string;
  taskType: string;
  /** Of a stage of an approval. */
  approvalId?: string;
  stage?: string;
  /** Of a shared task. Its `runId` and `workflow` are those of the engine's own run, which has no events itself. */
  sharedKey?: string;
  status: TaskStatus;
  priority: Priority;
  dueDate: string | null;
  assignment: Assignment;
  claimedBy: string | null;
  actor: Actor;
  /** Of `voted` and `completed`. */
  outcome?: Outcome;
  channel?: Channel;
  bulk?: boolean;
  /** Of `delegated` and `delegation_ended`. */
  delegation?: Delegation;
  /** Of `attention_needed`, and of an `escalated` that came early. */
  cause?: AttentionCause;
  /** Only for a sink with `payloads`. */
  payload?: { title: string; contextData?: unknown; formData?: unknown; reason?: string; text?: string };
}

interface ApprovalEventData extends ApprovalFacts {
  /** Only for a sink with `payloads`. */
  payload?: { title: string };
}

interface CloudEvent<Type, Data> {
  specversion: '1.0';
  /** The same on every delivery, and at every sink. */
  id: string;
  /** Names the run, also in the events of its tasks. */
  source: string;
  type: Type;
  /** The id of the run, the task or the approval. */
  subject: string;
  time: string;
  datacontenttype: 'application/json';
  tenant: string;
  /** Counts the events of one `source` from 1, in ten digits, so that it sorts as text. */
  sequence: string;
  data: RunFacts & Data;
}

/** Something that happened to a run or to one of its tasks or approvals, as a CloudEvent. */
export type StreamEvent =
  | CloudEvent<RunEventType, RunEventData>
  | CloudEvent<TaskEventType, TaskEventData>
  | CloudEvent<ApprovalEventType, ApprovalEventData>;

interface OccurrenceOf<Type, Data extends { payload?: unknown }> {
  tenant: string;
  runId: string;
  type: Type;
  subject: string;
  at: number;
  data: Omit<Data, 'payload'>;
  /** Called only for a sink that wants it. */
  payload?(): Data['payload'];
}

export type RunOccurrence = OccurrenceOf<RunEventType, RunEventData>;
export type TaskOccurrence = OccurrenceOf<TaskEventType, TaskEventData>;

/** An event that has no sequence number yet. */
export type Occurrence = RunOccurrence | TaskOccurrence | OccurrenceOf<ApprovalEventType, ApprovalEventData>;

export function toEvent(
  { tenant, runId, type, subject, at, data, payload }: Occurrence,
  run: RunFacts,
  sequence: number,
  withPayload: boolean,
): StreamEvent {
  return {
    specversion: '1.0',
    id: `${runId}-${sequence}`,
    source: `/tenants/${encodeURIComponent(tenant)}/runs/${runId}`,
    type,
    subject,
    time: new Date(at).toISOString(),
    datacontenttype: 'application/json',
    tenant,
    sequence: String(sequence).padStart(10, '0'),
    data: { ...run, ...data, payload: withPayload ? payload?.() : undefined },
  } as StreamEvent;
}
