export type { ApiKey, ApiKeys, NewApiKey } from './api-keys/api-keys.ts';
export type { ApprovalPoliciesApi, PolicyCheck, PolicyFilter, PolicyPublication } from './approvals/api.ts';
export type { ApprovalOutcome, ApprovalResult, ApprovalVote, PolicyVersion } from './approvals/approval.ts';
export type { ApprovalPolicy, ApprovalStage } from './approvals/policy.ts';
export type { PolicyPreview, PolicyPreviewRequest, StagePreview } from './approvals/preview.ts';
export type { PolicyIssue } from './approvals/read-policy.ts';
export type { ApprovalRequest } from './approvals/request-approval.ts';
export type { PolicySummary, StoredPolicy } from './approvals/store.ts';
export type { CalendarApi, HolidayImport, HolidayImportOptions } from './calendars/api.ts';
export type {
  BusinessCalendar,
  Calendar,
  CalendarChange,
  TenantCalendar,
  Weekday,
} from './calendars/calendar.ts';
export type {
  HolidayChoices,
  HolidayFile,
  HolidayQuestion,
  LeftOutHoliday,
} from './calendars/holidays/holiday-file.ts';
export { type Config, defineConfig } from './cli/config.ts';
export type { Carrier, Delivery } from './core/delivery.ts';
export type { ErrorRecord } from './core/error-record.ts';
export { BatonflowError, type ErrorCode, type FieldIssue } from './core/errors.ts';
export type { Actor, Channel, DurableContext, Identity, Right } from './core/identity.ts';
export type { Logger } from './core/logger.ts';
export type { Page, PageOptions } from './core/paging.ts';
export type { AttemptOptions } from './core/retry-policy.ts';
export type { Deadline, Duration } from './core/time.ts';
export type { EncryptionOptions } from './database/encryption/options.ts';
export type { Tx } from './database/sql.ts';
export type { WriteOptions } from './database/write-options.ts';
export type { DocumentCheck, DocumentsApi, Publication } from './documents/api.ts';
export type { DefinitionDraft, DefinitionDrafts } from './documents/definition-drafts.ts';
export type { DesignCatalog, DesignCatalogApi } from './documents/design-catalog.ts';
export type { PathStep } from './documents/retrace.ts';
export type { RunPath, RunPaths } from './documents/run-path.ts';
export type {
  DocumentFilter,
  DocumentSummary,
  PublishedDocument,
  StartableDocument,
} from './documents/store.ts';
export type { WorkflowVersion } from './documents/workflow-list.ts';
export type { WorkflowValidator } from './engine/composition-check.ts';
export { createEngine } from './engine/create-engine.ts';
export type { Engine, Session } from './engine/engine.ts';
export type { EngineOptions, ServiceContributor } from './engine/options.ts';
export type { ApprovalEventType, RunEventType, StreamEvent, TaskEventType } from './events/event.ts';
export type { EventOptions, EventSinkOptions, EventSubscriber } from './events/options.ts';
export type { DisplayCondition } from './forms/conditions.ts';
export { defaultAttachmentTypes } from './forms/file-types.ts';
export {
  type AnswerOf,
  defineForm,
  type Form,
  type FormDefinition,
  type FormOrSchema,
  type InlineForm,
  type JsonSchema,
} from './forms/form.ts';
export type { FormPublication, FormsApi } from './forms/registry/api.ts';
export type { DefinitionSource, FormStatus } from './forms/registry/definition.ts';
export type {
  FormFilter,
  FormSummary,
  FormVersionSummary,
  StoredForm,
} from './forms/registry/queries.ts';
export type { FormIssue } from './forms/registry/read-form.ts';
export type { Intake, IntakeOptions, RequestForm } from './intake/api.ts';
export type { RequestDraft, RequestDraftSummary } from './intake/drafts.ts';
export type { ExpectedStage, RequestPreview } from './intake/preview.ts';
export type { DecisionLink, DecisionLinks } from './links/links.ts';
export type { Changes, ChangesOptions } from './live/changes.ts';
export type { Labels, Lookup, LookupItem, LookupPage, LookupQuery, LookupValue } from './lookups/lookup.ts';
export type { Readiness } from './monitoring/health.ts';
export type { Notifications, OfferedChannels, PushSubscriptionData } from './notifications/api.ts';
export type { ChannelOptions, MessageTexts } from './notifications/channels/options.ts';
export type { Notification, NotificationFilter, TaskNotification } from './notifications/inbox.ts';
export type {
  NotificationChannel,
  NotificationPreferences,
  PreferenceChanges,
} from './notifications/preferences.ts';
export type { RequestNotification } from './notifications/requests.ts';
export type { DeadLetter, DiscardedFilter, DiscardedLetter, LetterRequest } from './outbox/dead-letters.ts';
export type { IdentityOptions, ServiceIdentityResolver } from './outbox/identity.ts';
export type { Handled, Receipts } from './outbox/receipts.ts';
export type { Absence } from './people/absences.ts';
export type {
  AbsenceRequest,
  Candidate,
  Colleague,
  PeopleApi,
  SavedAbsence,
  SubstituteQuery,
} from './people/api.ts';
export { type Directory, directoryOf, type Person } from './people/directory.ts';
export type { Requests } from './requests/api.ts';
export type { RequestFilter } from './requests/list.ts';
export type {
  CurrentStage,
  OpenQuestion,
  RequestAction,
  RequestDetails,
  RequestInput,
  RequestStatus,
  RequestSummary,
} from './requests/request.ts';
export type { RunRestarts } from './restarts/api.ts';
export type {
  BulkRestartOptions,
  BulkRestartPreviewOptions,
  RestartOptions,
  RestartPage,
  RestartPreview,
  RestartPreviewOptions,
  RestartRefusal,
  RestartSelection,
  RestartStep,
} from './restarts/restart.ts';
export type { Erased } from './retention/erase.ts';
export type { ExportedRecord } from './retention/export.ts';
export type { RetentionOptions } from './retention/policy.ts';
export type { Reencrypted } from './retention/reencrypt.ts';
export type { RecordKind } from './retention/tables.ts';
export type { AmendedRun, AmendOptions, RequestChanges, WithdrawOptions } from './rounds/api.ts';
export type { InputChange, Round } from './rounds/rounds.ts';
export type { OtherWorkflows, RepairOptions, RunId, Runs, SignalOptions, StartOptions } from './runs/api.ts';
export type { AskOptions } from './runs/asks/ask.ts';
export type { SideEffectRecorder } from './runs/host-recorder.ts';
export type { SignalledRun } from './runs/inputs/signal-with-start.ts';
export type { KeyAddress } from './runs/inputs/signaller.ts';
export type { RunOutcome } from './runs/outcome.ts';
export type { Intent } from './runs/recorder.ts';
export type { RepairKind } from './runs/repair/repair.ts';
export type { Cancellation, Run, RunStatus, RunSummary, Waiting } from './runs/run.ts';
export type { DeadLetterConditions, DeadLetterCount, DeadLetterFilter } from './runs/views/dead-letters.ts';
export type { DeclaredSignal } from './runs/views/declared-signals.ts';
export type { HistoryEvent } from './runs/views/history.ts';
export type { Pending, PendingDelivery, PendingTask } from './runs/views/pending.ts';
export type { RunConditions, RunFilter } from './runs/views/runs.ts';
export type { SignalFate } from './runs/views/signal-fates.ts';
export type { Schedules } from './schedules/api.ts';
export type {
  MissedPolicy,
  OverlapPolicy,
  Schedule,
  ScheduleCounts,
  ScheduleDefinition,
  SchedulePreview,
  ScheduleTiming,
} from './schedules/schedule.ts';
export type { ScheduleFilter } from './schedules/store.ts';
export type { DefinitionFilter } from './scopes/list.ts';
export { defineService, type OperationOptions, type Service } from './services/define-service.ts';
export { PermanentError, RetryAfterError } from './services/handler-errors.ts';
export type {
  LetterRepair,
  LetterRepairPage,
  LetterResult,
  LetterSelection,
} from './services/letter-repairs.ts';
export type { OutboxDestination, TargetResolver } from './services/operations.ts';
export type { EnqueueOptions, Outbox } from './services/outbox-api.ts';
export type { SignalRequest } from './services/signal-ingress.ts';
export type { SignIns } from './sign-ins/sign-ins.ts';
export type { BulkResult, CompleteOptions, ReasonOptions, Tasks } from './tasks/api.ts';
export type { Attachments, FileOptions } from './tasks/attachments/api.ts';
export type { Attachment, Download, FileKey } from './tasks/attachments/attachment.ts';
export type { AttachmentOptions } from './tasks/attachments/options.ts';
export type { AttachmentStore } from './tasks/attachments/store.ts';
export { directoryStore } from './tasks/attachments/store.ts';
export type { Upload } from './tasks/attachments/upload.ts';
export type { AuditOptions } from './tasks/audit/export.ts';
export type { ActivityEntry, ActivityFilter } from './tasks/audit/trail.ts';
export type { Collaboration } from './tasks/collaboration/api.ts';
export type { CommentOptions, PostedComment, TaskComment } from './tasks/collaboration/comments.ts';
export type { RequestMessage } from './tasks/collaboration/messages.ts';
export type { ReplyOptions, SendBackOptions } from './tasks/collaboration/send-back.ts';
export type { TaskDefinitionsApi } from './tasks/definitions/api.ts';
export type { TaskDefinition, TaskDefinitionChange } from './tasks/definitions/definition.ts';
export type { StoredTaskDefinition } from './tasks/definitions/store.ts';
export type { AskedTask, CreateTaskOptions, DirectTasks, TaskId } from './tasks/direct/api.ts';
export type { Draft, DraftField, Unsent } from './tasks/drafts/read.ts';
export type { DraftOptions, SavedDraft } from './tasks/drafts/save.ts';
export type { ReplacedValue } from './tasks/drafts/store.ts';
export { type HookedAnswer, InvalidAnswerError, type TaskHook } from './tasks/hooks/hook.ts';
export type { InsightApi } from './tasks/insight/api.ts';
export type {
  BucketSize,
  Insight,
  InsightBucket,
  InsightFigures,
  InsightOptions,
} from './tasks/insight/insight.ts';
export type { CountOptions, TaskCounts, TaskGrouping } from './tasks/listing/counts.ts';
export type { TaskFilter } from './tasks/listing/list.ts';
export type { TaskOrder } from './tasks/listing/orders.ts';
export type { TaskConditions, TaskView } from './tasks/listing/selection.ts';
export type { TaskLookups } from './tasks/lookups.ts';
export type { Amendment, Holders, RequestStage, StageVote, TaskProgress } from './tasks/progress.ts';
export type { CandidateQuery } from './tasks/review/hand-over.ts';
export type { SharedTasks } from './tasks/shared/resolve.ts';
export type { TaskFacts } from './tasks/summary.ts';
export type {
  Assignment,
  AssignTo,
  Attention,
  AttentionCause,
  Completion,
  Delegation,
  HistoryAction,
  NotificationKind,
  Outcome,
  PassedOver,
  Priority,
  ReplyFile,
  SentBack,
  Task,
  TaskAction,
  TaskHistoryEntry,
  TaskStatus,
  TaskSummary,
  Vote,
} from './tasks/task.ts';
export type {
  CreatedTask,
  SharedTaskRequest,
  SharedTaskResult,
  TaskQuery,
  TaskResult,
  TaskUpdate,
  Unanswered,
} from './tasks/workflow/actions.ts';
export type { Escalation, HumanTaskRequest, InlineTaskRequest, TaskRules } from './tasks/workflow/request.ts';
export type { TaskTypes } from './tasks/workflow/task-types.ts';
export type { TrialsApi } from './trials/api.ts';
export type { Trial, TrialMove, TrialOptions } from './trials/trial.ts';
export type { StartableBy } from './workflow/access.ts';
export {
  type Action,
  type ActionOptions,
  type CallOptions,
  type CompensatedStep,
  call,
  dispatch,
  type Operation,
} from './workflow/actions.ts';
export type { Child, ChildOptions } from './workflow/children.ts';
export type { Concurrency } from './workflow/concurrency.ts';
export type {
  BuiltInActions,
  JoinPolicy,
  ReceivedEvent,
  ReceivedSignal,
  StepOptions,
  WorkflowContext,
} from './workflow/context.ts';
export { defineWorkflow, type Workflow } from './workflow/define-workflow.ts';
export { failedWith } from './workflow/failed-with.ts';
export type { Branch } from './workflow/history.ts';
export type { DefinitionScope, WorkflowPlan } from './workflow/program.ts';
export type { DocumentIssue } from './yaml/problems.ts';
