import { z } from 'zod';
import { checkDeadline } from '../../calendars/calendars.ts';
import { BatonflowError } from '../../core/errors.ts';
import { revisionSchema } from '../../core/revision.ts';
import { type Duration, isInstantText, withStoredUnits } from '../../core/time.ts';
import { idSchema, textSchema } from '../../core/validation.ts';
import { permanentNameSchema } from '../../forms/registry/definition.ts';
import { assignToSchema, prioritySchema } from '../schemas.ts';
import type { Assignment, AssignTo, Priority } from '../task.ts';
import { type ParsedRules, ruleFields, type TaskRules } from '../workflow/request.ts';

/** A type of task: its form, and the defaults that each new task of the type takes. */
export interface TaskDefinition {
  taskType: string;
  name: string;
  description?: string | null;
  /** The name of an active form. */
  form: string;
  /**
   * Whose form it is. A tenant's definition that leaves it out gets the tenant's own if that is active now, and else
   * the system's. In a system definition, `tenant` lets each tenant's own form of that name replace the system's.
   */
  formType?: 'system' | 'tenant';
  /** `medium` unless set. */
  defaultPriority?: Priority;
  /** Days of 24 hours until a task without a due date is due, or null for never. */
  defaultSlaDays?: number | null;
  /** In place of the days: any duration, such as `'4h'`. With neither, it is `'3 business days'`. */
  defaultSla?: Duration | null;
  defaultAssignment?: AssignTo;
  /** For the rules that a task leaves out. A tenant can tighten those of a system definition, and not loosen them. */
  defaultRules?: TaskRules;
  /** Puts into its mail a link with which the reader, or whoever gets the mail, can answer without signing in. */
  decideByLink?: boolean;
}

export interface TaskDefinitionChange extends TaskDefinition {
  /** The one that `get` returned, or null if there must be no such type yet. A mismatch is `version_conflict`. */
  revision?: string | null;
}

/** A definition with its defaults filled in. */
export type NormalizedDefinition = Required<Omit<TaskDefinition, 'defaultRules'>> & {
  defaultAssignment: Assignment;
  defaultRules: ParsedRules;
};

const builtInSla = '3 business days';

const slaSchema = z.union([z.number(), z.string()], 'must be a duration').superRefine((sla, context) => {
  if (typeof sla === 'string' && isInstantText(sla))
    return context.addIssue('must be a duration, not an instant');
  try {
    checkDeadline(sla, '');
  } catch (error) {
    if (!(error instanceof BatonflowError)) throw error;
    context.addIssue(error.message.trimStart());
  }
});

/** A row may hold what would be refused as ambiguous if it were saved today. */
export function readStoredSla(sla: Duration): Duration {
  return slaSchema.safeParse(sla).success ? sla : withStoredUnits(sla);
}

const defaultRulesSchema = z.strictObject(ruleFields).superRefine((rules, context) => {
  const times = {
    remindAfter: rules.remindAfter ?? [],
    escalate: rules.escalate?.map(({ after }) => after) ?? [],
    expireAfter: [rules.expireAfter ?? []].flat(),
  };
  for (const [name, given] of Object.entries(times))
    for (const time of given)
      for (const { message } of slaSchema.safeParse(time).error?.issues ?? [])
        context.addIssue({ code: 'custom', path: [name], message });
});

export const taskDefinitionSchema = z
  .strictObject({
    taskType: permanentNameSchema,
    name: idSchema,
    description: textSchema.nullable().default(null),
    form: permanentNameSchema,
    formType: z.enum(['system', 'tenant']).optional(),
    defaultPriority: prioritySchema.default('medium'),
    defaultSlaDays: z.int().min(1).max(36_500).nullish(),
    defaultSla: slaSchema.nullish(),
    defaultAssignment: assignToSchema.default({ roles: [], users: [] }),
    defaultRules: defaultRulesSchema.default({}),
    decideByLink: z.boolean().default(false),
  })
  .refine(({ defaultSlaDays, defaultSla }) => !defaultSlaDays || (defaultSla ?? null) === null, {
    path: ['defaultSla'],
    error: 'must not be given beside defaultSlaDays',
  });

/** What `put` takes. */
export const definitionChangeSchema = taskDefinitionSchema.safeExtend({ revision: revisionSchema.nullish() });

export type ParsedDefinition = z.output<typeof taskDefinitionSchema>;

export function withDefaults(
  given: ParsedDefinition,
  formType: NormalizedDefinition['formType'],
): NormalizedDefinition {
  const { defaultSlaDays, defaultSla } = given;
  const hasNoSla = defaultSlaDays === undefined && defaultSla === undefined;
  return {
    ...given,
    formType: given.formType ?? formType,
    defaultSlaDays: defaultSlaDays ?? null,
    defaultSla: hasNoSla ? builtInSla : (defaultSla ?? null),
  };
}

/** The definition of a task whose form came inline, with no type. */
export function temporaryDefinition(generatedName: string, name: string): NormalizedDefinition {
  const given = { taskType: generatedName, name, description: null, form: generatedName };
  const defaultAssignment = { roles: [], users: [] };
  return withDefaults(
    { ...given, defaultPriority: 'medium', defaultAssignment, defaultRules: {}, decideByLink: false },
    'tenant',
  );
}

export function slaOf({ defaultSla, defaultSlaDays }: NormalizedDefinition): Duration | null {
  return defaultSla ?? (defaultSlaDays === null ? null : `${defaultSlaDays} days`);
}
