import { BatonflowError, listNames } from '../core/errors.ts';
import { isName } from '../core/validation.ts';
import { findsRow, type Queryable, type Sql, sql } from '../database/sql.ts';
import { accessOf, type ExternalCaller, requireMayStart, type WorkflowAccess } from '../workflow/access.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import type { DefinitionScope, Program } from '../workflow/program.ts';
import { isInternal } from './internal-runs.ts';

/** Where a definition comes from: the workers' code, or a document published for everyone or for one tenant. */
export type WorkflowSource = 'code' | 'system' | 'tenant';

/** The definition that a run is pinned to. */
export interface VersionPin {
  tenant: string;
  workflowId: string;
  version: number;
  source: WorkflowSource;
}

/** The newest definition of an id in one source. */
export interface DefinitionCandidate extends VersionPin {
  /** What a worker must have in order to execute it, as the composition check named it. */
  requires: string[];
  access: WorkflowAccess;
  /** On a tenant's document: it had replaced the host's workflow before that needed `overridable`. */
  keepsPlace?: boolean;
  /** On code that no process has had since 0.1.0. The host cannot configure it, so it does not reserve its id. */
  isFormer?: boolean;
}

export type DefinitionCandidates = Partial<Record<WorkflowSource, DefinitionCandidate>>;

/** What runs need to know of the stored definitions. */
export interface PublishedDefinitions {
  /** For each, the highest version in every source. Retired documents do not count. */
  newest(
    db: Queryable,
    wanted: readonly Pick<VersionPin, 'tenant' | 'workflowId'>[],
  ): Promise<DefinitionCandidates[]>;
  /** Whether a row `n`, with `tenant` and `workflow_id`, has a document of the tenant's own that is not retired. */
  hasOwn(db: Queryable, batch: readonly { tenant: string }[]): Sql;
  /** Loads retired versions too. It returns the same object for as long as that is cached. */
  load(db: Queryable, pin: VersionPin): Promise<Workflow>;
}

interface CatalogDependencies {
  /** The workflows in this process's code. */
  programs: readonly Program[];
  published: PublishedDefinitions;
  /** The operations and task types that this process has, as the composition check names them. */
  capabilities: readonly string[];
  toProgram(document: Workflow, byTenant: boolean): Program;
}

export function scopeOf({ source, tenant }: VersionPin): DefinitionScope {
  return source === 'tenant' ? `tenant:${tenant}` : 'system';
}

function codeKey(id: string, version: number): string {
  return `${id}@${version}`;
}

/** Finds definitions: in this process's code, in other processes' code, and among the published documents. */
export class Catalog {
  /** A worker executes the runs whose `requires` are all among these. */
  readonly capabilities: string[];
  readonly published: PublishedDefinitions;
  readonly #toProgram: CatalogDependencies['toProgram'];
  readonly #code = new Map<string, Program>();
  readonly #newest = new Map<string, Workflow>();
  readonly #compiled = new WeakMap<Workflow, Program>();

