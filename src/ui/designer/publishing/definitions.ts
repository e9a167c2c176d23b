import { stringify } from 'yaml';
import { hasCode } from '../../../client/api-error.ts';
import type { Client } from '../../../client/client.ts';
import { eachItem } from '../../../client/paging.ts';
import type { DocumentIssue, StoredForm } from '../../../client/resources/definitions.ts';
import type { Actor } from '../../../client/types.ts';
import { limits } from '../../../core/limits.ts';
import { idSchema, isName } from '../../../core/validation.ts';
import type { DefinitionKind, DraftBase } from '../../../documents/definition-drafts.ts';
import { getOwn } from '../../../forms/json.ts';
import { editableText, setValue } from '../../../yaml/edit.ts';
import { maxSearchLength } from '../../common/inputs/search-input.tsx';
import { humanize } from '../../i18n/formats.ts';

// Workflows, forms and policies behind one set of functions, so that they are drafted, compared and published alike.

export type { DefinitionKind };

/** Without a scope or a version, the one that is in use. */
export interface Reference {
  name: string;
  scope?: 'system' | 'tenant' | 'code';
  version?: number;
}

export interface Version extends DraftBase {
  text: string;
  publishedBy: Actor;
  publishedAt: string;
  /** False if it is retired, archived or not active yet. */
  isLive: boolean;
}

export interface Published {
  name: string;
  scope: 'tenant';
  version: number;
}

export interface DefinitionCheck {
  issues: DocumentIssue[];
  warnings: DocumentIssue[];
  /** The built-in workflow that it would replace. */
  replaces?: { id: string };
}

export async function readVersion(
  client: Client,
  kind: DefinitionKind,
  reference: Reference,
): Promise<Version> {
  const { name, version } = reference;
  const scope = reference.scope === 'code' ? undefined : reference.scope;
  const { found, text, isLive } = await read();
  const { publishedBy, publishedAt, revision } = found;
  const owner = found.scope === 'system' ? 'system' : 'tenant';
  // An editor has only line feeds, and the server counts columns without a byte order mark.
  const plain = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  return {
    name,
    scope: owner,
    version: found.version,
    revision,
    text: plain,
    publishedBy,
    publishedAt,
    isLive,
  };

  async function read(): Promise<{
    found: Pick<StoredForm, 'scope' | 'version' | 'revision' | 'publishedBy' | 'publishedAt'>;
    text: string;
    isLive: boolean;
  }> {
    if (kind === 'workflow') {
      const from = scope ?? ((await exists(client, kind, name, 'tenant')) ? 'tenant' : 'system');
      const found = await client.documents.get(name, version, { scope: from }).catch((error) => {
        if (scope || from === 'system' || !hasCode(error, 'workflow_not_found')) throw error;
        return client.documents.get(name, version, { scope: 'system' });
      });
      return { found, text: readable(found.text), isLive: !found.retiredAt };
    }
    if (kind === 'form') {
      const found = await client.forms.get(name, { scope, version });
      return { found, text: formText(found), isLive: found.status === 'active' };
    }
    const found = await client.approvalPolicies.get(name, { scope, version });
    const { overridable: _, ...own } = found.policy;
    const wasObject = found.text === JSON.stringify(found.policy, null, 2);
    return { found, text: wasObject ? toYaml(own) : readable(found.text), isLive: true };
  }
}

/** What was published as an object is stored as one line of JSON, which no one can read or compare. */
function readable(text: string): string {
  const data = /^{.*}$/.test(text) ? dataOf(text) : undefined;
  return data && text === JSON.stringify(data) ? toYaml(data) : text;
}

function toYaml(data: unknown): string {
  return stringify(data, { lineWidth: 0, aliasDuplicateObjects: false });
}

function formText({ text, name, jsonSchema, uiSchema, defaultValues }: StoredForm): string {
  const extras = Object.entries({ uiSchema, defaultValues }).filter(
    ([, part]) => Object.keys(part).length > 0,
  );
  return text ?? toYaml({ name, jsonSchema, ...Object.fromEntries(extras) });
}

/** Undefined if there is no such definition, or no definition could have that name. */
export function ifAny<Found>(reading: Promise<Found>): Promise<Found | undefined> {
  return reading.catch((error) => {
    if (hasCode(error, 'workflow_not_found', 'form_not_found', 'policy_not_found', 'invalid_argument'))
      return undefined;
    throw error;
  });
}

