import { BatonflowError, quote } from '../core/errors.ts';
import type { Actor, Channel } from '../core/identity.ts';
import type { ChosenOption } from '../forms/decision.ts';
import type { Form } from '../forms/form.ts';
import type { Viewer } from '../forms/present/viewer.ts';
import type { FormVersion } from '../forms/registry/definition.ts';
import type { Labels } from '../lookups/lookup.ts';

export const taskStatuses = ['pending', 'claimed', 'completed', 'canceled', 'expired'] as const;
export type TaskStatus = (typeof taskStatuses)[number];

/** The most urgent first. */
export const priorities = ['urgent', 'high', 'medium', 'low'] as const;
export type Priority = (typeof priorities)[number];

/** `permissions` in rules/access.ts says who may take each. Whoever may `complete` a task may also edit its draft and attach files. */
export const taskActions = [
  'claim',
  'unclaim',
  'complete',
  'delegate',
  'sendBack',
  'reply',
  'comment',
  'reassign',
  'update',
  'cancel',
] as const;
export type TaskAction = (typeof taskActions)[number];

export const taskEvents = ['Created', 'Claimed', 'Unclaimed', 'Complete', 'Canceled', 'Expired'] as const;
export type TaskEvent = (typeof taskEvents)[number];

export const taskNotificationKinds = [
  'assignment',
  'mention',
  'reminder',
  'due_soon',
  'overdue',
  'escalation',
  'high_priority',
  'reply',
  'no_reply',
] as const;
export type TaskNotificationKind = (typeof taskNotificationKinds)[number];

/** What a requester is told about their request. */
export const requestNotificationKinds = [
  'sent_back',
  'reply_reminder',
  'comment',
  'outcome',
  'cancellation',
] as const;
export type RequestNotificationKind = (typeof requestNotificationKinds)[number];

export const notificationKinds = [...taskNotificationKinds, ...requestNotificationKinds] as const;
export type NotificationKind = (typeof notificationKinds)[number];

/** What an answer means. `completed` is neither a yes nor a no, as on a form that asks for no decision. */
export type Outcome = 'approved' | 'rejected' | 'completed';

export type LocaleOptions = Pick<Viewer, 'locale' | 'timeZone'>;

export interface TaskKey {
  tenant: string;
  taskId: string;
}

/** Anyone with one of the roles, and each of the users. */
export interface Assignment {
  roles: string[];
  users: string[];
}

/** Whom a workflow asks. */
export interface AssignTo extends Partial<Assignment> {
  /** The requester's manager, or the first one above who can answer. It needs a directory. */
  requesterManager?: boolean;
}

export const attentionCauses = [
  'unknown_person',
  'empty_role',
  'no_manager',
  'no_one_eligible',
  'everyone_excluded',
  'everyone_away',
  'quorum_out_of_reach',
  'directory_unavailable',
] as const;
export type AttentionCause = (typeof attentionCauses)[number];

/** Why no one can finish a task. */
export interface Attention<Time = Date> {
  cause: AttentionCause;
  /** The same in a sentence, with the people or roles concerned. It may be reworded. */
  reason: string;
  /** `update_directory` where a reassignment would be refused too, as when an amount is above everyone's limit. */
  remedy: 'reassign' | 'update_directory';
  since: Time;
}

/** `to` answers in place of `from`. */
export interface Delegation {
  from: string;
  to: string;
}

/** A task that waits for its requester's reply. The question is in its history. */
export interface SentBack {
  by: string;
  at: Date;
  /** When its deadlines go on without a reply. Until then `dueDate` and `expiresAt` allow for the whole pause. */
  until: Date;
}

export interface ReplyFile {
  attachmentId: string;
  name: string;
  type: string;
  size: number;
}

export interface TaskSummary {
  taskId: string;
  runId: string;
  workflow: string;
  taskType: string;
  /** The name of its definition. */
  typeName: string;
  /** The approval that it is a stage of, and the stage's name. */
  approvalId: string | null;
  stage: string | null;
  /** Whether its form has a decision. */
  isDeciding: boolean;
  /** Of a shared task: its key, and how many wait for it, or did when it ended. Null for any other. */
  sharedKey: string | null;
  waiters: number | null;
  title: string;
  description: string | null;
  /** The round of its run in which it was created: 1 unless the request has been amended. */
  round: number;
  /** Increases when its title or description changes, and with each reply of its requester. */
  edition: number;
  sentBack: SentBack | null;
  status: TaskStatus;
  /** Null until it is completed. */
  outcome: Outcome | null;
  /** What the deciding answer chose, unless that was a plain yes or no. */
  decision: ChosenOption | null;
  priority: Priority;
  dueDate: Date | null;
  /** Open, and past its due date. */
  overdue: boolean;
  expiresAt: Date | null;
  /** How many of its escalations have happened. */
  escalationLevel: number;
  assignment: Assignment;
  delegations: Delegation[];
  /** It is for the requester's manager, who has not been found yet. */
  awaitsManager: boolean;
  /** Null unless it is open, and those who have it cannot finish it. */
  attention: Attention | null;
  /** How many approvals it takes, and the votes so far. */
  quorum: number;
  approvals: number;
  rejections: number;
  createdAt: Date;
  updatedAt: Date;
  /** Its requester: the person who started its run or asked for it, or on whose behalf that was done. */
  createdBy: string | null;
  /** Who called `tasks.create`. Null for a workflow's task. */
  askedBy: Actor | null;
  claimedAt: Date | null;
  claimedBy: string | null;
  /** Whom the holder stands in for. */
  claimedFor: string | null;
  completedAt: Date | null;
  completedBy: string | null;
  completedFor: string | null;
  /** Null unless a person canceled it. */
  canceledBy: string | null;
  /** Null unless it was canceled because its request was withdrawn or amended. */
  closure: 'withdrawn' | 'amended' | null;
  /** What the caller may do to it now. */
  actions: TaskAction[];
  /** Whom the caller would answer for, as a substitute or a delegate. */
  actingFor: string | null;
  /** Why the caller may not answer, if it is for who they are. */
  barred: { code: 'not_eligible' | 'separation_of_duties'; message: string } | null;
}

