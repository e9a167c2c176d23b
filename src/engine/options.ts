import type pg from 'pg';
import { z } from 'zod';
import { type Duration, durationSchema } from '../core/duration.ts';
import type { Identity } from '../core/identity.ts';
import type { Logger } from '../core/logger.ts';
import { check } from '../core/validation.ts';
import type { FormDefinition } from '../forms/form.ts';
import { formDefinitionSchema } from '../forms/registry.ts';
import type { Service } from '../services/define-service.ts';
import { type TaskDefinition, taskDefinitionSchema } from '../tasks/definitions.ts';
import { type Workflow, workflowSchema } from '../workflow/define-workflow.ts';

export interface EngineOptions<Workflows extends Workflow = Workflow> {
  /** A connection string or your own pool. Left out, the embedded database is used. */
  database?: string | pg.Pool;
  /** Where the embedded database lives. `.batonflow` unless set. */
  dataDir?: string;
  workflows?: readonly Workflows[];
  services?: readonly Service[];
  forms?: readonly FormDefinition[];
  taskDefinitions?: readonly TaskDefinition[];
  /** A pino logger, or anything with its four levels. Unless set, JSON lines go to standard error. */
  logger?: Logger;
  /** How long the attempts of a worker that has died wait for another worker. 15 seconds unless set. */
  lease?: Duration;
  /** How often a worker looks for work that it has not been told of. 500 ms unless set. */
  pollInterval?: Duration;
  /** How many runs a worker keeps in memory to save replaying them. 1,000 unless set. */
  maxCachedRuns?: number;
}

/** What `batonflow.config.ts` exports by default. */
export interface Config<Workflows extends Workflow = Workflow> extends EngineOptions<Workflows> {
  /** The people whom `batonflow dev` lets you act as. The engine ignores them. */
  demoUsers?: readonly (Identity & { name?: string; title?: string })[];
}

export function defineConfig<Workflows extends Workflow>(config: Config<Workflows>): Config<Workflows> {
  return config;
}

const boundedDuration = (minMs: number): z.ZodType<number, unknown> =>
  durationSchema.refine((ms) => ms >= minMs && ms <= 3_600_000, `must be from ${minMs} ms to 1 hour`);

const optionsSchema = z.strictObject({
  database: z
    .custom<string | pg.Pool>(
      (given) =>
        typeof given === 'string'
          ? /^\s*(postgres(ql)?:\/\/|socket:|\/)/i.test(given)
          : 'totalCount' in Object(given),
      'must be a pg.Pool or a connection string such as postgres://user@host/name',
    )
    .transform((given) => (typeof given === 'string' ? given.trim() : given))
    .optional(),
  dataDir: z.string().min(1).default('.batonflow'),
  workflows: z.array(workflowSchema).default([]),
  services: z
    .array(
      z.custom<Service>(
        (given) =>
          Object(given) === given &&
          Object.values(given as object).every((each) => each?.id && each.attempts),
        'must be made by defineService',
      ),
    )
    .default([]),
  forms: z.array(formDefinitionSchema).default([]),
  taskDefinitions: z.array(taskDefinitionSchema).default([]),
  logger: z
    .custom<Logger>(
      (given) =>
        ['debug', 'info', 'warn', 'error'].every((level) => typeof Object(given)[level] === 'function'),
      'must have the methods debug, info, warn and error',
    )
    .optional(),
  lease: boundedDuration(100).default(15_000),
  pollInterval: boundedDuration(1).default(500),
  maxCachedRuns: z.int().min(1).max(1_000_000).default(1000),
  demoUsers: z.unknown().optional(),
});

export type Settings = z.output<typeof optionsSchema>;

export function readOptions(options: unknown): Settings {
  return check(optionsSchema, options, 'invalid_configuration', 'The configuration');
}
