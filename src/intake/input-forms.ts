import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { type FieldIssue, fieldError } from '../core/errors.ts';
import { check } from '../core/validation.ts';
import { stringify } from '../database/codec.ts';
import { findsRow, type Queryable, rowsOf, sql } from '../database/sql.ts';
import type { Form, JsonSchema } from '../forms/form.ts';
import { attempt, memoize } from '../forms/json.ts';
import { contentFields, formIssuesOf, warningsOf } from '../forms/registry/definition.ts';
import { plainForm } from '../forms/standard-schema.ts';
import type { Lookups } from '../lookups/lookups.ts';
import type { VersionPin } from '../runs/catalog.ts';
import { describeWorkflow, type Workflow } from '../workflow/define-workflow.ts';

// The form of a workflow's input: from its definition, or as a process that has its code has stored it.

const wholeFormSchema = z.strictObject({ name: z.string().optional(), ...contentFields });

const needsSchema =
  'It is a uiSchema, and so needs an input that can be written as JSON Schema. Give it one, or a whole form';

/** Rules that JSON Schema cannot hold are left out. The schema itself applies them, after the form. */
function jsonSchemaOf(schema: StandardSchemaV1 | undefined): JsonSchema | undefined {
  const converter = (schema as StandardJSONSchemaV1 | undefined)?.['~standard'].jsonSchema;
  const converted = attempt(() => converter?.input({ target: 'draft-07' }));
  return converted && { ...converted };
}

/** Without an `inputForm` it is the bare schema, which a screen can show but no start is checked against. */
export const formOfInput: (workflow: Workflow) => Form | undefined = memoize((workflow: Workflow) => {
  const { input } = workflow;
  const inputForm = plainForm(workflow.inputForm ?? {});
  if ('jsonSchema' in inputForm) {
    const subject = `${describeWorkflow(workflow)}: its inputForm`;
    const { name: _, ...form } = check(wholeFormSchema, inputForm, 'invalid_configuration', subject);
    return form;
  }
  const jsonSchema = jsonSchemaOf(input);
  return jsonSchema && { jsonSchema, uiSchema: { ...inputForm }, defaultValues: {} };
});

export class InputForms {
  /** The unknown widgets of the workflows in code. */
  readonly warnings: (FieldIssue & { workflow: string; version: number })[] = [];
  readonly #inCode: readonly Workflow[];
  /** A deploy can change the form of a version. */
  readonly #stored = new LRUCache<string, { form?: Form }>({ max: 200, ttl: 10_000 });

  private constructor(inCode: readonly Workflow[]) {
    this.#inCode = inCode;
  }

  /** Throws for a workflow in code whose form cannot be used. */
  static async of(inCode: readonly Workflow[], canEncrypt: boolean, lookups: Lookups): Promise<InputForms> {
    const forms = new InputForms(inCode);
    for (const workflow of inCode.filter(({ inputForm }) => inputForm)) {
      const form = formOfInput(workflow);
      const issues = form
        ? await formIssuesOf(form, canEncrypt, { lookups: lookups.namesFor(false) })
        : [{ path: '', message: needsSchema }];
      if (issues.length > 0)
        throw fieldError('invalid_form', `${describeWorkflow(workflow)}: its inputForm is not valid`, issues);
      for (const warning of await warningsOf(form ?? {}))
        forms.warnings.push({ workflow: workflow.id, version: workflow.version, ...warning });
    }
    return forms;
  }

  /** For processes without the code. Call it once the workflows' versions are stored. */
  async store(tx: Queryable): Promise<void> {
    const rows = rowsOf('n', this.#inCode, {
      workflow_id: ['text', ({ id }) => id],
      version: ['int', ({ version }) => version],
      form: ['text', (workflow) => workflow.inputForm && stringify(formOfInput(workflow))],
    });
    const differs = sql`w.workflow_id = n.workflow_id and w.version = n.version and w.input_form is distinct from n.form`;
    if (!(await findsRow(tx, sql`select from batonflow.workflow_versions w, ${rows} where ${differs}`)))
      return;
    await tx.query(
      sql`update batonflow.workflow_versions w set input_form = n.form from ${rows} where ${differs}`,
    );
  }

  /** The form that inputs are checked against. `workflow` is undefined if this process lacks the code. */
  async find(db: Queryable, pin: VersionPin, workflow: Workflow | undefined): Promise<Form | undefined> {
    if (workflow) return workflow.inputForm && formOfInput(workflow);
    const key = `${pin.workflowId}@${pin.version}`;
    const known = this.#stored.get(key);
    if (known) return known.form;
    const [row] = await db.query<{ form: Form | null }>(sql`
      select input_form::json as form from batonflow.workflow_versions
       where workflow_id = ${pin.workflowId} and version = ${pin.version}`);
    const form = row?.form ?? undefined;
    if (row) this.#stored.set(key, { form });
    return form;
  }
}
