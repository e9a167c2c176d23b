import { createHash } from 'node:crypto';
import { z } from 'zod';
import { inSlices, type Pace } from '../../core/async.ts';
import { BatonflowError, type FieldIssue } from '../../core/errors.ts';
import { idSchema } from '../../core/validation.ts';
import { type Encoded, encode } from '../../database/codec.ts';
import { sql } from '../../database/sql.ts';
import type { ScopedTable } from '../../scopes/scoped-store.ts';
import type { Form } from '../form.ts';
import { plainSchema } from '../standard-schema.ts';

export const formsTable: ScopedTable = {
  system: sql`batonflow.system_workflow_form_definitions`,
  tenant: sql`batonflow.workflow_form_definitions`,
};

export const formVersionsTable: ScopedTable = {
  system: sql`batonflow.system_workflow_form_schemas`,
  tenant: sql`batonflow.workflow_form_schemas`,
};

/** Declared here because archiving a form has to look for the task definitions that use it. */
export const taskDefinitionsTable: ScopedTable = {
  system: sql`batonflow.system_workflow_task_definitions`,
  tenant: sql`batonflow.workflow_task_definitions`,
};

/** One immutable version of a form, the system's or the tenant's. */
export interface FormVersion {
  formType: 'system' | 'tenant';
  formId: string;
  formVersion: number;
}

export const formStatuses = ['draft', 'active', 'archived'] as const;

/** New tasks take what is `active`. A `draft` has never been active, and what is `archived` no longer is. */
export type FormStatus = (typeof formStatuses)[number];

/** Where a definition came from: the engine's configuration, a call at run time, or a workflow's inline form. */
export type DefinitionSource = 'configuration' | 'api' | 'inline';

export function formNotFound(name: string, version?: number): BatonflowError {
  const which = version === undefined ? '' : ` v${version}`;
  return new BatonflowError('form_not_found', `There is no form "${name}"${which} in this scope.`);
}

/** The prefix of the generated names of temporary forms and task types. */
export const temporaryPrefix = 'inline:';

export const permanentNameSchema: z.ZodString = idSchema
  .refine((name) => !name.startsWith(temporaryPrefix), `must not start with "${temporaryPrefix}"`)
  .refine((name) => name === name.trim(), 'must not begin or end with a space');

const objectSchema = z.record(z.string(), z.unknown());

export const contentFields = {
  jsonSchema: z.preprocess(plainSchema, objectSchema),
  uiSchema: objectSchema.default({}),
  defaultValues: objectSchema.default({}),
};

export const formDefinitionSchema: z.ZodType<Form & { name: string }> = z.strictObject({
  name: permanentNameSchema,
  ...contentFields,
});

/** The content of one version. */
export interface FormContent {
  form: Form;
  encoded: Encoded;
  digest: string;
}

export function formContentOf({ jsonSchema, uiSchema, defaultValues }: Form, subject: string): FormContent {
  const form = { jsonSchema, uiSchema, defaultValues };
  const encoded = encode(form, subject);
  return { form, encoded, digest: createHash('sha256').update(encoded).digest('base64url') };
}

/** Runs `checkForm`, which is loaded on demand because it is large and an engine without forms never needs it. */
export async function formIssuesOf(
  form: Form,
  canEncrypt: boolean,
  { pace, ...options }: { allowsMistakes?: boolean; lookups?: readonly string[]; pace?: Pace } = {},
): Promise<FieldIssue[]> {
  const { checkFormInSteps } = await import('../check/check-form.ts');
  return inSlices(checkFormInSteps(form, { canEncrypt, ...options }), pace);
}

/** Runs `mistakesIn`, for a form that is already stored. */
export async function mistakesOf(form: Form, pace?: Pace): Promise<FieldIssue[]> {
  return inSlices((await import('../check/check-form.ts')).mistakesIn(form), pace);
}

/** Runs `unknownWidgetsIn`, for a form or a document that has passed its check. */
export async function warningsOf(holder: object): Promise<FieldIssue[]> {
  return (await import('../check/widgets.ts')).unknownWidgetsIn(holder);
}
