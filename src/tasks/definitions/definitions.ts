import { isDeepStrictEqual } from 'node:util';
import { BatonflowError, hasCode, listNames } from '../../core/errors.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import { decisionOf } from '../../forms/decision.ts';
import type { Form } from '../../forms/form.ts';
import { getOwn } from '../../forms/json.ts';
import type { DefinitionSource, FormVersion } from '../../forms/registry/definition.ts';
import { configurationActor, type FormRegistry } from '../../forms/registry/registry.ts';
import { ScopedStore } from '../../scopes/scoped-store.ts';
import type { TaskHooks } from '../hooks/hooks.ts';
import { whyNoLink } from './decide-by-link.ts';
import { type NormalizedDefinition, type ParsedDefinition, withDefaults } from './definition.ts';
import { InlineForms, type TemporaryForm } from './inline-forms.ts';
import {
  columnsWithoutRules,
  type DefinitionRow,
  definitionColumns,
  describeTaskTypes,
  toDefinition,
  upsertDefinition,
} from './store.ts';

interface FoundDefinition {
  definition: NormalizedDefinition;
  /** Undefined for a system definition. */
  tenantDefinitionId: string | undefined;
}

interface TaskForm {
  pin: FormVersion;
  form: Form;
  /** Whether its form has a decision, or replaces a system form that has one. */
  isDeciding: boolean;
  /** What must be stored with the task, when its form came inline. */
  temporary?: TemporaryForm;
}

type ActiveVersion = FormVersion & { digest: string };

/** A definition, with the active versions of the forms that have its form's name. */
interface Candidate extends FoundDefinition {
  systemForm?: ActiveVersion;
  tenantForm?: ActiveVersion;
}

/** `effective` is the tenant's own definition, or else the system's. */
type Definitions = { effective: Candidate; system: Candidate | undefined };

interface CandidateRow extends DefinitionRow {
  id: string | null;
  systemSource: DefinitionSource | null;
  systemVersion: number | null;
  systemDigest: string;
  tenantVersion: number | null;
  tenantDigest: string;
}

/** Finds the definition and the form of a new task. */
export class TaskDefinitions {
  /** The definitions of this process's configuration, by type. */
  readonly configured = new Map<string, NormalizedDefinition>();
  readonly lookups: FormRegistry['lookups'];
  readonly hooks: TaskHooks;
  readonly #forms: FormRegistry;
  readonly #inlineForms: InlineForms;

  constructor(definitions: readonly ParsedDefinition[], forms: FormRegistry, hooks: TaskHooks) {
    this.hooks = hooks;
    this.#forms = forms;
    this.lookups = forms.lookups;
    this.#inlineForms = new InlineForms(forms.canEncrypt, forms.lookups.namesFor(false));
    for (const definition of definitions) {
      const subject = `The task definition "${definition.taskType}"`;
      if (this.configured.has(definition.taskType)) {
        throw new BatonflowError('invalid_configuration', `${subject} is given twice.`);
      }
      if (!forms.configured.has(definition.form)) {
        throw new BatonflowError(
          'invalid_configuration',
          `${subject} names the form "${definition.form}". The forms are: ${listNames(forms.configured.keys())}.`,
        );
      }
      const noLink = definition.decideByLink && whyNoLink(forms.configured.get(definition.form)?.form);
      if (noLink) throw new BatonflowError('invalid_configuration', `${subject}: decideByLink ${noLink}.`);
      this.configured.set(definition.taskType, withDefaults(definition, 'system'));
    }
  }

