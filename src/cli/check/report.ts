import type { Problem } from './check-run.ts';
import type { RecordedRun } from './recorded-run.ts';
import type { VersionUse } from './versions.ts';

/** It names no run when a part of the file could not be read. */
export type Fault = Problem &
  Partial<Pick<RecordedRun, 'tenant' | 'runId' | 'workflow' | 'version' | 'source'>>;

export interface Summary {
  ok: boolean;
  runs: number;
  faultCount: number;
  /** Runs that were stalled before the check. They are checked like any other. */
  stalled: number;
  versions: VersionUse[];
}

/** Faults are written as they are found, so that a million of them take no memory. */
export interface Report {
  fault(fault: Fault): Promise<void>;
  end(summary: Summary): Promise<void>;
}

const verdicts: Record<VersionUse['verdict'], string> = {
  newest: 'the newest',
  needed: 'still needed',
  removable: 'can be removed',
  missing: 'NEEDED, BUT NOT IN THE CODE',
};

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function textReport(): Report {
  return {
    fault({ tenant, runId, workflow, version, position, code, message }) {
      const place = position === undefined ? '' : `, from event ${position}`;
      const subject = runId
        ? `run ${runId} of "${workflow}" v${version}, tenant "${tenant}"${place}`
        : 'the file';
      return write(`${printable(`${code}: ${subject}`)}\n  ${printable(message)}\n`);
    },
    end({ ok, runs, faultCount, stalled, versions }) {
      const lines = versions.map(
        ({ workflow, version, openRuns, verdict }) =>
          `${printable(workflow)} v${version}: ${counted(openRuns, 'open run')}, ${verdicts[verdict]}`,
      );
      if (stalled > 0) lines.push(`Stalled before this check: ${counted(stalled, 'run')}.`);
      lines.push(`Checked ${counted(runs, 'open run')}: ${ok ? 'no faults' : counted(faultCount, 'fault')}.`);
      return write(`${ok ? '' : '\n'}${lines.join('\n')}\n`);
    },
  };
}

export function jsonReport(): Report {
  const opening = '{"faults":[';
  let begun = false;
  return {
    fault(fault) {
      const before = begun ? ',' : opening;
      begun = true;
      return write(`${before}\n${JSON.stringify(fault)}`);
    },
    end: (summary) => write(`${begun ? '\n' : opening}],${JSON.stringify(summary).slice(1)}\n`),
  };
}

/** Stored text can neither start a line of its own nor steer the terminal. */
function printable(text: string): string {
  return text.replace(
    /\p{Cc}/gu,
    (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}

function write(text: string): Promise<void> {
  return new Promise((resolve) => process.stdout.write(text, () => resolve()));
}
