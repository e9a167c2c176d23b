import type { ApprovalPolicies } from '../approvals/policies.ts';
import { type ApprovalPolicy, type ApprovalStage, expressionsOf, stagesIn } from '../approvals/policy.ts';
import { listPolicies } from '../approvals/store.ts';
import { type Calendars, readCalendar } from '../calendars/calendars.ts';
import { BatonflowError, hasCode, listNames, quote } from '../core/errors.ts';
import { FairSemaphore } from '../core/fair-semaphore.ts';
import type { Caller } from '../core/identity.ts';
import { limits } from '../core/limits.ts';
import { paced } from '../core/pacer.ts';
import { check, idSchema } from '../core/validation.ts';
import type { Database } from '../database/database.ts';
import { decisionOf } from '../forms/decision.ts';
import type { Form } from '../forms/form.ts';
import type { LookupPage, LookupQuery } from '../lookups/lookup.ts';
import type { Channels } from '../notifications/channels/channels.ts';
import type { People } from '../people/people.ts';
import { ScopedStore } from '../scopes/scoped-store.ts';
import type { OpenOperation } from '../services/open-operations.ts';
import type { TaskDefinitions } from '../tasks/definitions/definitions.ts';
import { listDefinitions } from '../tasks/definitions/store.ts';
import { namesAnyone } from '../tasks/workflow/written.ts';
import { listPolicyUses, type PolicyUse } from './policy-uses.ts';

interface CatalogTaskType {
  taskType: string;
  name: string;
  description: string | null;
  /** The form that a new task would get. */
  form: Form;
  /** Whether that form says which answer approves. */
  isDeciding: boolean;
  /** Whether a task that names no one has a default assignee. */
  hasAssignee: boolean;
}

interface CatalogPolicy {
  name: string;
  title: string | null;
  description: string | null;
  /** The fields of `contextData` that its stages read. */
  fields: string[];
  stages: readonly ApprovalStage[];
  /** The documents that name it, whose forms tell what its fields are. */
  usedBy: Omit<PolicyUse, 'policy'>[];
  sample?: Record<string, unknown>;
}

/** What a tenant's documents, forms and policies can refer to. */
export interface DesignCatalog {
  operations: OpenOperation[];
  taskTypes: CatalogTaskType[];
  policies: CatalogPolicy[];
  lookups: { name: string }[];
  roles: string[];
  /** The names of the attributes that people have, for `eligibleIf`. */
  attributes: string[];
  /** That of the tenant's business calendar. */
  timeZone: string;
  /** `managers` is whether anyone in the directory has one. */
  has: { directory: boolean; managers: boolean; encryption: boolean; files: boolean; mail: boolean };
  /** False if a list was cut at its limit, or the directory did not answer. What is left out can still be used. */
  isComplete: boolean;
}

/** What a designer chooses from. */
export interface DesignCatalogApi {
  /** The operations, task types, policies, look-ups and roles that the tenant's definitions may use. */
  catalog(): Promise<DesignCatalog>;
  /** Searches a look-up that is open to tenants, for the preview of a form that is not published yet. */
  lookup(name: string, query?: LookupQuery): Promise<LookupPage>;
}

interface Dependencies {
  database: Database;
  compositionCheck: { operationsFor(byTenant: boolean): OpenOperation[] };
  taskDefinitions: TaskDefinitions;
  approvalPolicies: ApprovalPolicies;
  people: People;
  calendars: Calendars;
  channels: Pick<Channels, 'settings'>;
}

/** Of the task types, and again of the policies. */
const maxListBytes = 2 * limits.maxPayloadBytes;
const maxPeopleSampled = 1000;
const maxNames = 1000;

/** Each tenant reads one at a time, since it loads up to 200 forms. */
const readings = new FairSemaphore({ perOwner: 1 });

