import { z } from 'zod';
import { checkDeadline } from '../../calendars/calendars.ts';
import type { Duration } from '../../core/duration.ts';
import { BatonflowError } from '../../core/errors.ts';
import { isInstantText } from '../../core/instant.ts';
import { idSchema, textSchema } from '../../core/validation.ts';
import { lastingNameSchema } from '../../forms/registry/form-shape.ts';
import { assignmentSchema, prioritySchema } from '../fields.ts';
import type { Assignment, Priority } from '../task.ts';

/** A kind of task. */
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
  /** Days until a task that gives no due date is due: 3 unless set, and never if null. */
  defaultSlaDays?: number | null;
  /** In place of the days: any duration, such as `'4h'` or `'2 business days'`. */
  defaultSla?: Duration | null;
  defaultAssignment?: Partial<Assignment>;
}

/** A definition with its defaults filled in. */
export type Definition = Required<TaskDefinition> & { defaultAssignment: Assignment };

const usualSlaDays = 3;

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

export const taskDefinitionSchema = z
  .strictObject({
    taskType: lastingNameSchema,
    name: idSchema,
    description: textSchema.nullable().default(null),
    form: lastingNameSchema,
    formType: z.enum(['system', 'tenant']).optional(),
    defaultPriority: prioritySchema.default('medium'),
    defaultSlaDays: z.int().min(1).max(36_500).nullish(),
    defaultSla: slaSchema.nullish(),
    defaultAssignment: assignmentSchema.default({ roles: [], users: [] }),
  })
  .refine(({ defaultSlaDays, defaultSla }) => !defaultSlaDays || (defaultSla ?? null) === null, {
    path: ['defaultSla'],
    error: 'must not be given beside defaultSlaDays',
  });

export type GivenDefinition = z.output<typeof taskDefinitionSchema>;

export function withDefaults(given: GivenDefinition, formType: Definition['formType']): Definition {
  const { defaultSlaDays, defaultSla } = given;
  const hasNoSla = defaultSlaDays === undefined && defaultSla === undefined;
  return {
    ...given,
    formType: given.formType ?? formType,
    defaultSlaDays: hasNoSla ? usualSlaDays : (defaultSlaDays ?? null),
    defaultSla: defaultSla ?? null,
  };
}

/** The definition of a task whose form came inline, with no type. */
export function temporaryDefinition(generatedName: string, name: string): Definition {
  const given = { taskType: generatedName, name, description: null, form: generatedName };
  return withDefaults(
    { ...given, defaultPriority: 'medium', defaultAssignment: { roles: [], users: [] } },
    'tenant',
  );
}

export function slaOf({ defaultSla, defaultSlaDays }: Definition): Duration | null {
  return defaultSla ?? (defaultSlaDays === null ? null : `${defaultSlaDays} days`);
}
