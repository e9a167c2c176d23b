import type pg from 'pg';
import { z } from 'zod';
import type { ApprovalPolicy } from '../approvals/policy.ts';
import { type BusinessCalendar, calendarSchema } from '../calendars/calendar.ts';
import type { Logger } from '../core/logger.ts';
import { type Duration, durationSchema } from '../core/time.ts';
import { check, functionSchema, nameSchema } from '../core/validation.ts';
import { type EncryptionOptions, encryptionSchema } from '../database/encryption/options.ts';
import { type EventOptions, eventOptionsSchema } from '../events/options.ts';
import type { FormDefinition } from '../forms/form.ts';
import { formDefinitionSchema } from '../forms/registry/definition.ts';
import { type Lookup, lookupSchema } from '../lookups/lookup.ts';
import { administratorsSchema } from '../monitoring/administrators.ts';
import { type ChannelOptions, channelOptionsSchema } from '../notifications/channels/options.ts';
import { type IdentityOptions, identityOptionsSchema } from '../outbox/identity.ts';
import { type Directory, directorySchema } from '../people/directory.ts';
import { type RetentionOptions, retentionSchema } from '../retention/policy.ts';
import { hostRecorderSchema, type SideEffectRecorder } from '../runs/host-recorder.ts';
import { type Service, serviceSchema } from '../services/define-service.ts';
import type { OutboxDestination, TargetResolver } from '../services/operations.ts';
import { type AttachmentOptions, attachmentOptionsSchema } from '../tasks/attachments/options.ts';
import { type TaskDefinition, taskDefinitionSchema } from '../tasks/definitions/definition.ts';
import { type TaskHook, taskHookSchema } from '../tasks/hooks/hook.ts';
import type { Assignment } from '../tasks/task.ts';
import { type Workflow, workflowSchema } from '../workflow/define-workflow.ts';
import type { WorkflowValidator } from './composition-check.ts';
import type { Engine } from './engine.ts';

/** Makes a service whose handlers need the engine. `engine` works once `createEngine` has returned. */
export type ServiceContributor = (engine: () => Engine) => Service;

export interface EngineOptions<Workflows extends Workflow = Workflow> {
  /** A connection string or your own pool. Left out, the embedded database is used. */
  database?: string | pg.Pool;
  /** With a pooler in `database`: a connection string that bypasses it, on which to listen for other processes' work. */
  directDatabase?: string;
  /** Where the embedded database lives. `.batonflow` unless set. */
  dataDir?: string;
  /** The keys with which payloads are encrypted in the database. Left out, they are stored as they are. */
  encryption?: EncryptionOptions;
  workflows?: readonly Workflows[];
  services?: readonly Service[];
  /** Where the services that live elsewhere are, by the service's name. */
  destinations?: Record<string, OutboxDestination>;
  serviceContributors?: readonly ServiceContributor[];
  resolveTarget?: TargetResolver;
  // biome-ignore lint/suspicious/noExplicitAny: each recorder has effects of its own type
  recorders?: readonly SideEffectRecorder<any>[];
  validators?: readonly WorkflowValidator[];
  /** How entries carry the person that they act for. With false they carry no one. */
  identity?: IdentityOptions | false;
  /** How many signals a run may hold that no wait has taken. 100 unless set. */
  maxOpenSignalsPerInstance?: number;
  /** How long a repeated message is recognised by its receipt. 30 days unless set. */
  receiptRetention?: Duration;
  forms?: readonly FormDefinition[];
  /** Your own lists, from which people choose in fields with `ui:lookup`. */
  lookups?: Record<string, Lookup>;
  taskDefinitions?: readonly TaskDefinition[];
  /** The approval policies that every tenant has, each an object or YAML or JSON text. */
  approvalPolicies?: readonly (ApprovalPolicy | string)[];
  /** By task type, your code that runs in the transaction of the answer. Every process needs the same. */
  taskHooks?: Record<string, TaskHook>;
  /** Who the tenants' people are, which roles they hold and how to reach them. */
  directory?: Directory;
  /** Who is mailed, in each tenant, about tasks that need attention, stalled runs and dead letters. */
  administrators?: Partial<Assignment>;
  /** The business calendar of tenants that have set none. */
  calendar?: BusinessCalendar;
  /** Where attached files are kept, and the limits on them. */
  attachments?: AttachmentOptions;
  /** How notifications reach people outside the inbox. */
  notifications?: ChannelOptions;
  /** Where the events of runs and tasks are published, by a name for each sink. */
  events?: EventOptions;
  /** A pino logger, or anything with its four levels. Unless set, JSON lines go to standard error. */
  logger?: Logger;
  /** How long the attempts and the runs of a worker that has died wait for another worker. 15 seconds unless set. */
  lease?: Duration;
  /** How often a worker looks for work that it has not been told of. 500 ms unless set. */
  pollInterval?: Duration;
  /** How many runs a worker keeps in memory to save replaying them. Unless set, 1,000, and up to 5,000 while that helps. */
  maxCachedRuns?: number;
  /** What is removed once it is old. Nothing, unless set. */
  retention?: RetentionOptions;
  /** Replays a run after each of its transitions, and stalls it if anything differs. Slow: for tests and development. */
  verifyReplay?: boolean;
}

