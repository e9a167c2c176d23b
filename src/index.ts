export type { Delivery } from './core/delivery.ts';
export type { Duration } from './core/duration.ts';
export type { ErrorRecord } from './core/error-record.ts';
export { BatonflowError, type ErrorCode, type FieldIssue } from './core/errors.ts';
export type { Actor, Identity, Right } from './core/identity.ts';
export type { Deadline } from './core/instant.ts';
export type { Logger } from './core/logger.ts';
export type { Page, PageOptions } from './core/paging.ts';
export type { AttemptOptions } from './core/retry-policy.ts';
export type { Tx } from './database/types.ts';
export type { WriteOptions } from './database/write-options.ts';
export { createEngine } from './engine/create-engine.ts';
export type { Engine, Session } from './engine/engine.ts';
export { type Config, defineConfig, type EngineOptions } from './engine/options.ts';
export type { Form, FormDefinition, JsonSchema } from './forms/form.ts';
export type { RepairOptions, RunId, Runs, SignalOptions, StartOptions } from './runs/api.ts';
export type { HistoryEvent } from './runs/history.ts';
export type { RunFilter } from './runs/read.ts';
export type { Run, RunStatus, RunSummary, Waiting } from './runs/run.ts';
export { defineService, type OperationOptions, type Service } from './services/define-service.ts';
export { PermanentError, RetryAfterError } from './services/handler-errors.ts';
export type { Tasks } from './tasks/api.ts';
export type { TaskDefinition } from './tasks/definitions.ts';
export type { TaskFilter } from './tasks/list.ts';
export type { CreatedTask, HumanTaskRequest } from './tasks/recorder.ts';
export type {
  Assignment,
  Priority,
  Task,
  TaskAction,
  TaskHistoryEntry,
  TaskStatus,
  TaskSummary,
} from './tasks/task.ts';
export {
  type Action,
  type ActionOptions,
  type CompensatedStep,
  call,
  dispatch,
  type Operation,
} from './workflow/actions.ts';
export type { ReceivedEvent, WorkflowContext } from './workflow/context.ts';
export { defineWorkflow, type Workflow } from './workflow/define-workflow.ts';
