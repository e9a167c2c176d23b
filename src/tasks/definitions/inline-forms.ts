import { LRUCache } from 'lru-cache';
import { NIL as nilUuid, v5 as uuidOfName } from 'uuid';
import { z } from 'zod';
import type { Pace } from '../../core/async.ts';
import { type FieldIssue, fieldError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { paced } from '../../core/pacer.ts';
import { truncateText } from '../../core/text.ts';
import { check } from '../../core/validation.ts';
import { decode } from '../../database/codec.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import type { Form } from '../../forms/form.ts';
import { heapBytesOf } from '../../forms/json.ts';
import {
  contentFields,
  type FormContent,
  formContentOf,
  formIssuesOf,
  temporaryPrefix,
  warningsOf,
} from '../../forms/registry/definition.ts';
import { keyOf, type RunKey } from '../../runs/run.ts';
import { beganInFormatOne, readRuns } from '../../runs/storage/runs-table.ts';
import { type NormalizedDefinition, temporaryDefinition } from './definition.ts';

/** An inline form, as it must be stored with its task. */
export interface TemporaryForm {
  tenant: string;
  /** Derived from the tenant and the form, so that equal forms share one row without a look-up. */
  id: string;
  content: FormContent;
  /** Its type and its form have the same generated name. */
  definition: NormalizedDefinition;
  /** False when the task has a type of its own. */
  needsDefinition: boolean;
}

interface CheckedContent {
  form: Form;
  issues: FieldIssue[];
  /** Its issues are all keywords that have no effect. */
  hasOnlyMistakes: boolean;
}

const inlineSchema = z.object({ form: z.strictObject({ name: z.string().optional(), ...contentFields }) });

const subject = 'The request';

/** Checks inline forms, each content once. */
export class InlineForms {
  readonly #canEncrypt: boolean;
  readonly #lookups: readonly string[];
  readonly #checked = new LRUCache<string, CheckedContent>({
    max: 1000,
    maxSize: 16 * limits.maxPayloadBytes,
  });

  constructor(canEncrypt: boolean, lookups: readonly string[]) {
    this.#lookups = lookups;
    this.#canEncrypt = canEncrypt;
  }

  async read(
    db: Queryable,
    { tenant, runId }: { tenant: string; runId?: string },
    given: object,
    needsDefinition: boolean,
  ): Promise<TemporaryForm> {
    const { name, ...fields } = check(inlineSchema, { form: given }, 'invalid_task', subject).form;
    const { encoded, digest } = formContentOf(fields, 'The form');
    let checked = this.#checked.get(digest);
    if (!checked) {
      // A copy, since the workflow may go on to change its own.
      const form = decode<Form>(encoded);
      const pace: Pace = (compute) => paced(db.fallbacks, tenant, compute);
      const options = { pace, lookups: this.#lookups };
      const issues = await formIssuesOf(form, this.#canEncrypt, options);
      const errors =
        issues.length > 0
          ? await formIssuesOf(form, this.#canEncrypt, { ...options, allowsMistakes: true })
          : [];
      const [warning] = issues.length === 0 ? await warningsOf(form) : [];
      if (warning)
        db.fallbacks.warn('widget_unknown', { tenant, runId, path: warning.path }, warning.message);
      checked = { form, issues, hasOnlyMistakes: errors.length === 0 };
      this.#checked.set(digest, checked, { size: 2 * heapBytesOf(form) });
    }
    const { form, issues, hasOnlyMistakes } = checked;
    if (issues.length > 0 && !(hasOnlyMistakes && runId && (await predatesMistakes(db, { tenant, runId })))) {
      const inForm = issues.map(({ path, message }) => ({ path: path ? `form.${path}` : 'form', message }));
      throw fieldError('invalid_task', `${subject} is not valid`, inForm);
    }
    const label = [name, form.jsonSchema.title].find((text) => typeof text === 'string' && text.trim());
    const displayName = truncateText(String(label ?? 'Task').trim(), limits.maxIdLength);
    const id = uuidOfName(JSON.stringify([tenant, displayName, digest]), nilUuid);
    const definition = temporaryDefinition(temporaryPrefix + id, displayName);
    return { tenant, id, content: { form, encoded, digest }, definition, needsDefinition };
  }
}

/**
 * A run that began under 0.1.0 must be able to finish. A document was checked when it was published, so one with
 * such a form is from 0.1.0 too. A run that is not stored yet is looked up again once it is.
 */
async function predatesMistakes(db: Queryable, run: RunKey): Promise<boolean> {
  const found = await readRuns<{ source: string }>(db, [run], sql`r.source`);
  return (found.get(keyOf(run))?.source ?? 'code') !== 'code' || beganInFormatOne(db, run);
}