/** Retired ones count too. It looks in the lists, since the browser would log a 404 as an error in the host's console. */
export async function exists(
  client: Client,
  kind: DefinitionKind,
  name: string,
  scope?: 'system' | 'tenant',
): Promise<boolean> {
  const limit = limits.maxPageSize;
  if (kind === 'workflow') {
    if (!isName(name)) return false;
    if (scope === 'tenant') return (await client.documents.list({ id: name, limit: 1 })).items.length > 0;
    // This list has only the version that comes first, so a system document that is overridden does not count.
    for await (const { id, source } of eachItem((page) => client.documents.workflows({ ...page, limit })))
      if (id === name) return !scope || source === scope;
    return false;
  }
  if (!idSchema.safeParse(name).success) return false;
  const api = kind === 'form' ? client.forms : client.approvalPolicies;
  const filter = { limit, scope, search: name.slice(0, maxSearchLength) };
  for await (const each of eachItem<{ name: string }>((page) => api.list({ ...page, ...filter })))
    if (each.name === name) return true;
  return false;
}

/** The version that is in use in a scope, or in either. */
export async function readIfAny(
  client: Client,
  kind: DefinitionKind,
  name: string,
  scope?: 'system' | 'tenant',
): Promise<Version | undefined> {
  const isThere = await exists(client, kind, name, scope);
  return isThere ? ifAny(readVersion(client, kind, { name, scope })) : undefined;
}

/** The version that publishing under this name would replace. A built-in workflow or form is not replaced, but overridden. */
export function readCurrent(
  client: Client,
  kind: DefinitionKind,
  name: string,
): Promise<Version | undefined> {
  return readIfAny(client, kind, name, kind === 'policy' ? undefined : 'tenant');
}

/** What an edit that begins now is based on. */
export function baseOf(current: Version | undefined, opened: Version): DraftBase {
  const { name, scope, version } = current ?? opened;
  return { name, scope, version, revision: current?.revision ?? null };
}

/** One more than the tenant's highest, retired versions included. */
export async function nextVersion(client: Client, kind: DefinitionKind, name: string): Promise<number> {
  if (!(await exists(client, kind, name, 'tenant'))) return 1;
  const { documents, forms, approvalPolicies } = client;
  const { items } = await (kind === 'workflow'
    ? documents.versions(name, { limit: 1 })
    : (kind === 'form' ? forms : approvalPolicies).versions(name, { scope: 'tenant', limit: 1 }));
  return (items[0]?.version ?? 0) + 1;
}

/** Only a workflow's text holds its version. */
export function withVersion(kind: DefinitionKind, text: string, version: number): string {
  return kind === 'workflow' && dataOf(text) ? setValue(text, ['version'], version) : text;
}

export function withName(kind: DefinitionKind, text: string, name: string): string {
  return setValue(text, [kind === 'workflow' ? 'id' : 'name'], name);
}

export function dataOf(text: string): unknown {
  return editableText(text)?.data;
}

export function nameIn(kind: DefinitionKind, data: unknown): string | undefined {
  const name = getOwn(data, kind === 'workflow' ? 'id' : 'name');
  return typeof name === 'string' && name !== '' ? name : undefined;
}

export function titleIn(kind: DefinitionKind, data: unknown): string | undefined {
  const title = getOwn(kind === 'form' ? getOwn(data, 'jsonSchema') : data, 'title');
  const name = nameIn(kind, data);
  return typeof title === 'string' && title.trim() !== '' ? title : name && humanize(name);
}

/** The server's check. It says nothing of a workflow's version, which is numbered when it is published. */
export async function checkDefinition(
  client: Client,
  kind: DefinitionKind,
  text: string,
): Promise<DefinitionCheck> {
  const api = { workflow: client.documents, form: client.forms, policy: client.approvalPolicies }[kind];
  const { issues, warnings = [], ...rest } = await api.check(text);
  return {
    ...rest,
    issues: issues.filter(({ path }) => kind !== 'workflow' || path !== 'version'),
    warnings,
  };
}

export async function publishDefinition(
  client: Client,
  kind: DefinitionKind,
  text: string,
  { revision, isInactive }: { revision: string | null; isInactive: boolean },
): Promise<Published & { duplicate: boolean }> {
  if (kind === 'workflow') {
    const { id, version, duplicate } = await client.documents.publish(text, { revision });
    return { name: id, scope: 'tenant', version, duplicate };
  }
  const { name, version, duplicate } = await (kind === 'form'
    ? client.forms.publish(text, { revision, draft: isInactive })
    : client.approvalPolicies.publish(text, { revision }));
  return { name, scope: 'tenant', version, duplicate };
}