export function createDesignCatalog(deps: Dependencies, caller: Caller): DesignCatalogApi {
  const { database, compositionCheck, taskDefinitions, approvalPolicies, people, calendars, channels } = deps;
  const { tenant } = caller;
  const own = new ScopedStore(tenant);
  const lookups = taskDefinitions.lookups.namesFor(true);
  const limit = limits.maxPageSize;

  async function describeAll<Item, Described>(
    { items, nextCursor }: { items: Item[]; nextCursor: string | null },
    nameOf: (item: Item) => string,
    describe: (item: Item) => Promise<Described | undefined>,
  ): Promise<{ items: Described[]; isComplete: boolean }> {
    const described: Described[] = [];
    let bytes = 0;
    for (const [index, item] of items.entries()) {
      // The tenant's own comes just before the system's of the same name.
      if (index > 0 && nameOf(items[index - 1] as Item) === nameOf(item)) continue;
      const each = await describe(item);
      if (each === undefined) continue;
      bytes += await paced(database.fallbacks, tenant, () => JSON.stringify(each).length);
      if (bytes > maxListBytes) return { items: described, isComplete: false };
      described.push(each);
    }
    return { items: described, isComplete: nextCursor === null };
  }

  async function readPeople(): Promise<
    Pick<DesignCatalog, 'roles' | 'attributes' | 'isComplete'> & { managers: boolean }
  > {
    try {
      const sample = await people.search(tenant, '', maxPeopleSampled);
      const listed = await people.listRoles(tenant);
      const roles = distinct(listed ?? sample.flatMap(({ roles }) => roles));
      return {
        roles: roles.slice(0, maxNames),
        managers: sample.some(({ manager }) => manager),
        attributes: distinct(sample.flatMap(({ attributes }) => Object.keys(attributes ?? {}))).slice(
          0,
          maxNames,
        ),
        isComplete: roles.length <= maxNames && (listed !== undefined || sample.length < maxPeopleSampled),
      };
    } catch (error) {
      if (!hasCode(error, 'directory_unavailable')) throw error;
      return { roles: [], attributes: [], managers: false, isComplete: false };
    }
  }

  async function read(): Promise<DesignCatalog> {
    const db = database.reader();
    const taskTypes = await describeAll(
      await listDefinitions(db, own, { limit }),
      ({ taskType }) => taskType,
      async ({ taskType, name, description, defaultAssignment }) => {
        if (taskDefinitions.hooks.whyClosedToTenants(taskType)) return undefined;
        const form = await taskDefinitions.formOf(db, tenant, taskType);
        if (!form) return undefined;
        const isDeciding = decisionOf(form)?.approve !== undefined;
        return { taskType, name, description, form, isDeciding, hasAssignee: namesAnyone(defaultAssignment) };
      },
    );
    const policies = await describeAll(
      await listPolicies(db, own, { search: '', limit }),
      ({ name }) => name,
      async ({ name }) => describePolicy((await approvalPolicies.inUse(db, own, name)).policy),
    );
    const uses = policies.items.length > 0 ? await listPolicyUses(db, own) : [];
    const { isComplete, managers, ...ofPeople } = await readPeople();
    return {
      operations: compositionCheck.operationsFor(true),
      taskTypes: taskTypes.items,
      policies: policies.items.map((each) => ({
        ...each,
        usedBy: uses.flatMap(({ policy, ...use }) => (policy === each.name ? use : [])),
      })),
      lookups: lookups.map((name) => ({ name })),
      ...ofPeople,
      timeZone: ((await readCalendar(db, tenant)) ?? calendars.fallback).timeZone,
      has: {
        directory: people.hasDirectory,
        managers,
        encryption: database.vault.enabled,
        // Files are kept in the database unless the host names another store.
        files: true,
        mail: channels.settings?.email !== undefined,
      },
      isComplete: isComplete && taskTypes.isComplete && policies.isComplete,
    };
  }

  return {
    catalog: () => readings.run(tenant, read),
    async lookup(name, query) {
      check(idSchema, name, 'invalid_argument', "The look-up's name");
      if (!lookups.includes(name))
        throw new BatonflowError(
          'invalid_argument',
          `${quote(name)} is not a look-up that your forms may use. They may use: ${listNames(lookups)}.`,
        );
      const form: Form = {
        jsonSchema: { type: 'object', properties: { value: { type: ['string', 'number'] } } },
        uiSchema: { value: { 'ui:lookup': name } },
        defaultValues: {},
      };
      return taskDefinitions.lookups.search(database, { caller, form, byTenant: true }, ['value'], query);
    },
  };
}

function describePolicy({
  name,
  title,
  description,
  stages,
  sample,
}: ApprovalPolicy): Omit<CatalogPolicy, 'usedBy'> {
  const texts = stagesIn(stages).flatMap(({ fields }) =>
    Array.from(expressionsOf(fields), ({ text }) => text),
  );
  const read = texts.flatMap((text) => [
    ...text.matchAll(/contextData(?:\??\.([\w$]+)|\[(['"])(.{0,255}?)\2\])/g),
  ]);
  const fields = [...new Set(read.map(([, dotted, , quoted]) => dotted ?? (quoted as string)))];
  return { name, title: title ?? null, description: description ?? null, fields, stages, sample };
}

function distinct(names: readonly string[]): string[] {
  return [...new Set(names)].sort();
}
