import type { Build } from './build.ts';
import { counted, type Fault } from './report.ts';
import type { CodeSchedule, OutboxTarget } from './source.ts';

/** Only a worker that has an entry's target takes it, even if just to report it as withdrawn. */
export function checkTarget(
  build: Build,
  { target, entries: all, openCalls }: OutboxTarget,
): Fault | undefined {
  const entries = all - openCalls;
  if (entries <= 0 || build.delivers(target)) return undefined;
  return {
    target,
    entries,
    code: 'invalid_target',
    message: `The outbox has ${counted(entries, 'entry', 'entries')} for the operation "${target}", which the configuration lacks. Put it back.`,
  };
}

export function checkSchedule(build: Build, schedule: CodeSchedule): Fault | undefined {
  const versions = build.workflows.filter(({ id }) => id === schedule.workflow);
  if (versions.some(({ version }) => version >= schedule.version)) return undefined;
  return {
    ...schedule,
    code: 'workflow_not_found',
    message:
      versions.length > 0
        ? `The schedule was created for v${schedule.version}, which is newer than any in the configuration. Create it again from this build.`
        : `Workflow "${schedule.workflow}" is neither in the configuration nor a live document. Put it back, or pause or delete the schedule.`,
  };
}
