import { z } from 'zod';
import type { Pace } from '../core/async.ts';
import { BatonflowError, hasCode, quote } from '../core/errors.ts';
import { FairSemaphore } from '../core/fair-semaphore.ts';
import type { Actor } from '../core/identity.ts';
import { paced } from '../core/pacer.ts';
import { type Page, type PageOptions, pageFields } from '../core/paging.ts';
import { requireRevision, revisionSchema } from '../core/revision.ts';
import { check, idSchema, isName } from '../core/validation.ts';
import { readClock } from '../database/clock.ts';
import type { Queryable, Tx } from '../database/sql.ts';
import { checkWrite, type WriteOptions, writeFields } from '../database/write-options.ts';
import { getOwn } from '../forms/json.ts';
import type { Finding, Mention } from '../forms/shapes/findings.ts';
import { type DefinitionFilter, definitionFilterSchema } from '../scopes/list.ts';
import { ScopedStore, type ScopeOption, scopeSchema } from '../scopes/scoped-store.ts';
import type { ReachDependencies } from '../tasks/review/reach.ts';
import { findUnknownPeople, namesAnyone } from '../tasks/workflow/written.ts';
import { checkMentions, createNameCheck } from '../tasks/workflow/written-names.ts';
import type { Problem } from '../yaml/problems.ts';
import type { PolicyVersion } from './approval.ts';
import { createHeadcountCheck } from './headcount.ts';
import type { ApprovalPolicies } from './policies.ts';
import { type ApprovalPolicy, policyNotFound, stagesIn } from './policy.ts';
import { findPolicyMistakes } from './policy-mistakes.ts';
import { type PolicyPreview, type PolicyPreviewRequest, previewStages } from './preview.ts';
import { invalidPolicy, type PolicyIssue, type PolicyReading, readPolicy } from './read-policy.ts';
import { checkDirectoryUse, checkNoLinks, checkTaskTypes } from './references.ts';
import {
  digestOf,
  findVersion,
  headInUse,
  insertVersion,
  listPolicies,
  listVersions,
  lockPolicy,
  type PolicyHead,
  type PolicySummary,
  readHeads,
  replaceText,
  type StoredPolicy,
} from './store.ts';
import { warningsOf } from './warnings.ts';

export interface PolicyPublication extends PolicyVersion {
  /** True when the newest version already had this content. */
  duplicate: boolean;
  warnings: PolicyIssue[];
}

export interface PolicyCheck {
  /** Any of these keeps it from being published. */
  issues: PolicyIssue[];
  /** What is probably a mistake, such as a misspelt field. */
  warnings: PolicyIssue[];
}

export type PolicyFilter = Omit<DefinitionFilter, 'temporary'>;

/** Reads one scope's approval policies and the system's, and changes only its own. A policy is an object, or YAML or JSON text. */
export interface ApprovalPoliciesApi {
  /**
   * Adds a version, which new approvals take. With the `revision` that `get` returned, or null if there must be no such
   * policy yet, someone else's change is `version_conflict`.
   */
  publish(
    policy: string | ApprovalPolicy,
    options?: WriteOptions & { revision?: string | null },
  ): Promise<PolicyPublication>;
  /** Returns a tenant to the system's policy, and to its later versions. The tenant's own versions can still be read. */
  reset(name: string, options?: WriteOptions & { revision?: string }): Promise<void>;
  /** Returns what `publish` would refuse and warn of, and stores nothing. */
  check(policy: string | ApprovalPolicy): Promise<PolicyCheck>;
  /** Returns the version that a new approval would take, unless the options name another. */
  get(name: string, options?: ScopeOption & { version?: number }): Promise<StoredPolicy>;
  /** The newest version of each. */
  list(filter?: PolicyFilter): Promise<Page<PolicySummary>>;
  /** The newest first. */
  versions(name: string, options?: ScopeOption & PageOptions): Promise<Page<PolicySummary>>;
  /** Says who would be asked, and why. It takes a policy's name, or one that is not published yet. Only the system's API takes a `tenant`, and needs it. */
  preview(
    policy: string | ApprovalPolicy,
    request: PolicyPreviewRequest & { tenant?: string },
  ): Promise<PolicyPreview>;
}

export const policyFilterSchema = definitionFilterSchema.omit({ temporary: true });
export const policyPreviewFields = {
  requester: idSchema.optional(),
  contextData: z.record(z.string(), z.unknown()).optional(),
};

const publishSchema = z.strictObject({ ...writeFields, revision: revisionSchema.nullish() });
const getSchema = z.strictObject({ version: z.int32().min(1).optional(), scope: scopeSchema });
const versionsSchema = z.strictObject({ ...pageFields, scope: scopeSchema });

/** Reading a text holds a hundred times its memory, so each tenant reads one at a time. */
const readings = new FairSemaphore({ perOwner: 1 });

