import type { Right } from '../core/identity.ts';
import type { JsonSchema } from '../forms/form.ts';
import type * as history from '../runs/history.ts';
import type * as runs from '../runs/run.ts';
import type * as views from '../runs/views.ts';
import type * as tasks from '../tasks/task.ts';

export type { FieldIssue } from '../core/errors.ts';
export type { Actor, Right } from '../core/identity.ts';
export type { Page } from '../core/paging.ts';
export type { RunStatus } from '../runs/run.ts';
export type { Priority, TaskStatus } from '../tasks/task.ts';

type DateAsText<Value> = Value extends Date ? string : Value;
/** Dates travel as ISO 8601 text. */
type Sent<Shape> = { [Field in keyof Shape]: DateAsText<Shape[Field]> };
/** Only a caller with the right `runs:operate` gets these fields. */
type ForOperators<Shape, Field extends keyof Shape> = Omit<Shape, Field> & Partial<Pick<Shape, Field>>;

export type TaskSummary = ForOperators<Sent<tasks.TaskSummary>, 'runId'>;
export type Task = ForOperators<Sent<tasks.Task>, 'runId'>;
export type TaskHistoryEntry = Sent<tasks.TaskHistoryEntry>;

export type RunSummary = Sent<runs.RunSummary>;
export type Run = ForOperators<
  Omit<Sent<runs.Run>, 'waitingFor'> & { waitingFor: runs.Waiting<string>[] },
  'data' | 'waitingFor' | 'error' | 'deadLetters'
>;
export type HistoryEvent = Sent<history.HistoryEvent>;
export type RunConditions = Pick<views.RunConditions, 'startedBy' | 'status' | 'served' | 'key'>;
export type Repair = 'cancel' | 'terminate' | 'retry';

export interface Me {
  tenant: string;
  userId: string;
  roles: string[];
  rights: Right[];
}

export interface WorkflowSummary {
  id: string;
  version: number;
  title: string;
  /** Null when the workflow has no schema, or JSON Schema cannot express it. */
  inputSchema: JsonSchema | null;
}
