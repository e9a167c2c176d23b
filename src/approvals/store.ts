import { z } from 'zod';
import type { Actor } from '../core/identity.ts';
import { type Page, type PageOptions, readCursor, toPage } from '../core/paging.ts';
import { revisionOf } from '../core/revision.ts';
import { foldText } from '../core/text.ts';
import { join, nothing, type Queryable, type Sql, sql } from '../database/sql.ts';
import { canonicalJson } from '../forms/json.ts';
import { type definitionFilterSchema, listVisible } from '../scopes/list.ts';
import { databaseNow, type ScopedStore, type ScopedTable } from '../scopes/scoped-store.ts';
import type { PolicyVersion } from './approval.ts';
import type { ApprovalPolicy } from './policy.ts';

export const policiesTable: ScopedTable = {
  system: sql`batonflow.system_approval_policies`,
  tenant: sql`batonflow.approval_policies`,
};

export interface PolicySummary extends PolicyVersion {
  title: string | null;
  /** Always false for a tenant's. */
  overridable: boolean;
  /** `reset` marks a tenant's return to the system's policy, and holds that policy as it was then. */
  source: 'configuration' | 'api' | 'reset';
  publishedBy: Actor;
  publishedAt: Date;
  /** Pass it to `publish`, so as not to overwrite someone else's change. */
  revision: string;
}

export interface StoredPolicy extends PolicySummary {
  policy: ApprovalPolicy;
  /** As it was published, or else as JSON. */
  text: string;
}

/** A scope's newest version of a policy. */
export interface PolicyHead extends PolicyVersion {
  store: ScopedStore;
  overridable: boolean;
  source: PolicySummary['source'];
  digest: string;
}

type SummaryRow = Omit<PolicySummary, 'publishedAt' | 'revision'> & { publishedAt: number; digest: string };

function summaryColumns({ scope }: ScopedStore): Sql {
  return sql`d.name, d.version, ${scope}::text as scope, d.title, d.overridable, d.source,
    concat(d.digest, ' ', hashtextextended(d.text, 0)) as digest,
    d.published_by::json as "publishedBy", d.published_at as "publishedAt"`;
}

/** The row's `digest` covers the text too, since its comments can change within a version. */
function toSummary({ digest, publishedAt, ...row }: SummaryRow): PolicySummary {
  return {
    ...row,
    publishedAt: new Date(publishedAt),
    revision: revisionOf([row.scope, row.version, digest]),
  };
}

/** A change of comments adds no row, so the versions' numbers alone would not order two publications. */
export async function lockPolicy(tx: Queryable, { scope }: ScopedStore, name: string): Promise<void> {
  await tx.query(
    sql`select pg_advisory_xact_lock(hashtextextended(${`batonflow policy ${name} ${scope}`}, 0))`,
  );
}

export function digestOf(policy: ApprovalPolicy): string {
  return revisionOf(canonicalJson(policy));
}

/** The newest version in each of these scopes that has the policy, in their order. */
export async function readHeads(
  db: Queryable,
  stores: readonly ScopedStore[],
  name: string,
  condition: Sql = nothing,
): Promise<PolicyHead[]> {
  if (stores.length === 0) return [];
  const selects = stores.map(
    (store) => sql`(select ${store.scope}::text as scope, version, overridable, source, digest
                      from ${store.rows(policiesTable)} and name = ${name} ${condition} order by version desc limit 1)`,
  );
  const rows = await db.query<Omit<PolicyHead, 'store' | 'name'>>(join(selects, ' union all '));
  return stores.flatMap((store) =>
    rows.filter(({ scope }) => scope === store.scope).map((row) => ({ ...row, name, store })),
  );
}

/** A tenant's own counts only while the system has no policy of that name, or one that is overridable, and until it is reset. */
export function headInUse(heads: readonly PolicyHead[]): PolicyHead | undefined {
  const system = heads.find(({ scope }) => scope === 'system');
  return system && (!system.overridable || heads[0]?.source === 'reset') ? system : heads[0];
}

interface NewVersion {
  policy: ApprovalPolicy;
  text?: string;
  version: number;
  source: PolicySummary['source'];
  actor: Actor;
}

/** Returns false if someone else has taken the version's number. */
export function insertVersion(
  tx: Queryable,
  store: ScopedStore,
  { policy, text, version, source, actor }: NewVersion,
): Promise<boolean> {
  const { name, title, description, overridable } = policy;
  return store.insert(tx, policiesTable, {
    name,
    version,
    title: title ?? null,
    overridable: store.kind === 'system' && overridable === true,
    content: JSON.stringify(policy),
    text: text ?? null,
    digest: digestOf(policy),
    search_text: foldText([name, title, description].join(' ')),
    source,
    published_by: JSON.stringify(actor),
    published_at: databaseNow,
  });
}

/** For a text that differs only in its comments or its layout, and so is no new version. */
export async function replaceText(
  tx: Queryable,
  { store, name, version }: PolicyHead,
  text: string,
): Promise<void> {
  await store.update(tx, policiesTable, sql`name = ${name} and version = ${version}`, { text });
}

export async function findVersion(
  db: Queryable,
  store: ScopedStore,
  name: string,
  version: number,
): Promise<StoredPolicy | undefined> {
  const [found] = await db.query<SummaryRow & { policy: ApprovalPolicy; text: string | null }>(sql`
    select ${summaryColumns(store)}, d.content::json as policy, d.text
      from ${store.rows(policiesTable)} and name = ${name} and version = ${version}`);
  if (!found) return undefined;
  const { policy, text, ...row } = found;
  return { ...toSummary(row), policy, text: text ?? JSON.stringify(policy, null, 2) };
}

export async function listPolicies(
  db: Queryable,
  own: ScopedStore,
  filter: Omit<z.output<typeof definitionFilterSchema>, 'temporary'>,
): Promise<Page<PolicySummary>> {
  const select = (store: ScopedStore): Sql => sql`
    ${summaryColumns(store)} from ${store.rows(policiesTable)}
     and not exists (select from ${policiesTable[store.kind]} n
                      where ${store.owns('n')} and n.name = d.name and n.version > d.version)`;
  const page = await listVisible<SummaryRow>(
    db,
    own,
    { ...filter, temporary: false },
    { key: sql`d.name`, select },
  );
  return { ...page, items: page.items.map(toSummary) };
}

export async function listVersions(
  db: Queryable,
  store: ScopedStore,
  name: string,
  { limit, cursor }: PageOptions & { limit: number },
): Promise<Page<PolicySummary>> {
  const before = readCursor(cursor, z.int32());
  const rows = await db.query<SummaryRow>(sql`
    select ${summaryColumns(store)} from ${store.rows(policiesTable)} and name = ${name}
           ${before === undefined ? nothing : sql`and version < ${before}`}
     order by version desc limit ${limit + 1}`);
  return toPage(rows.map(toSummary), limit, ({ version }) => version);
}