  constructor({ programs, published, capabilities, toProgram }: CatalogDependencies) {
    for (const program of programs.toSorted((a, b) => a.workflow.version - b.workflow.version)) {
      this.#code.set(codeKey(program.workflow.id, program.workflow.version), program);
      if (!isInternal(program.workflow.id)) this.#newest.set(program.workflow.id, program.workflow);
    }
    this.capabilities = [...this.#code.keys(), ...capabilities];
    this.published = published;
    this.#toProgram = toProgram;
  }

  /** The newest version of each workflow in this process's code. */
  get workflows(): Workflow[] {
    return [...this.#newest.values()];
  }

  newestInCode(id: string): Workflow | undefined {
    return this.#newest.get(id);
  }

  newestVersion(id: string): number | undefined {
    return this.#newest.get(id)?.version;
  }

  /** Whether this process's newest code for the id, or one of these definitions of it, has a `concurrency`. */
  isLimited(id: string, ...definitions: (WorkflowAccess | undefined)[]): boolean {
    return !!this.#newest.get(id)?.concurrency || definitions.some((each) => each?.concurrency);
  }

  serves(requires: readonly string[]): boolean {
    return requires.every((needed) => this.capabilities.includes(needed));
  }

  /** Undefined for code that this process lacks. */
  async workflowOf(db: Queryable, pin: VersionPin): Promise<Workflow | undefined> {
    if (pin.source !== 'code') return this.published.load(db, pin);
    return this.#code.get(codeKey(pin.workflowId, pin.version))?.workflow;
  }

  /** Throws if a document's targets have changed since it was published. */
  programOf({ source }: VersionPin, workflow: Workflow): Program {
    if (source === 'code') return this.#code.get(codeKey(workflow.id, workflow.version)) as Program;
    const program = this.#compiled.get(workflow) ?? this.#toProgram(workflow, source === 'tenant');
    this.#compiled.set(workflow, program);
    return program;
  }

  /** The version that a run gets when it continues as new: the newest version in this worker's code. */
  successorOf(workflowId: string): { version: number; requires: string } {
    const { version } = this.#newest.get(workflowId) as Workflow;
    return { version, requires: codeKey(workflowId, version) };
  }

  /** The host's own definition of an id: code here, or else the system's document, or else code elsewhere. */
  hostsOwn(
    tenant: string,
    workflowId: string,
    { tenant: own, system, code }: DefinitionCandidates,
  ): DefinitionCandidate | undefined {
    const local = this.#newest.get(workflowId);
    if (!local) return system ?? (code?.isFormer && own ? undefined : code);
    const access = accessOf(local);
    return { tenant, workflowId, version: local.version, source: 'code', requires: [], access };
  }

  /** The definition for a new run: the tenant's document where the host allows that, or else the host's own. */
  choose(
    tenant: string,
    workflowId: string,
    candidates: DefinitionCandidates,
    minVersion = 0,
  ): DefinitionCandidate | undefined {
    const [own, host] = [candidates.tenant, this.hostsOwn(tenant, workflowId, candidates)];
    if (!host) return own && { ...own, access: { startableBy: 'anyone', ...own.access } };
    if (own && (host.access.overridable ?? own.keepsPlace)) return { ...own, access: host.access };
    if (host.source !== 'code') return host;
    const version = Math.max(minVersion, host.version);
    return { ...host, version, requires: [codeKey(workflowId, version)] };
  }

  /** As `choose`, but it throws if there is no such workflow, or if `applicant` may not start it. */
  async chooseForStart(
    db: Queryable,
    { tenant, workflowId }: Pick<VersionPin, 'tenant' | 'workflowId'>,
    candidates: DefinitionCandidates,
    { applicant, minVersion }: { applicant?: ExternalCaller; minVersion?: number },
  ): Promise<DefinitionCandidate> {
    const chosen = this.choose(tenant, workflowId, candidates, minVersion);
    if (!chosen) throw await workflowNotFound(db, workflowId, !applicant);
    if (applicant) requireMayStart(applicant, workflowId, chosen.access);
    return chosen;
  }

  /** Whether the person who started a run of this definition is shown its result. */
  async showsResult(db: Queryable, pin: VersionPin): Promise<boolean> {
    const { tenant, workflowId, version, source } = pin;
    if (source === 'tenant') {
      const [candidates = {}] = await this.published.newest(db, [pin]);
      const host = this.hostsOwn(tenant, workflowId, candidates);
      if (host && (host.access.overridable ?? candidates.tenant?.keepsPlace)) return !!host.access.showResult;
    }
    const workflow = await this.workflowOf(db, pin);
    if (workflow) return !!workflow.showResult;
    const [stored] = await db.query<Pick<DefinitionCandidate, 'access'>>(sql`
      select access::json from batonflow.workflow_versions where workflow_id = ${workflowId} and version = ${version}`);
    return !!stored?.access?.showResult;
  }

  /** Stores what a process without the code needs in order to start, signal and show these workflows. */
  async store(tx: Queryable): Promise<void> {
    for (const { workflow } of this.#code.values()) {
      if (isInternal(workflow.id)) continue;
      const { id, version, signals, title } = workflow;
      const row = sql`(${id}, ${version}, ${Object.keys(signals)}::text[], ${title}, ${JSON.stringify(accessOf(workflow))})`;
      const stored = sql`select from batonflow.workflow_versions
        where (workflow_id, version, signals, title, access) is not distinct from ${row}`;
      if (await findsRow(tx, stored)) continue;
      await tx.query(sql`
        insert into batonflow.workflow_versions (workflow_id, version, signals, title, access) values ${row}
        on conflict (workflow_id, version) do update
          set signals = excluded.signals, title = excluded.title, access = excluded.access`);
    }
  }
}

/** Only the host's own code is told which workflows there are. */
async function workflowNotFound(db: Queryable, id: string, isHost: boolean): Promise<BatonflowError> {
  const missing = `There is no workflow ${isName(id) ? `"${id}"` : 'with that id'}, nor a document of that id.`;
  if (!isHost) return new BatonflowError('workflow_not_found', missing);
  const stored = await db.query<{ id: string }>(
    sql`select distinct workflow_id as id from batonflow.workflow_versions order by 1`,
  );
  const known = listNames(stored.map((workflow) => workflow.id));
  return new BatonflowError('workflow_not_found', `${missing} The workflows in code are: ${known}.`);
}
