import { BatonflowError, listNames } from '../../core/errors.ts';
import type { Actor } from '../../core/identity.ts';
import { foldText, truncateText } from '../../core/text.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import { changedBy, databaseNow, type ScopedStore } from '../../scopes/scoped-store.ts';
import type { Form } from '../form.ts';
import {
  type DefinitionSource,
  type FormContent,
  type FormStatus,
  formsTable,
  formVersionsTable,
  taskDefinitionsTable,
} from './definition.ts';

// Every change to a form holds the lock on its row, so versions are numbered without gaps or collisions.

/** Which form is being changed, by whom, and in which transaction. */
interface FormChange {
  tx: Queryable;
  store: ScopedStore;
  name: string;
  actor: Actor;
}

export interface LockedForm extends FormChange {
  status: FormStatus;
  source: DefinitionSource;
  activeVersion: number | null;
  latestVersion: number;
}

const maxTypesNamed = 20;
const maxCaptionLength = 1000;

export async function lockForm(change: FormChange): Promise<LockedForm | undefined> {
  const [row] = await change.tx.query<Omit<LockedForm, keyof FormChange>>(sql`
    select status, source, active_version as "activeVersion", latest_version as "latestVersion"
      from ${change.store.rows(formsTable)} and name = ${change.name} and source <> 'inline'
       for update`);
  return row && { ...change, ...row };
}

/** The content's version, if storing it from the configuration would change nothing. On Citus a lock needs other nodes. */
export async function findConfigured(
  { tx, store, name }: FormChange,
  { digest }: FormContent,
): Promise<number | undefined> {
  const [found] = await tx.query<{ version: number }>(sql`
    select v.version from ${formVersionsTable[store.kind]} v, ${store.rows(formsTable)} and ${store.owns('v')}
       and d.name = ${name} and v.form_id = d.name and v.digest = ${digest}
       and (d.active_version = v.version or (d.source <> 'configuration' and d.status <> 'draft'))`);
  return found?.version;
}

/** A new form has no version yet. The caller must add one before it commits. */
export async function lockOrCreateForm(change: FormChange, source: DefinitionSource): Promise<LockedForm> {
  const { tx, store, name, actor } = change;
  for (;;) {
    const locked = await lockForm(change);
    if (locked) return locked;
    const draft = { name, search_text: '', status: 'draft', latest_version: 0, source };
    await store.insert(tx, formsTable, { ...draft, created_at: databaseNow, ...changedBy(actor) });
  }
}

/** Returns the version that has this content, and adds it as a draft if there is none. */
export async function addVersion(
  { tx, store, name, actor, status }: LockedForm,
  { form, encoded, digest }: FormContent,
  text?: string,
): Promise<{ version: number; duplicate: boolean }> {
  const [known] = await tx.query<{ same: number | null; highest: number | null }>(sql`
    select max(version) filter (where digest = ${digest}) as same, max(version) as highest
      from ${store.rows(formVersionsTable)} and form_id = ${name}`);
  if (known?.same) return { version: known.same, duplicate: true };
  const version = (known?.highest ?? 0) + 1;
  await store.insert(tx, formVersionsTable, {
    form_id: name,
    version,
    digest,
    // System forms hold no tenant's data, so they are not encrypted.
    content: store.kind === 'system' ? String(encoded) : tx.vault.encrypt(encoded),
    text: text === undefined ? null : storedText(tx, store, text),
    was_active: false,
    created_by: JSON.stringify(actor),
    created_at: databaseNow,
  });
  const captions = status === 'draft' && captionsOf(name, form);
  const changes = { latest_version: version, ...captions, ...changedBy(actor) };
  await store.update(tx, formsTable, sql`name = ${name}`, changes);
  return { version, duplicate: false };
}

/** For a text that differs only in its comments or its layout, and so is no new version. */
export async function replaceText(
  { tx, store, name }: LockedForm,
  version: number,
  text: string,
): Promise<void> {
  const isVersion = sql`form_id = ${name} and version = ${version}`;
  await store.update(tx, formVersionsTable, isVersion, { text: storedText(tx, store, text) });
}

function storedText(tx: Queryable, store: ScopedStore, text: string): string {
  return store.kind === 'system' ? JSON.stringify(text) : tx.vault.encrypt(JSON.stringify(text));
}

export async function markActive(
  { tx, store, name, actor }: LockedForm,
  { version, digest, form }: { version: number; digest: string; form: Form },
  source: DefinitionSource,
): Promise<void> {
  const isFirstTime = sql`form_id = ${name} and version = ${version} and not was_active`;
  await store.update(tx, formVersionsTable, isFirstTime, { was_active: true });
  const active = { status: 'active', active_version: version, active_digest: digest, source };
  const changes = { ...active, ...captionsOf(name, form), ...changedBy(actor) };
  await store.update(tx, formsTable, sql`name = ${name}`, changes);
}

/** Saving a task definition takes a shared lock on its form, so none can be added after this check. */
export async function markArchived({ tx, store, name, actor }: LockedForm): Promise<void> {
  const usesForm = sql`form_id = ${name} and not removed and source <> 'inline'`;
  const isSystem = store.kind === 'system';
  const own = await tx.query<{ task_type: string }>(sql`
    select task_type from ${store.rows(taskDefinitionsTable)}
       and ${usesForm} and (${isSystem}::boolean or form_type = 'tenant')
     order by task_type limit ${maxTypesNamed}`);
  if (own.length > 0) throw inUse(name, `the task types ${listNames(own.map((row) => row.task_type))}`);
  if (isSystem) {
    const [other] = await tx.query<{ tenant: string; task_type: string }>(sql`
      select tenant, task_type from ${taskDefinitionsTable.tenant} where ${usesForm} and form_type = 'system' limit 1`);
    if (other) throw inUse(name, `the task type ${other.task_type} of tenant:${other.tenant}`);
  }
  const archived = { status: 'archived', active_version: null, active_digest: null, source: 'api' };
  await store.update(tx, formsTable, sql`name = ${name}`, { ...archived, ...changedBy(actor) });
}

/** The columns that a list shows and searches. */
function captionsOf(name: string, { jsonSchema }: Form): Record<string, string | null> {
  const [title = null, description = null] = [jsonSchema.title, jsonSchema.description].map((text) =>
    typeof text === 'string' ? truncateText(text, maxCaptionLength) : null,
  );
  return { title, description, search_text: foldText([name, title, description].join(' ')) };
}

function inUse(name: string, users: string): BatonflowError {
  const advice = 'Remove those definitions, or give them another form.';
  return new BatonflowError('form_in_use', `The form "${name}" is needed by ${users}. ${advice}`);
}
