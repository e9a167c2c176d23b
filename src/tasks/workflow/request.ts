import { z } from 'zod';
import type { Deadline } from '../../core/time.ts';
import { idSchema } from '../../core/validation.ts';
import type { FormOrSchema, InlineForm } from '../../forms/form.ts';
import { eligibleIfSchema } from '../rules/eligibility.ts';
import {
  assignmentSchema,
  assignToSchema,
  deadlineSchema,
  namesSchema,
  prioritySchema,
  shownTextSchema,
} from '../schemas.ts';
import type { Assignment, AssignTo, Priority } from '../task.ts';

/** One step of a task's escalation. */
export interface Escalation {
  after: Deadline;
  /** Who joins the assignees. A claim is released, so that they can act. */
  to?: Partial<Assignment> & { assigneeManager?: boolean };
  /** Raises the priority. */
  priority?: Priority;
}

/** Times count from the task's creation, and may be in business time, as in `'2 business days'`. */
export interface TaskRules {
  /** How many people must approve. 1 unless set. */
  quorum?: number;
  /** Whether one rejection decides. True unless set. If false, rejecting needs a quorum too. */
  veto?: boolean;
  /** People who can neither see nor decide it, in person or through anyone else. */
  exclude?: readonly string[];
  /** Excludes the person who started the run. Unless set, it is true if the form has a decision. */
  excludeRequester?: boolean;
  /** An expression on `person` and `contextData`, which must be true of whoever answers. It needs a directory. */
  eligibleIf?: string;
  /** People who may see it and comment, even if they are excluded. */
  watchers?: readonly string[];
  /** Makes the person who started the run a watcher. */
  showToRequester?: boolean;
  /** Whether a delegate or a substitute may answer. True unless set. */
  delegable?: boolean;
  remindAfter?: Deadline | readonly Deadline[];
  escalate?: Escalation | readonly Escalation[];
  /** Ends the task for good, without a decision. Never, unless set. */
  expireAfter?: Deadline;
}

export interface TaskDetails extends TaskRules {
  /** In place of the definition's `decideByLink`. */
  decideByLink?: boolean;
  /** The definition's name unless set. */
  title?: string;
  description?: string;
  priority?: Priority;
  /** Null for none. */
  dueDate?: Deadline | null;
  assignTo?: AssignTo;
  /** What the person is shown beside the form. They learn nothing else of the run, apart from its state. */
  contextData?: Record<string, unknown>;
}

export interface HumanTaskRequest extends TaskDetails {
  taskType: string;
}

export interface InlineTaskRequest<Form extends FormOrSchema = InlineForm> extends TaskDetails {
  form: Form;
  /** A definition to take the type and the defaults from. Left out, a temporary one is made. */
  taskType?: string;
}

export const maxQuorum = 25;
export const maxAlarms = 20;

const alarmList = <Item>(item: z.ZodType<Item, unknown>): z.ZodOptional<z.ZodType<Item[], unknown>> =>
  z.preprocess((given) => (Array.isArray(given) ? given : [given]), z.array(item).max(maxAlarms)).optional();

const escalationSchema = z
  .strictObject({
    after: deadlineSchema,
    to: assignmentSchema.extend({ assigneeManager: z.boolean().optional() }).prefault({}),
    priority: prioritySchema.optional(),
  })
  .refine(
    ({ to, priority }) => to.roles.length + to.users.length > 0 || to.assigneeManager || priority,
    'must name people or a priority',
  );

/** A rule that is left out comes from the task's definition. */
export const ruleFields = {
  quorum: z.int().min(1).max(maxQuorum).optional(),
  veto: z.boolean().optional(),
  exclude: namesSchema.unwrap().optional(),
  excludeRequester: z.boolean().optional(),
  eligibleIf: eligibleIfSchema.optional(),
  watchers: namesSchema.unwrap().optional(),
  showToRequester: z.boolean().optional(),
  delegable: z.boolean().optional(),
  remindAfter: alarmList(deadlineSchema),
  escalate: alarmList(escalationSchema),
  expireAfter: deadlineSchema.optional(),
};

export type ParsedRules = z.output<z.ZodObject<typeof ruleFields>>;

/** What can be given at creation, and changed later. */
export const changeableFields = {
  title: shownTextSchema.optional(),
  description: shownTextSchema.optional(),
  priority: prioritySchema.optional(),
  dueDate: deadlineSchema.nullish(),
  assignTo: assignToSchema.optional(),
};

export const requestSchema = z
  .strictObject({
    taskType: idSchema.optional(),
    form: z.looseObject({}).optional(),
    // Only an approval gives this.
    stage: z
      .strictObject({
        approvalId: z.guid(),
        name: idSchema,
        parallel: z.enum(['distinct', 'overlapping']).optional(),
        byTenant: z.boolean().optional(),
      })
      .optional(),
    contextData: z.record(z.string(), z.unknown()).default({}),
    decideByLink: z.boolean().optional(),
    ...changeableFields,
    ...ruleFields,
  })
  .refine(({ taskType, form }) => taskType !== undefined || form, {
    path: ['taskType'],
    error: 'is required without a form',
  });
