import type { Workflow } from '../../workflow/define-workflow.ts';
import type { RecordedRun } from './recorded-run.ts';
import type { OutboxTarget } from './source.ts';

export interface VersionUse {
  workflow: string;
  version: number;
  openRuns: number;
  /** Entries for its plain functions, which may outlast the run that wrote them. */
  outboxEntries: number;
  /** New runs take the `newest`. An old one is `needed` or `removable`, and a needed one may be `missing`. */
  verdict: 'newest' | 'needed' | 'removable' | 'missing';
}

/** The target of a plain function, as in `order@2.invoice`. No service's name holds an "@". */
const privateTarget = /^([^@]+)@(\d+)\./;

/** Counts the uses of each version in code. Documents are stored for good, and need no keeping. */
export class Versions {
  readonly #uses = new Map<string, VersionUse>();

  constructor(workflows: readonly Workflow[]) {
    for (const { id, version } of workflows) {
      const old = workflows.some((other) => other.id === id && other.version > version);
      this.#uses.set(`${id}@${version}`, {
        workflow: id,
        version,
        openRuns: 0,
        outboxEntries: 0,
        verdict: old ? 'removable' : 'newest',
      });
    }
  }

  countRun({ source, workflow, version }: RecordedRun): void {
    if (source === 'code') this.#need(workflow, version).openRuns++;
  }

  countEntries({ target, entries }: OutboxTarget): void {
    const [, workflow, version] = privateTarget.exec(target) ?? [];
    if (workflow) this.#need(workflow, Number(version)).outboxEntries += entries;
  }

  #need(workflow: string, version: number): VersionUse {
    const key = `${workflow}@${version}`;
    const use = this.#uses.get(key) ?? {
      workflow,
      version,
      openRuns: 0,
      outboxEntries: 0,
      verdict: 'missing',
    };
    if (use.verdict === 'removable') use.verdict = 'needed';
    this.#uses.set(key, use);
    return use;
  }

  /** Unless every use has been counted, no version can be said to be free. */
  list(countedAll: boolean): VersionUse[] {
    return [...this.#uses.values()]
      .filter(({ verdict }) => countedAll || verdict !== 'removable')
      .sort((a, b) => a.workflow.localeCompare(b.workflow, 'en') || a.version - b.version);
  }
}
