import type { Actor } from '../../core/identity.ts';
import { type Encoded, encodeOwn } from '../../database/codec.ts';
import type { Tx } from '../../database/sql.ts';
import type { Path } from '../../forms/form.ts';
import type { RequestLimits } from '../../forms/present/request-limits.ts';
import type { SubjectEvent } from '../../workflow/history.ts';
import {
  type Assignment,
  type HistoryAction,
  type HistoryDetails,
  type NotificationKind,
  type TaskEvent,
  type TaskStatus,
  taskEventName,
} from '../task.ts';
import { claimantsOf, seatDelegationsOf } from './seats.ts';
import type { TaskState } from './state.ts';

export interface NewHistoryEntry {
  action: HistoryAction;
  fromStatus: TaskStatus | null;
  toStatus: TaskStatus;
  actor: Actor;
  details?: HistoryDetails;
  idempotencyKey?: string;
}

export interface NewNotification extends Assignment {
  kinds: NotificationKind[];
  except: string[];
  causedBy: string | undefined;
}

/** What is stored only when a task is created. */
export interface CreationData {
  contextData: Encoded;
  requestLimits?: RequestLimits[];
  /** The tenant's definition, or undefined if the task uses the system's definition of its type. */
  tenantDefinitionId: string | undefined;
  decideByLink?: boolean;
}

/** The files that an answer names. */
export interface AnswerFiles {
  named: { path: Path; attachmentId: string }[];
  /** Who must have uploaded them. Undefined where the draft is shared, and a colleague may have. */
  uploader: string | undefined;
}

/**
 * A change to one task, built up in memory by the rules and written afterwards: the task's next state, its new history
 * entries, notifications for people and events for its run.
 */
export class TaskChange {
  task: TaskState;
  /** The task as it was. */
  readonly before: TaskState;
  readonly actor: Actor;
  origin?: CreationData;
  /** The task as it was read. With it, less may have to be written. */
  stored?: TaskState;
  /** The answer that completes the task. */
  response?: Encoded;
  files?: AnswerFiles;
  /** The host's code that must commit with the answer. */
  hook?: (tx: Tx, signal: AbortSignal) => Promise<void>;
  /** An estimate, for limiting a batch. */
  answerBytes = 0;
  /** When its events count as recorded, if not when they are written. */
  recordedAt?: number;
  /** Its events need not wake the run, which takes them before its next input. */
  canWait?: true;
  /** Whether to ask afterwards if anyone can act on the task. Unless set, that depends on the entries. */
  needsReview?: boolean;
  readonly entries: NewHistoryEntry[] = [];
  readonly notifications: NewNotification[] = [];
  readonly events: SubjectEvent[] = [];

  constructor(task: TaskState, actor: Actor) {
    this.task = task;
    this.before = task;
    this.actor = actor;
  }

  /** Sets these fields of the task, and adds an entry to its history. */
  record(action: HistoryAction, fields: Partial<TaskState>, details?: HistoryDetails): NewHistoryEntry {
    const fromStatus = action === 'created' ? null : this.task.status;
    this.task = { ...this.task, ...fields, updatedAt: Math.max(this.task.now, this.task.updatedAt) };
    const entry = { action, fromStatus, toStatus: this.task.status, actor: this.actor, details };
    this.entries.push(entry);
    return entry;
  }

  /** Sends an event to the run. */
  emit(event: TaskEvent, payload: unknown, more?: Pick<SubjectEvent, 'closes' | 'details'>): void {
    this.events.push({ name: taskEventName(this.task.taskId, event), payload: encodeOwn(payload), ...more });
  }

  /** Notifies `audience`, or by default the people whose answer is awaited. */
  notify(kinds: NotificationKind[], audience?: Assignment): void {
    const { status, assignment, delegations, excluded, ineligible, voters } = this.task;
    const causedBy = this.actor.userId;
    const self = causedBy === undefined ? [] : [causedBy];
    const named = audience ?? (status === 'claimed' && { roles: [], users: claimantsOf(this.task) });
    const delegates = delegations.map(({ to }) => to);
    const delegators = seatDelegationsOf(this.task)
      .map(({ from }) => from)
      .filter((from) => !delegates.includes(from));
    this.notifications.push({
      kinds,
      causedBy,
      ...(named || { roles: assignment.roles, users: [...assignment.users, ...delegates] }),
      except: named ? self : [...self, ...excluded, ...ineligible, ...voters, ...delegators],
    });
  }
}
