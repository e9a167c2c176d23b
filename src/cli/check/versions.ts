import type { Workflow } from '../../workflow/define-workflow.ts';
import type { RecordedRun } from './recorded-run.ts';

export interface VersionUse {
  workflow: string;
  version: number;
  openRuns: number;
  /** New runs take the `newest`. An old one is `needed` or `removable`, and a needed one may be `missing`. */
  verdict: 'newest' | 'needed' | 'removable' | 'missing';
}

/** Counts the open runs of each version in code. Documents are stored for good, and need no keeping. */
export class Versions {
  readonly #uses = new Map<string, VersionUse>();

  constructor(workflows: readonly Workflow[]) {
    for (const { id, version } of workflows) {
      const old = workflows.some((other) => other.id === id && other.version > version);
      this.#uses.set(`${id}@${version}`, {
        workflow: id,
        version,
        openRuns: 0,
        verdict: old ? 'removable' : 'newest',
      });
    }
  }

  count({ source, workflow, version }: RecordedRun): void {
    if (source !== 'code') return;
    const key = `${workflow}@${version}`;
    const use = this.#uses.get(key) ?? { workflow, version, openRuns: 0, verdict: 'missing' };
    use.openRuns++;
    if (use.verdict === 'removable') use.verdict = 'needed';
    this.#uses.set(key, use);
  }

  /** Unless every run has been counted, no version can be said to be free. */
  list(countedAll: boolean): VersionUse[] {
    return [...this.#uses.values()]
      .filter(({ verdict }) => countedAll || verdict !== 'removable')
      .sort((a, b) => a.workflow.localeCompare(b.workflow, 'en') || a.version - b.version);
  }
}
