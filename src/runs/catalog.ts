import { minBy } from '../core/collections.ts';
import { BatonflowError, listNames } from '../core/errors.ts';
import { nameSchema } from '../core/validation.ts';
import { sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import { describeWorkflow, type Program } from '../workflow/program.ts';

/** The workflows that this process has, and those that others have stored. */
export class Catalog {
  readonly #programs = new Map<string, Program>();
  readonly #newest = new Map<string, Workflow>();

  constructor(programs: readonly Program[]) {
    for (const program of programs) {
      const { id, version } = program.workflow;
      if (this.find(id, version)) {
        throw new BatonflowError(
          'invalid_configuration',
          `${describeWorkflow(program.workflow)} is given twice.`,
        );
      }
      this.#programs.set(`${id}@${version}`, program);
      const rivals = [program.workflow, this.#newest.get(id) ?? program.workflow];
      this.#newest.set(id, minBy(rivals, (workflow) => -workflow.version) as Workflow);
    }
  }

  /** Each as `<id>@<version>`. */
  get versions(): string[] {
    return [...this.#programs.keys()];
  }

  /** The newest version of each workflow. */
  get workflows(): Workflow[] {
    return [...this.#newest.values()];
  }

  find(id: string, version: number): Program | undefined {
    return this.#programs.get(`${id}@${version}`);
  }

  /** The version that a new run takes: the newest here, or else the newest stored. */
  async newestVersion(db: Queryable, id: string): Promise<number> {
    const local = this.#newest.get(id);
    if (local) return local.version;
    const stored = await db.query<{ id: string; version: number }>(sql`
      select workflow_id as id, max(version) as version from batonflow.workflow_versions group by 1 order by 1`);
    const version = stored.find((workflow) => workflow.id === id)?.version;
    if (version !== undefined) return version;
    const given = nameSchema.safeParse(id).success ? `"${id}"` : 'with that id';
    throw new BatonflowError(
      'workflow_not_found',
      `There is no workflow ${given}. The workflows are: ${listNames(stored.map((workflow) => workflow.id))}.`,
    );
  }

  /** Stores what a process without the code needs in order to start and signal these workflows. */
  async store(tx: Queryable): Promise<void> {
    for (const { workflow } of this.#programs.values()) {
      await tx.query(sql`
        insert into batonflow.workflow_versions as stored (workflow_id, version, signals)
        values (${workflow.id}, ${workflow.version}, ${Object.keys(workflow.signals)}::text[])
        on conflict (workflow_id, version) do update set signals = excluded.signals
         where stored.signals <> excluded.signals`);
    }
  }
}
