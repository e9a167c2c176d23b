import { LRUCache } from 'lru-cache';
import { BatonflowError, fieldError, formatPath, hasCode, listNames } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { stringify } from '../database/codec.ts';
import { type Queryable, sql } from '../database/sql.ts';
import { configurationActor } from '../forms/registry/registry.ts';
import { ScopedStore } from '../scopes/scoped-store.ts';
import { VersionCache } from '../scopes/version-cache.ts';
import { type ApprovalPolicy, type ApprovalRules, policyNotFound, problemsOf } from './policy.ts';
import { invalidPolicy, readPolicy } from './read-policy.ts';
import {
  digestOf,
  headInUse,
  insertVersion,
  listPolicies,
  type PolicyHead,
  policiesTable,
  readHeads,
} from './store.ts';

/** A policy with its parsed expressions takes about this many times the memory of its text. */
const bytesPerCharacter = 40;
const maxNamesListed = 20;

/** Finds the rules of a new approval. What it returns is shared, and must not be changed. */
export class ApprovalPolicies {
  /** The policies of this process's configuration, by name. */
  readonly configured = new Map<string, { policy: ApprovalPolicy; text: string | undefined }>();
  readonly #versions = new VersionCache<ApprovalPolicy>({
    table: policiesTable,
    nameColumn: sql`name`,
    contentColumn: sql`content`,
    maxCached: 2000,
    parse: async (content) => ({ value: JSON.parse(content), bytes: bytesPerCharacter * content.length }),
    notFound: ({ name, version }) => policyNotFound(name, '', version),
  });
  readonly #inline = new LRUCache<string, ApprovalRules>({
    maxSize: 8 * limits.maxPayloadBytes,
    sizeCalculation: (_rules, text) => bytesPerCharacter * text.length,
  });

  /** Checks the configured policies. It does not touch the database. */
  static async of(definitions: readonly unknown[]): Promise<ApprovalPolicies> {
    const policies = new ApprovalPolicies();
    for (const [index, given] of definitions.entries()) {
      try {
        const { policy, text, problems, locate } = await readPolicy(given, async (compute) => compute());
        if (problems.length > 0) throw invalidPolicy(locate(problems));
        if (policies.configured.has(policy.name))
          throw new BatonflowError(
            'invalid_configuration',
            `The approval policy "${policy.name}" is given twice.`,
          );
        policies.configured.set(policy.name, { policy, text });
      } catch (error) {
        if (!hasCode(error, 'invalid_policy')) throw error;
        const { message, issues } = error;
        throw new BatonflowError('invalid_configuration', `approvalPolicies[${index}]: ${message}`, {
          issues,
        });
      }
    }
    return policies;
  }

  /** Adds a version for each configured policy that has changed, so one that was published at run time lasts until then. */
  async store(tx: Queryable): Promise<void> {
    const { system } = ScopedStore;
    for (const [name, content] of this.configured) {
      const [deployed] = await readHeads(tx, [system], name, sql`and source = 'configuration'`);
      let isStored = deployed?.digest === digestOf(content.policy);
      while (!isStored) {
        const [head] = await readHeads(tx, [system], name);
        const version = (head?.version ?? 0) + 1;
        isStored = await insertVersion(tx, system, {
          ...content,
          version,
          source: 'configuration',
          actor: configurationActor,
        });
      }
    }
  }

  /** The version that a new approval in the scope would take. One statement, unless it is not cached. */
  async inUse(
    db: Queryable,
    scope: ScopedStore,
    name: string,
  ): Promise<{ head: PolicyHead; policy: ApprovalPolicy }> {
    const head = headInUse(await readHeads(db, scope.visible(), name));
    if (head) return { head, policy: await this.load(db, head) };
    const { items } = await listPolicies(db, scope, { search: '', limit: maxNamesListed });
    throw policyNotFound(name, ` The policies are: ${listNames(new Set(items.map((each) => each.name)))}.`);
  }

  load(db: Queryable, head: PolicyHead): Promise<ApprovalPolicy> {
    return this.#versions.loadByDigest(db, head, head.digest);
  }

  /** Checks the stages that a workflow gives in place of a policy, each content once. */
  inline(given: object): ApprovalRules {
    const text = stringify(given);
    const known = this.#inline.get(text);
    if (known) return known;
    const rules: ApprovalRules = JSON.parse(text);
    const issues = problemsOf(rules, 'rules').map(({ path, message }) => ({
      path: formatPath(path),
      message,
    }));
    if (issues.length > 0)
      throw fieldError('invalid_policy', 'The request of requestApproval is not valid', issues);
    this.#inline.set(text, rules);
    return rules;
  }
}