  /** Runs while a transition is computed, so it only reads, and an error stalls the run. */
  async resolve(
    db: Queryable,
    tenant: string,
    { taskType, form }: { taskType?: string; form?: object },
    runId?: string,
  ): Promise<FoundDefinition & TaskForm & { system?: NormalizedDefinition }> {
    if (!form) {
      const found = await this.#find(db, tenant, taskType as string);
      return {
        ...found.effective,
        system: found.system?.definition,
        ...(await this.#formOf(db, tenant, found)),
      };
    }
    const temporary = await this.#inlineForms.read(db, { tenant, runId }, form, taskType === undefined);
    const { definition, id, content } = temporary;
    const found = taskType === undefined ? undefined : await this.#find(db, tenant, taskType);
    const chosen = found?.effective ?? { definition, tenantDefinitionId: id };
    const pin: FormVersion = { formType: 'tenant', formId: definition.form, formVersion: 1 };
    const isDeciding = decisionOf(content.form) !== undefined;
    return {
      ...chosen,
      system: found?.system?.definition,
      pin,
      form: content.form,
      isDeciding,
      temporary,
    };
  }

  /** The form that a new task of the type would get. Undefined if asking for one would stall a run. */
  async formOf(db: Queryable, tenant: string | undefined, taskType: string): Promise<Form | undefined> {
    try {
      const found = await this.#find(db, tenant ?? '', taskType, columnsWithoutRules);
      return (await this.#formOf(db, tenant ?? '', found)).form;
    } catch (error) {
      if (!hasCode(error, 'invalid_task')) throw error;
      return undefined;
    }
  }

  async systemDefinitionOf(
    db: Queryable,
    tenant: string,
    taskType: string,
  ): Promise<NormalizedDefinition | undefined> {
    return (await this.#candidates(db, tenant, taskType)).system?.definition;
  }

  /** Saves the configured definitions, except those that were changed at run time. */
  async store(tx: Queryable): Promise<void> {
    for (const definition of this.configured.values()) {
      const options = { source: 'configuration', actor: configurationActor, replaces: 'configured' } as const;
      await upsertDefinition(tx, ScopedStore.system, definition, options);
    }
  }

  /** Why the tenant's tasks of this type may not use this form. Undefined if they may. */
  async conflictWithSystemForm(
    db: Queryable,
    tenant: string,
    taskType: string,
    form: Form,
  ): Promise<string | undefined> {
    const { system } = await this.#candidates(db, tenant, taskType);
    return system?.systemForm && decisionConflict(await this.#load(db, tenant, system.systemForm), form);
  }

  /**
   * The tenant's and the system's definition of a type, in one statement that reads no form's content. Where a row
   * follows the configuration, this process's configuration is used, so that two builds can run side by side.
   */
  async #candidates(
    db: Queryable,
    tenant: string,
    taskType: string,
    columns = definitionColumns,
  ): Promise<Partial<Definitions>> {
    const configured = this.configured.get(taskType);
    const rows = await db.query<CandidateRow>(sql`
      select c.*, s.source as "systemSource", s.active_version as "systemVersion", s.active_digest as "systemDigest",
             t.active_version as "tenantVersion", t.active_digest as "tenantDigest"
        from (select ${columns}, d.task_definition_id as id, d.form_id as wanted
                from batonflow.workflow_task_definitions d
               where d.tenant = ${tenant} and d.task_type = ${taskType} and not d.removed and not d.is_temporary
              union all
              select ${columns}, null,
                     coalesce(case when d.source = 'configuration' then ${configured?.form}::text end, d.form_id)
                from batonflow.system_workflow_task_definitions d
               where d.task_type = ${taskType} and not d.removed) c
        left join batonflow.system_workflow_form_definitions s on s.name = c.wanted
        left join batonflow.workflow_form_definitions t on t.tenant = ${tenant} and t.name = c.wanted`);
    const candidates = rows.map((row) => this.#toCandidate(row));
    const system = candidates.find(({ tenantDefinitionId }) => tenantDefinitionId === undefined);
    return { effective: candidates.find((each) => each !== system) ?? system, system };
  }

  #toCandidate(row: CandidateRow): Candidate {
    const definition =
      (row.source === 'configuration' && this.configured.get(row.taskType)) || toDefinition(row);
    const formId = definition.form;
    const configured = row.systemSource === 'configuration' ? this.#forms.configured.get(formId) : undefined;
    // The command line stores no configuration, so its forms have no version, and the deployed ones apply.
    const { version, digest } = configured?.version
      ? configured
      : { version: row.systemVersion, digest: row.systemDigest };
    return {
      definition,
      tenantDefinitionId: row.id ?? undefined,
      systemForm: version === null ? undefined : { formType: 'system', formId, formVersion: version, digest },
      tenantForm:
        row.tenantVersion === null
          ? undefined
          : { formType: 'tenant', formId, formVersion: row.tenantVersion, digest: row.tenantDigest },
    };
  }

  async #find(
    db: Queryable,
    tenant: string,
    taskType: string,
    columns = definitionColumns,
  ): Promise<Definitions> {
    const { effective, system } = await this.#candidates(db, tenant, taskType, columns);
    if (effective) return { effective, system };
    const validTypes = await describeTaskTypes(db, new ScopedStore(tenant));
    throw new BatonflowError('invalid_task', `The taskType "${taskType}" has no definition. ${validTypes}`);
  }

  async #formOf(db: Queryable, tenant: string, { effective, system }: Definitions): Promise<TaskForm> {
    const { definition, systemForm, tenantForm } = effective;
    const refuse = (problem: string): Error =>
      new BatonflowError(
        'invalid_task',
        `The form "${definition.form}" of the taskType "${definition.taskType}" ${problem}, then try again.`,
      );
    const fallback = effective === system ? systemForm : undefined;
    const active = definition.formType === 'system' ? systemForm : (tenantForm ?? fallback);
    if (!active) throw refuse('has no active version. Activate one');
    const form = await this.#load(db, tenant, active);
    const replaced =
      system?.systemForm && system.systemForm !== active && (await this.#load(db, tenant, system.systemForm));
    const conflict = replaced && decisionConflict(replaced, form);
    if (conflict) throw refuse(conflict);
    const { digest: _, ...pin } = active;
    return { pin, form, isDeciding: !!(decisionOf(form) ?? (replaced && decisionOf(replaced))) };
  }

  #load(db: Queryable, tenant: string, version: ActiveVersion): Promise<Form> {
    return this.#forms.loadByDigest(db, { ...version, tenant }, version.digest);
  }
}

/**
 * Why a tenant's form may not replace the system's, or undefined if it may. A workflow reads the system form's deciding
 * field, and would take the text "no" in place of a boolean as a yes. A form may leave that field out, but not
 * give it another meaning.
 */
function decisionConflict(system: Form, replacement: Form): string | undefined {
  const expected = decisionOf(system);
  if (expected?.approve === undefined) return undefined;
  const { field, approve } = expected;
  const [original, own] = [system, replacement].map(({ jsonSchema }) => getOwn(jsonSchema.properties, field));
  if (own === undefined) return undefined;
  const decision = decisionOf(replacement);
  const keepsType =
    typeof approve !== 'boolean' || isDeepStrictEqual(getOwn(own, 'type'), getOwn(original, 'type'));
  if (keepsType && decision?.field === field && isDeepStrictEqual(decision.approve, approve))
    return undefined;
  return (
    `gives "${field}" another meaning than the system's form, in which ${JSON.stringify(approve)} there approves. ` +
    'Keep that, or leave the field out'
  );
}
