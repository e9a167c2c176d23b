import { minBy } from '../../core/collections.ts';
import type { FormVersion } from '../../forms/registry/definition.ts';
import type { RunKey } from '../../runs/run.ts';
import {
  type Assignment,
  type Attention,
  isOpen,
  type Priority,
  type TaskKey,
  type TaskSummary,
} from '../task.ts';

/** Something that is to happen to a task at a set time. The deadline worker fires it. */
export type Alarm =
  { kind: 'reminder' | 'due_soon' | 'overdue' | 'reply_reminder' | 'resume'; at: number } | EscalationAlarm;

export interface EscalationAlarm {
  kind: 'escalation';
  at: number;
  to: Assignment & { assigneeManager?: boolean };
  priority?: Priority;
}

/** What depends on the directory, and so is left to a review of the task. */
interface Routing {
  /** Set while the task is for the requester's manager. */
  manager?: 'wanted' | 'found';
  /** Escalations whose time has come. */
  escalations?: EscalationAlarm[];
  /** The assignees have not been notified, since some may not be eligible. */
  unannounced?: true;
}

/** Who had a task until it was reassigned. `by` is the person who reassigned it, if any. */
interface Handover extends Assignment {
  by: string | null;
}

/** A task's last send-back. */
export interface Question {
  by: string;
  at: number;
  /** When the pause runs out. */
  until: number;
  /** The task's due date as the send-back left it. */
  dueDate: number | null;
  /** How often the task has been sent back. */
  count: number;
  isAnswered: boolean;
}

type Derived = 'sentBack' | 'overdue' | 'actions' | 'actingFor' | 'barred' | 'awaitsManager' | 'attention';
type Times = 'createdAt' | 'updatedAt';
type OptionalTimes = 'dueDate' | 'expiresAt' | 'claimedAt' | 'completedAt';

/** A task without its payloads: everything that the rules need. Times are epoch milliseconds. */
export interface TaskState
  extends Omit<TaskSummary, Derived | Times | OptionalTimes>,
    Record<Times, number>,
    Record<OptionalTimes, number | null>,
    TaskKey,
    RunKey,
    FormVersion {
  excluded: string[];
  watchers: string[];
  /** The key and attributes of its run, for searches. */
  runText: string | null;
  /** The conditions that whoever answers must meet. */
  eligibleIf: string[];
  /** Who did not meet them when the task was last reviewed. Lists go by this, and an answer by the directory. */
  ineligible: string[];
  /** Those who have delegated it since it was last assigned. */
  handedOnBy: string[];
  routing: Routing;
  attention: Attention<number> | null;
  /** Those who have answered, and those whom they answered for. */
  voters: string[];
  /** The last few, the newest first. */
  handovers: Handover[];
  veto: boolean;
  /** Set for a stage that runs beside others. With `distinct`, no one may decide two of them. */
  parallel: 'distinct' | 'overlapping' | null;
  delegable: boolean;
  /** For a task in an internal run: whose request it was, and so whose key a shared task has. */
  sharedBy: 'host' | 'tenant' | null;
  alarms: Alarm[];
  question: Question | null;
  /** As stored. 0 for a task that is not stored yet. */
  revision: number;
  /** The database's time when the task was read. */
  now: number;
}

export function isPastExpiry({ expiresAt }: Pick<TaskState, 'expiresAt'>, now: number): boolean {
  return expiresAt !== null && expiresAt <= now;
}

/** The send-back that pauses the task now, if any. */
export function pauseOf(task: TaskState): Question | undefined {
  const { question, now } = task;
  return question && !question.isAnswered && question.until > now && isOpen(task) ? question : undefined;
}

export function nextAlarmAt(task: TaskState): number | undefined {
  const times = [...task.alarms.map(({ at }) => at), ...(task.expiresAt === null ? [] : [task.expiresAt])];
  return isOpen(task) ? minBy(times, (at) => at) : undefined;
}
