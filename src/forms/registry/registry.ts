import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { BatonflowError, fieldError } from '../../core/errors.ts';
import { idSchema } from '../../core/validation.ts';
import { decode, type Encoded, encode } from '../../database/codec.ts';
import { sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';
import type { Form, FormDefinition } from '../form.ts';
import type { FormVersion } from './version.ts';

const objectSchema = z.record(z.string(), z.unknown());

export const formDefinitionSchema: z.ZodType<Required<FormDefinition>> = z.strictObject({
  name: idSchema,
  jsonSchema: objectSchema,
  uiSchema: objectSchema.default({}),
  defaultValues: objectSchema.default({}),
});

/** Forms by immutable version. A task keeps the version that it was created with, whatever is deployed later. */
export class FormRegistry {
  readonly #configured = new Map<string, { content: Encoded; version?: number }>();
  readonly #loaded = new LRUCache<string, Form>({ max: 500 });

  static async of(
    definitions: readonly Required<FormDefinition>[],
    abilities: { canEncrypt: boolean },
  ): Promise<FormRegistry> {
    const registry = new FormRegistry();
    for (const { name, ...form } of definitions) {
      if (registry.has(name))
        throw new BatonflowError('invalid_configuration', `The form "${name}" is given twice.`);
      const content = encode(form, `The form "${name}"`);
      // Loaded on demand, since it is large and an engine without forms has no use for it.
      const issues = (await import('../check-form.ts')).checkForm(form, abilities);
      if (issues.length > 0)
        throw fieldError('invalid_configuration', `The form "${name}" is not valid`, issues);
      registry.#configured.set(name, { content });
    }
    return registry;
  }

  get names(): Iterable<string> {
    return this.#configured.keys();
  }

  has(name: string): boolean {
    return this.#configured.has(name);
  }

  /** The version that this process's configuration holds. Known once `store` has run. */
  current(formId: string): FormVersion {
    return { formType: 'system', formId, formVersion: this.#configured.get(formId)?.version as number };
  }

  /** Adds a version for each form whose content is new. `tx` must hold the set-up lock. */
  async store(tx: Queryable): Promise<void> {
    for (const [formId, form] of this.#configured) {
      const digest = createHash('sha256').update(form.content).digest('base64url');
      const versions = await tx.query<{ version: number; digest: string }>(sql`
        select version, digest from batonflow.system_workflow_form_schemas where form_id = ${formId}`);
      form.version = versions.find((stored) => stored.digest === digest)?.version;
      if (form.version) continue;
      form.version = versions.length + 1;
      await tx.query(sql`
        insert into batonflow.system_workflow_form_schemas (form_id, version, digest, content, created_at)
        values (${formId}, ${form.version}, ${digest}, ${form.content}, batonflow.now())`);
    }
  }

  /** Gives the same object for a version each time, and no one may change it. */
  async load(db: Queryable, { formId, formVersion }: FormVersion & { tenant: string }): Promise<Form> {
    const key = `${formVersion}:${formId}`;
    let form = this.#loaded.get(key);
    if (!form) {
      const [row] = await db.query<{ content: Encoded }>(sql`
        select content from batonflow.system_workflow_form_schemas where form_id = ${formId} and version = ${formVersion}`);
      form = decode<Form>((row as { content: Encoded }).content);
      this.#loaded.set(key, form);
    }
    return form;
  }
}
