import { BatonflowError, listNames } from '../core/errors.ts';
import { isName } from '../core/validation.ts';
import { sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import type { DefinitionScope } from '../workflow/plan.ts';
import type { Program } from '../workflow/program.ts';
import type { Pin, Published, PublishedPin } from './published.ts';

export interface CatalogParts {
  /** The workflows in this process's code. */
  programs: readonly Program[];
  published: Published;
  /** The operations and task types that this process has, as the composition check names them. */
  capabilities: readonly string[];
  toProgram(document: Workflow, byTenant: boolean): Program;
}

export function scopeOf({ source, tenant }: Pin): DefinitionScope {
  return source === 'tenant' ? `tenant:${tenant}` : 'system';
}

function codeKey(id: string, version: number): string {
  return `${id}@${version}`;
}

/** Finds definitions: in this process's code, in other processes' code, and among the published documents. */
export class Catalog {
  /** A worker executes the runs whose `requires` are all among these. */
  readonly capabilities: string[];
  readonly published: Published;
  readonly #toProgram: CatalogParts['toProgram'];
  readonly #code = new Map<string, Program>();
  readonly #newest = new Map<string, Workflow>();
  readonly #compiled = new WeakMap<Workflow, Program>();

  constructor({ programs, published, capabilities, toProgram }: CatalogParts) {
    for (const program of programs.toSorted((a, b) => a.workflow.version - b.workflow.version)) {
      this.#code.set(codeKey(program.workflow.id, program.workflow.version), program);
      this.#newest.set(program.workflow.id, program.workflow);
    }
    this.capabilities = [...this.#code.keys(), ...capabilities];
    this.published = published;
    this.#toProgram = toProgram;
  }

  /** The newest version of each workflow in this process's code. */
  get workflows(): Workflow[] {
    return [...this.#newest.values()];
  }

  newestVersion(id: string): number | undefined {
    return this.#newest.get(id)?.version;
  }

  serves(requires: readonly string[]): boolean {
    return requires.every((needed) => this.capabilities.includes(needed));
  }

  /** Undefined for code that this process lacks. */
  async workflowOf(db: Queryable, pin: Pin): Promise<Workflow | undefined> {
    if (pin.source !== 'code') return this.published.load(db, pin);
    return this.#code.get(codeKey(pin.workflowId, pin.version))?.workflow;
  }

  /** Throws if a document's targets have changed since it was published. */
  programOf({ source }: Pin, workflow: Workflow): Program {
    if (source === 'code') return this.#code.get(codeKey(workflow.id, workflow.version)) as Program;
    const program = this.#compiled.get(workflow) ?? this.#toProgram(workflow, source === 'tenant');
    this.#compiled.set(workflow, program);
    return program;
  }

  /** What a run goes on with when it continues as new: the newest version in this worker's code. */
  successorOf(workflowId: string): { version: number; requires: string } {
    const { version } = this.#newest.get(workflowId) as Workflow;
    return { version, requires: codeKey(workflowId, version) };
  }

  /** What a new run takes: the tenant's document, or else code here, the system's document, or code elsewhere. */
  async choose(
    db: Queryable,
    tenant: string,
    id: string,
    document: PublishedPin | undefined,
    minVersion = 0,
  ): Promise<PublishedPin> {
    const local = this.newestVersion(id);
    if (document && (document.source === 'tenant' || local === undefined)) return document;
    const version = Math.max(minVersion, local ?? (await newestStored(db, id)));
    return { tenant, workflowId: id, version, source: 'code', requires: [codeKey(id, version)] };
  }

  /** Stores what a process without the code needs in order to start and signal these workflows. */
  async store(tx: Queryable): Promise<void> {
    for (const { workflow } of this.#code.values()) {
      await tx.query(sql`
        insert into batonflow.workflow_versions as stored (workflow_id, version, signals)
        values (${workflow.id}, ${workflow.version}, ${Object.keys(workflow.signals)}::text[])
        on conflict (workflow_id, version) do update set signals = excluded.signals
         where stored.signals <> excluded.signals`);
    }
  }
}

async function newestStored(db: Queryable, id: string): Promise<number> {
  const stored = await db.query<{ id: string; version: number }>(sql`
    select workflow_id as id, max(version) as version from batonflow.workflow_versions group by 1 order by 1`);
  const version = stored.find((workflow) => workflow.id === id)?.version;
  if (version !== undefined) return version;
  const given = isName(id) ? `"${id}"` : 'with that id';
  throw new BatonflowError(
    'workflow_not_found',
    `There is no workflow ${given}, nor a document of that id. The workflows in code are: ` +
      `${listNames(stored.map((workflow) => workflow.id))}.`,
  );
}