const boundedDuration = (minMs: number): z.ZodType<number, unknown> =>
  durationSchema.refine((ms) => ms >= minMs && ms <= 3_600_000, `must be from ${minMs} ms to 1 hour`);

const connectionString = /^\s*(postgres(ql)?:\/\/|socket:|\/)/i;

export const engineOptionsSchema = z.strictObject({
  database: z
    .custom<string | pg.Pool>(
      (given) => (typeof given === 'string' ? connectionString.test(given) : 'totalCount' in Object(given)),
      'must be a pg.Pool or a connection string such as postgres://user@host/name',
    )
    .transform((given) => (typeof given === 'string' ? given.trim() : given))
    .optional(),
  directDatabase: z
    .string()
    .trim()
    .regex(connectionString, 'must be a connection string such as postgres://user@host/name')
    .optional(),
  dataDir: z.string().min(1).default('.batonflow'),
  encryption: encryptionSchema.optional(),
  workflows: z.array(workflowSchema).default([]),
  services: z.array(serviceSchema).default([]),
  destinations: z
    .record(
      nameSchema,
      z.custom<OutboxDestination>(
        (given) => typeof Object(given).deliver === 'function',
        'must have a deliver method',
      ),
    )
    .default({}),
  serviceContributors: z.array(functionSchema<ServiceContributor>()).default([]),
  resolveTarget: functionSchema<TargetResolver>().optional(),
  recorders: z.array(hostRecorderSchema).default([]),
  validators: z.array(functionSchema<WorkflowValidator>()).default([]),
  identity: z
    .preprocess((given) => (given === false ? null : given), identityOptionsSchema.nullable())
    .prefault({}),
  maxOpenSignalsPerInstance: z.int().min(1).max(10_000).default(100),
  receiptRetention: durationSchema
    .refine((ms) => ms >= 3_600_000, 'must be at least 1 hour')
    .default(30 * 86_400_000),
  forms: z.array(formDefinitionSchema).default([]),
  lookups: z.record(nameSchema, lookupSchema).default({}),
  taskDefinitions: z.array(taskDefinitionSchema).default([]),
  approvalPolicies: z.array(z.unknown()).default([]),
  taskHooks: z.record(z.string(), taskHookSchema).default({}),
  directory: directorySchema.optional(),
  administrators: administratorsSchema.optional(),
  calendar: calendarSchema.prefault({}),
  attachments: attachmentOptionsSchema.prefault({}),
  notifications: channelOptionsSchema.optional(),
  events: eventOptionsSchema.default({}),
  logger: z
    .custom<Logger>(
      (given) =>
        ['debug', 'info', 'warn', 'error'].every((level) => typeof Object(given)[level] === 'function'),
      'must have the methods debug, info, warn and error',
    )
    .optional(),
  lease: boundedDuration(100).default(15_000),
  pollInterval: boundedDuration(1).default(500),
  maxCachedRuns: z.int().min(1).max(1_000_000).optional(),
  retention: retentionSchema.prefault({}),
  verifyReplay: z.boolean().default(false),
  demoUsers: z.unknown().optional(),
  http: z.unknown().optional(),
});

export type Settings = z.output<typeof engineOptionsSchema>;

export function readOptions(options: unknown): Settings {
  return check(engineOptionsSchema, options, 'invalid_configuration', 'The configuration');
}
