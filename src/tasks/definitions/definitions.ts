import { z } from 'zod';
import type { Duration } from '../../core/duration.ts';
import { BatonflowError, listNames } from '../../core/errors.ts';
import { idSchema, textSchema } from '../../core/validation.ts';
import { sql } from '../../database/sql.ts';
import type { Queryable, Transaction } from '../../database/types.ts';
import type { Form } from '../../forms/form.ts';
import type { FormRegistry } from '../../forms/registry/registry.ts';
import type { FormVersion } from '../../forms/registry/version.ts';
import { assignmentSchema, prioritySchema } from '../fields.ts';
import type { Assignment, Priority } from '../task.ts';

/** A kind of task, for every tenant. */
export interface TaskDefinition {
  taskType: string;
  name: string;
  description?: string;
  /** The name of one of the engine's forms. */
  form: string;
  /** `medium` unless set. */
  defaultPriority?: Priority;
  /** Days until a task that gives no due date is due: 3 unless set, and never if null. */
  defaultSlaDays?: number | null;
  defaultAssignment?: Partial<Assignment>;
}

export const taskDefinitionSchema = z.strictObject({
  taskType: idSchema,
  name: idSchema,
  description: textSchema.optional(),
  form: idSchema,
  defaultPriority: prioritySchema.default('medium'),
  defaultSlaDays: z.int().min(1).max(36_500).nullable().default(3),
  defaultAssignment: assignmentSchema.default({ roles: [], users: [] }),
});

type Definition = z.output<typeof taskDefinitionSchema>;

/** What a new task takes from its definition. */
export interface ResolvedDefinition {
  taskType: string;
  name: string;
  description: string | undefined;
  priority: Priority;
  sla: Duration | null;
  assignment: Assignment;
  /** Undefined for the system's. */
  tenantDefinitionId: string | undefined;
  pin: FormVersion;
  form: Form;
  /** What must be stored with the task, when its form came inline. */
  temporary?: Temporary;
}

export interface Temporary {
  tenant: string;
}

/** The system's task definitions, from the configuration. */
export class TaskDefinitions {
  readonly #byType = new Map<string, Definition>();
  readonly #forms: FormRegistry;

  constructor(definitions: readonly Definition[], forms: FormRegistry) {
    this.#forms = forms;
    for (const definition of definitions) {
      const subject = `The task definition "${definition.taskType}"`;
      if (this.#byType.has(definition.taskType)) {
        throw new BatonflowError('invalid_configuration', `${subject} is given twice.`);
      }
      if (!forms.has(definition.form)) {
        throw new BatonflowError(
          'invalid_configuration',
          `${subject} names the form "${definition.form}". The forms are: ${listNames(forms.names)}.`,
        );
      }
      this.#byType.set(definition.taskType, definition);
    }
  }

  get types(): string[] {
    return [...this.#byType.keys()];
  }

  get(taskType: string): Definition {
    const definition = this.#byType.get(taskType);
    if (definition) return definition;
    throw new BatonflowError(
      'invalid_task',
      `The taskType "${taskType}" has no definition. The task types are: ${listNames(this.#byType.keys())}.`,
    );
  }

  /** Runs while a transition is worked out: it only reads, and an error stalls the run. */
  async resolve(
    db: Queryable,
    tenant: string,
    request: { taskType?: string; form?: object },
  ): Promise<ResolvedDefinition> {
    const { taskType, name, description, form, ...defaults } = this.get(request.taskType as string);
    const pin = this.#forms.current(form);
    return {
      taskType,
      name,
      description,
      priority: defaults.defaultPriority,
      sla: defaults.defaultSlaDays && `${defaults.defaultSlaDays} days`,
      assignment: defaults.defaultAssignment,
      tenantDefinitionId: undefined,
      pin,
      form: await this.#forms.load(db, { ...pin, tenant }),
    };
  }

  /** Runs in the transition's transaction, just before the tasks are inserted. */
  async storeTemporary(_tx: Transaction, _temporaries: readonly Temporary[]): Promise<void> {}

  async store(tx: Queryable): Promise<void> {
    for (const { taskType, name, description, form, ...defaults } of this.#byType.values()) {
      await tx.query(sql`
        insert into batonflow.system_workflow_task_definitions
          (task_type, name, description, form_id, default_priority, default_sla_days, default_assignment,
           created_at, updated_at)
        values (${taskType}, ${name}, ${description}, ${form}, ${defaults.defaultPriority}, ${defaults.defaultSlaDays},
                ${JSON.stringify(defaults.defaultAssignment)}, batonflow.now(), batonflow.now())
        on conflict (task_type) do update
          set name = excluded.name, description = excluded.description, form_id = excluded.form_id,
              default_priority = excluded.default_priority, default_sla_days = excluded.default_sla_days,
              default_assignment = excluded.default_assignment, updated_at = excluded.updated_at`);
    }
  }
}
