import { LRUCache } from 'lru-cache';
import { NIL as nilUuid, v5 as uuidOfName } from 'uuid';
import { z } from 'zod';
import { type FieldIssue, fieldError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { check, fitText } from '../../core/validation.ts';
import { decode } from '../../database/codec.ts';
import type { Form } from '../../forms/form.ts';
import {
  type Content,
  contentFields,
  contentOf,
  issuesOf,
  temporaryPrefix,
} from '../../forms/registry/form-shape.ts';
import { type Definition, temporaryDefinition } from './definition.ts';

/** An inline form, as it must be stored with its task. */
export interface Temporary {
  tenant: string;
  /** Follows from the tenant and the form, so that equal forms meet in one row without a look-up. */
  id: string;
  content: Content;
  /** Its type and its form have the same generated name. */
  definition: Definition;
  /** False when the task has a type of its own. */
  needsDefinition: boolean;
}

const inlineSchema = z.object({ form: z.strictObject({ name: z.string().optional(), ...contentFields }) });

const subject = 'The request';

/** Checks inline forms, each content once. */
export class InlineForms {
  readonly #canEncrypt: boolean;
  readonly #verdicts = new LRUCache<string, { form: Form; issues: FieldIssue[] }>({
    max: 1000,
    maxSize: 8 * limits.maxPayloadBytes,
  });

  constructor(canEncrypt: boolean) {
    this.#canEncrypt = canEncrypt;
  }

  async read(tenant: string, given: object, needsDefinition: boolean): Promise<Temporary> {
    const { name, ...fields } = check(inlineSchema, { form: given }, 'invalid_task', subject).form;
    const { encoded, digest } = contentOf(fields, 'The form');
    let verdict = this.#verdicts.get(digest);
    if (!verdict) {
      // A copy, since the workflow may go on to change its own.
      const form = decode<Form>(encoded);
      verdict = { form, issues: await issuesOf(form, this.#canEncrypt) };
      this.#verdicts.set(digest, verdict, { size: encoded.length });
    }
    const { form, issues } = verdict;
    if (issues.length > 0) {
      const inForm = issues.map(({ path, message }) => ({ path: path ? `form.${path}` : 'form', message }));
      throw fieldError('invalid_task', `${subject} is not valid`, inForm);
    }
    const label = [name, form.jsonSchema.title].find((text) => typeof text === 'string' && text.trim());
    const shown = fitText(String(label ?? 'Task').trim(), limits.maxIdLength);
    const id = uuidOfName(JSON.stringify([tenant, shown, digest]), nilUuid);
    const definition = temporaryDefinition(temporaryPrefix + id, shown);
    return { tenant, id, content: { form, encoded, digest }, definition, needsDefinition };
  }
}