export function createApprovalPoliciesApi(
  deps: ReachDependencies & { approvalPolicies: ApprovalPolicies },
  tenant: string | undefined,
  actor: Actor,
): ApprovalPoliciesApi {
  const { database, approvalPolicies, taskDefinitions, people } = deps;
  const own = new ScopedStore(tenant);
  const pace: Pace = (compute) => paced(database.fallbacks, tenant ?? '', compute);
  const previewSchema = z
    .strictObject(policyPreviewFields)
    .extend(tenant === undefined ? { tenant: idSchema } : {});

  /** Adds the problems that depend on what is stored. */
  async function read(given: unknown, db: Queryable): Promise<PolicyReading & { heads: PolicyHead[] }> {
    const reading = await readings.run(own.scope, () => readPolicy(given, pace));
    const [name, stages] = [getOwn(reading.policy, 'name'), getOwn(reading.policy, 'stages')];
    const heads = isName(name) ? await readHeads(db, own.visible(), name) : [];
    reading.problems.push(
      ...checkReplacement(heads),
      ...checkDirectoryUse(stages, people.hasDirectory),
      ...(tenant === undefined ? [] : checkNoLinks(stages)),
      ...(await checkTaskTypes(
        stages,
        (taskType) => taskDefinitions.formOf(db, tenant, taskType),
        (taskType) => (tenant === undefined ? undefined : taskDefinitions.hooks.whyClosedToTenants(taskType)),
      )),
    );
    return { ...reading, heads };
  }

  function checkReplacement(heads: readonly PolicyHead[]): Problem[] {
    if (tenant === undefined || !heads.some(({ scope, overridable }) => scope === 'system' && !overridable))
      return [];
    return [
      { path: ['name'], message: 'belongs to a system policy that is not overridable. Choose another name' },
    ];
  }

  async function examine(given: unknown, tx?: Tx): Promise<PolicyCheck & PolicyReading> {
    const db = database.reader(tx);
    const reading = await read(given, db);
    const { policy, problems, heads, locate } = reading;
    const stages = getOwn(policy, 'stages');
    const findings = await findPolicyMistakes(
      stages,
      (type) => hasAssignee(db, type),
      tenant === undefined,
      pace,
    );
    const earlier: ApprovalPolicy[] = [];
    for (const head of heads) earlier.push(await approvalPolicies.load(db, head));
    const ofNames = await unknownPeople(stages, findings.mentions, earlier);
    if (tenant !== undefined) ofNames.push(...(await createHeadcountCheck(people, tenant)(policy, [])));
    const warnings: Problem[] = [];
    const isSound = problems.length === 0;
    // What is already published stays a duplicate, whatever has been learnt since.
    const isStored =
      isSound && heads.some(({ scope, digest }) => scope === own.scope && digest === digestOf(policy));
    const reported = new Set(problems.map(({ path }) => String(path)));
    for (const { path, message, isCertain } of [...findings.all, ...ofNames])
      if (!reported.has(String(path))) (isCertain && !isStored ? problems : warnings).push({ path, message });
    if (isSound) {
      const now = await readClock(db);
      warnings.push(...(await pace(() => warningsOf(policy, earlier, now))));
    }
    return { ...reading, issues: locate(problems), warnings: locate(warnings) };
  }

  async function hasAssignee(db: Queryable, taskType: string): Promise<boolean | undefined> {
    if (!idSchema.safeParse(taskType).success || !(await taskDefinitions.formOf(db, tenant, taskType)))
      return undefined;
    const { definition } = await taskDefinitions.resolve(db, tenant ?? '', { taskType });
    return namesAnyone(definition.defaultAssignment);
  }

  /** Neither a directory that is down, nor an assignee that `earlier` already names, keeps anyone from correcting a policy. */
  async function unknownPeople(
    stages: unknown,
    mentions: readonly Mention[],
    earlier: readonly ApprovalPolicy[],
  ): Promise<Finding[]> {
    if (tenant === undefined) return [];
    const checkName = createNameCheck(people, tenant);
    const inherited = new Set<string>();
    for (const each of earlier)
      await findUnknownPeople(
        stagesIn(each.stages),
        async (list, name) => void inherited.add(`${list} ${name}`),
      );
    const assigned = async (areNew: boolean): Promise<Finding[]> => {
      const found = await findUnknownPeople(stagesIn(stages), async (list, name) =>
        inherited.has(`${list} ${name}`) === areNew ? undefined : (await checkName(list, name))?.message,
      );
      return found.map((each) => ({ ...each, isCertain: areNew }));
    };
    try {
      return [
        ...(await assigned(true)),
        ...(await assigned(false)),
        ...(await checkMentions(mentions, checkName)),
      ];
    } catch (error) {
      if (!hasCode(error, 'directory_unavailable')) throw error;
      const message = 'Its roles and people were not checked, since the directory did not answer';
      return [{ path: [], message, isCertain: false }];
    }
  }

  async function addVersion(
    tx: Queryable,
    { policy, text }: PolicyReading,
    revision: string | null | undefined,
  ): Promise<Omit<PolicyPublication, 'warnings'>> {
    const { name } = policy;
    await lockPolicy(tx, own, name);
    // A publication that loses its number to the configuration's reads again.
    for (;;) {
      const heads = await readHeads(tx, own.visible(), name);
      const newest = heads.find(({ scope }) => scope === own.scope);
      const head = headInUse(heads);
      const inUse = head && (await findVersion(tx, head.store, name, head.version));
      const isSame = newest?.digest === digestOf(policy) && newest.source !== 'reset';
      // Only an author who has read the policy may change its comments.
      const isReworded = revision !== undefined && text !== undefined && text !== inUse?.text;
      if (!isSame || isReworded)
        requireRevision(revision, inUse?.revision ?? null, `The approval policy "${name}"`);
      if (isSame) {
        if (isReworded) await replaceText(tx, newest, text);
        return { name, version: newest.version, scope: own.scope, duplicate: true };
      }
      const version = (newest?.version ?? 0) + 1;
      if (await insertVersion(tx, own, { policy, text, version, source: 'api', actor }))
        return { name, version, scope: own.scope, duplicate: false };
    }
  }

  async function addReset(tx: Queryable, name: string, revision: string | null | undefined): Promise<void> {
    await lockPolicy(tx, own, name);
    for (;;) {
      const heads = await readHeads(tx, own.visible(), name);
      const [system, inUse] = [heads.find(({ scope }) => scope === 'system'), headInUse(heads)];
      if (!inUse) throw policyNotFound(name);
      if (!system || tenant === undefined)
        throw new BatonflowError(
          'invalid_argument',
          `The approval policy ${quote(name)} replaces no system policy, so it cannot be reset. Publish an earlier version again.`,
        );
      const newest = heads[0] as PolicyHead;
      if (newest === system || newest.source === 'reset') return;
      const current = await findVersion(tx, inUse.store, name, inUse.version);
      requireRevision(revision, current?.revision ?? null, `The approval policy "${name}"`);
      const policy = await approvalPolicies.load(tx, system);
      if (await insertVersion(tx, own, { policy, version: newest.version + 1, source: 'reset', actor }))
        return;
    }
  }

  async function requireHead(name: string, scope: string | undefined): Promise<PolicyHead> {
    check(idSchema, name, 'invalid_argument', "The policy's name");
    const head = headInUse(await readHeads(database.reader(), own.visible(scope), name));
    if (!head) throw policyNotFound(name);
    return head;
  }

  return {
    async publish(given, options) {
      const { tx, revision } = checkWrite(database, 'approvalPolicies.publish', publishSchema, options);
      const examined = await examine(given, tx);
      if (examined.issues.length > 0) throw invalidPolicy(examined.issues);
      return {
        ...(await database.write(tx, (db) => addVersion(db, examined, revision))),
        warnings: examined.warnings,
      };
    },
    async reset(name, options) {
      const { tx, revision } = checkWrite(database, 'approvalPolicies.reset', publishSchema, options);
      check(idSchema, name, 'invalid_argument', "The policy's name");
      await database.write(tx, (db) => addReset(db, name, revision));
    },
    async check(given) {
      try {
        const { issues, warnings } = await examine(given);
        return { issues, warnings };
      } catch (error) {
        if (!hasCode(error, 'invalid_policy')) throw error;
        return { issues: error.issues, warnings: [] };
      }
    },
    async get(name, options = {}) {
      const { version, scope } = check(getSchema, options, 'invalid_argument', 'The policy to get');
      const head = await requireHead(name, scope);
      const found = await findVersion(database.reader(), head.store, name, version ?? head.version);
      if (!found) throw policyNotFound(name, '', version);
      return found;
    },
    list: async (filter = {}) =>
      listPolicies(
        database.reader(),
        own,
        check(policyFilterSchema, filter, 'invalid_argument', 'The filter'),
      ),
    async versions(name, options = {}) {
      const { scope, ...page } = check(versionsSchema, options, 'invalid_argument', 'The page');
      return listVersions(database.reader(), (await requireHead(name, scope)).store, name, page);
    },
    async preview(given, options) {
      const request = check(previewSchema, options ?? {}, 'invalid_argument', 'The request to preview');
      const where = tenant ?? (options.tenant as string);
      const db = database.reader();
      if (isName(given)) {
        const { head, policy } = await approvalPolicies.inUse(db, own, given);
        const { name, version, scope } = head;
        const stages = await previewStages(deps, where, { policy, byTenant: scope !== 'system' }, request);
        return { policy: { name, version, scope }, stages };
      }
      const { policy, problems, locate } = await read(given, db);
      if (problems.length > 0) throw invalidPolicy(locate(problems));
      return {
        policy: null,
        stages: await previewStages(deps, where, { policy, byTenant: tenant !== undefined }, request),
      };
    },
  };
}
