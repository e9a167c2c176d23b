import { BatonflowError } from '../core/errors.ts';
import type { Form } from '../forms/form.ts';

export const taskStatuses = ['pending', 'claimed', 'completed', 'canceled', 'expired'] as const;
export type TaskStatus = (typeof taskStatuses)[number];

/** The most urgent first. */
export const priorities = ['urgent', 'high', 'medium', 'low'] as const;
export type Priority = (typeof priorities)[number];

export const taskActions = ['claim', 'unclaim', 'complete'] as const;
export type TaskAction = (typeof taskActions)[number];

export const taskEvents = ['Created', 'Claimed', 'Unclaimed', 'Complete', 'Canceled', 'Expired'] as const;

export interface TaskKey {
  tenant: string;
  taskId: string;
}

/** Anyone with one of the roles, and each of the users. */
export interface Assignment {
  roles: string[];
  users: string[];
}

export interface TaskSummary {
  taskId: string;
  runId: string;
  taskType: string;
  title: string;
  description: string | null;
  status: TaskStatus;
  priority: Priority;
  dueDate: Date | null;
  assignment: Assignment;
  createdAt: Date;
  updatedAt: Date;
  /** The person who started its run. */
  createdBy: string | null;
  claimedAt: Date | null;
  claimedBy: string | null;
  completedAt: Date | null;
  completedBy: string | null;
  /** What the caller may do to it now. */
  actions: TaskAction[];
}

export interface Task extends TaskSummary {
  contextData: Record<string, unknown>;
  /** The form as it was when the task was created. */
  form: Form;
  responseData: unknown;
}

export interface TaskHistoryEntry {
  action: 'created' | 'claimed' | 'unclaimed' | 'completed' | 'canceled';
  fromStatus: TaskStatus | null;
  toStatus: TaskStatus;
  /** Null when the workflow did it. */
  userId: string | null;
  at: Date;
  details: { formData?: unknown; reason?: string };
}

export function taskEventName(taskId: string, event: (typeof taskEvents)[number]): string {
  return `Task:${taskId}:${event}`;
}

export function taskNotFound(taskId: unknown): BatonflowError {
  return new BatonflowError(
    'task_not_found',
    `There is no task ${JSON.stringify(String(taskId).slice(0, 100))}.`,
  );
}
