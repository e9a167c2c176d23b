import { toText } from '../../output.ts';
import type { CheckNotice } from './notices.ts';
import type { CodeSchedule, OutboxTarget, RecordedRun } from './source.ts';
import type { VersionUsage } from './usage.ts';

export interface FaultReason {
  code: string;
  message: string;
  /** Where the failing transition begins in the run's history. */
  position?: number;
}

/** It names a run, a child's start, a schedule or an outbox target, or none of them if part of the file could not be read. */
export type CheckFault = FaultReason &
  Partial<Pick<RecordedRun, 'tenant' | 'runId' | 'workflow' | 'version' | 'source'>> &
  Partial<CodeSchedule & Pick<OutboxTarget, 'target' | 'entries'>> & {
    childRunId?: string;
    parentRunId?: string;
  };

interface Summary {
  ok: boolean;
  runs: number;
  faultCount: number;
  /** Runs that were stalled before the check. They are checked like any other. */
  stalled: number;
  /** These do not fail the check. */
  notices: CheckNotice[];
  versions: VersionUsage[];
}

/** A report is the text of each fault, followed by the summary's. */
export interface ReportFormat {
  fault(fault: CheckFault, index: number): string;
  summary(summary: Summary): string;
}

export const jsonFormat: ReportFormat = {
  fault: (fault, index) => `${index === 0 ? '{"faults":[' : ','}\n${JSON.stringify(fault)}`,
  summary: (summary) => `${summary.ok ? '{"faults":[' : '\n'}],${JSON.stringify(summary).slice(1)}\n`,
};

export const textFormat: ReportFormat = {
  fault: (fault) => toText([`${fault.code}: ${subjectOf(fault)}`, `  ${fault.message}`]),
  summary: ({ ok, runs, faultCount, stalled, notices, versions }) =>
    toText([
      ...(ok ? [] : ['']),
      ...notices.flatMap(describeNotice),
      ...(notices.length > 0 ? [''] : []),
      ...versions.map(describeVersion),
      ...(stalled > 0 ? [`Stalled before this check: ${counted(stalled, 'run')}.`] : []),
      `Checked ${counted(runs, 'open run')}: ${ok ? 'no faults' : counted(faultCount, 'fault')}.`,
    ]),
};

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

function subjectOf(fault: CheckFault): string {
  const { tenant, runId, scheduleId, childRunId, parentRunId, target, workflow, version, position } = fault;
  if (childRunId !== undefined)
    return `the start of child ${childRunId}${workflow ? ` of "${workflow}", by run ${parentRunId}` : ''}, tenant "${tenant}"`;
  if (scheduleId !== undefined) return `schedule "${scheduleId}" of "${workflow}", tenant "${tenant}"`;
  if (target !== undefined) return 'the outbox';
  if (runId === undefined) return 'the file';
  const from = position === undefined ? '' : `, from event ${position}`;
  return `run ${runId} of "${workflow}" v${version}, tenant "${tenant}"${from}`;
}

function describeNotice({ code, workflow, form, policy, version, tenant, message }: CheckNotice): string[] {
  if (policy !== undefined) return [`notice ${code}: approval policy "${policy}"`, `  ${message}`];
  const name = form === undefined ? `"${workflow}"` : `form "${form}"`;
  return [
    `notice ${code}: ${name}${version === undefined ? '' : ` v${version}`}${tenant === undefined ? '' : `, tenant "${tenant}"`}`,
    `  ${message}`,
  ];
}

const verdicts: Record<VersionUsage['verdict'], string> = {
  newest: 'the newest',
  needed: 'still needed',
  removable: 'can be removed',
  missing: 'NEEDED, BUT NOT IN THE CODE',
};

function describeVersion({ workflow, version, openRuns, outboxEntries, verdict }: VersionUsage): string {
  const entries = outboxEntries > 0 ? `, ${counted(outboxEntries, 'outbox entry', 'outbox entries')}` : '';
  return `${workflow} v${version}: ${counted(openRuns, 'open run')}${entries}, ${verdicts[verdict]}`;
}