/** One person's answer. */
export interface Vote<Data = unknown> {
  /** With `onBehalfOf` when they stood in for someone. */
  actor: Extract<Actor, { kind: 'user' }>;
  outcome: Outcome;
  data: Data;
  at: Date;
}

/** A task as the caller may see it: whatever their roles hide is missing. */
export interface Task extends TaskSummary, FormVersion {
  contextData: Record<string, unknown>;
  /** The request's form, if `contextData` holds values of the request. It describes the keys of the same names. */
  contextForm?: Pick<Form, 'jsonSchema' | 'uiSchema'>;
  /** What those that were chosen from look-ups were called, by paths such as `lines[2].item`. */
  contextLabels?: Labels;
  /** The version that the task was created with, its templates filled in. */
  form: Form;
  responseData: unknown;
  /** The oldest first. */
  votes: (Vote & { decision: ChosenOption | null; labels?: Labels })[];
}

/** The result of an answer. The task is still open when its quorum needs more. */
export interface Completion extends Vote {
  taskId: string;
  status: TaskStatus;
  /** True when the idempotency key was known, and this is the first answer again. */
  duplicate: boolean;
}

export const historyActions = [
  'created',
  'assigned',
  'viewed',
  'claimed',
  'unclaimed',
  'delegated',
  'delegation_ended',
  'reassigned',
  'updated',
  'commented',
  'sent_back',
  'replied',
  'resumed',
  'draft_saved',
  'attached',
  'detached',
  'reminded',
  'escalated',
  'attention_needed',
  'attention_cleared',
  'voted',
  'completed',
  'canceled',
  'expired',
  'reused',
] as const;
// `Extract` makes the compiler show this type by its name, and not as the whole union.
export type HistoryAction = Extract<(typeof historyActions)[number], string>;

/** The fields that can be changed while a task is open. */
type TaskFields = Partial<Pick<TaskSummary, 'title' | 'description' | 'priority' | 'dueDate'>>;

export interface HistoryDetails {
  /** Of `voted` and `completed`: the answer, and what the person was shown. */
  formData?: unknown;
  outcome?: Outcome;
  decision?: ChosenOption;
  /** The field of `formData` that the requester is told, by `ui:reason`. */
  reasonField?: string;
  seen?: FormVersion & {
    title: string;
    description: string | null;
    contextData: Record<string, unknown>;
    roles: readonly string[];
    locale?: string;
    timeZone?: string;
  };
  /** Of an answer: how it came, whether with others in one call, and what its values from look-ups were called. */
  channel?: Channel;
  bulk?: boolean;
  labels?: Labels;
  /** Of an answer by a substitute: who was away, and who had named the substitute. */
  cover?: { userId: string; setBy: string | null };
  /** Of an answer: the values in it that colleagues wrote, in fields that its sender could not see. */
  contributions?: Contribution[];
  reason?: string;
  /** Of `canceled`: what its actor did to the run, if the task was closed along with that. */
  closure?: 'canceled' | 'terminated' | 'withdrawn' | 'amended';
  /** Of `delegated` and `delegation_ended`. */
  delegation?: Delegation;
  /** Of `reused`: the restarted run that has taken over its ending. */
  runId?: string;
  /** Of `unclaimed`: who held it. */
  holder?: string;
  /** Of `attention_needed`, and of an `escalated` that came early because no one could act. */
  cause?: AttentionCause;
  /** Of `assigned` and `escalated`: the managers who were climbed past, the lowest first. */
  passedOver?: PassedOver[];
  /** Of `created`, `assigned`, `reassigned`, `escalated` and `updated`. */
  before?: TaskFields & { assignment?: Assignment };
  after?: TaskFields & { assignment?: Assignment };
  /** Of `replied`. */
  files?: ReplyFile[];
  /** Of `reminded`, when it was the requester who was reminded to reply. */
  requester?: string;
  /** Of `commented` and `replied`. */
  text?: string;
  mentions?: string[];
  /** Of `attached` and `detached`. */
  attachment?: { attachmentId: string; name: string; path: (string | number)[] };
}

export interface PassedOver {
  userId: string;
  /** `excluded` is also someone who has voted, and `away` someone whose substitute cannot answer either. */
  why: 'unknown' | 'excluded' | 'not_eligible' | 'away';
}

export interface Contribution {
  path: (string | number)[];
  userId: string;
}

export interface TaskHistoryEntry {
  /** Counts from 1 within the task. */
  historyId: number;
  action: HistoryAction;
  fromStatus: TaskStatus | null;
  toStatus: TaskStatus;
  /** Null when no person did it. */
  userId: string | null;
  actor: Actor;
  at: Date;
  details: HistoryDetails;
}

export function isOpen({ status }: { status: TaskStatus }): boolean {
  return status === 'pending' || status === 'claimed';
}

export function taskEventName(taskId: string, event: TaskEvent): string {
  return `Task:${taskId}:${event}`;
}

export function taskNotFound(taskId: unknown): BatonflowError {
  return new BatonflowError('task_not_found', `There is no task ${quote(taskId)}.`);
}
