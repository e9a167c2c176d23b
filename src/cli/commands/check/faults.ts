import { historyEventTypes } from '../../../contract/operations/runs.ts';
import { BatonflowError } from '../../../core/errors.ts';
import { expand } from '../../../database/abbreviations.ts';
import { orUndecryptable, type Vault } from '../../../database/encryption/vault.ts';
import { describeWorkflow } from '../../../workflow/define-workflow.ts';
import { Execution } from '../../../workflow/execution/execution.ts';
import { toWorkflowBug } from '../../../workflow/execution/faults.ts';
import type { HistoryChunk, RunEvent } from '../../../workflow/history.ts';
import type { Program } from '../../../workflow/program.ts';
import { replay, withoutReopened } from '../../../workflow/replay/replay.ts';
import type { Build } from './build.ts';
import { checkChildStart } from './child-faults.ts';
import { type CheckFault, counted, type FaultReason } from './report.ts';
import {
  type CodeSchedule,
  type OutboxTarget,
  parseJson,
  type ReadItem,
  type RecordedRun,
} from './source.ts';

/** Returns why a worker with this build could not continue the item, if there is a reason. */
export async function findFault(build: Build, item: ReadItem): Promise<CheckFault | undefined> {
  if ('unreadable' in item) return { code: 'history_unreadable', message: item.unreadable };
  if ('childRunId' in item) return checkChildStart(build, item);
  if ('scheduleId' in item) return checkSchedule(build, item);
  if ('target' in item) return checkTarget(build, item);
  const { tenant, runId, workflow, version, source } = item;
  const reason = await checkRun(build, item);
  return reason && { tenant, runId, workflow, version, source, ...reason };
}

/** Only a worker that has an entry's target claims it, even just to report it as withdrawn. */
function checkTarget(
  build: Build,
  { target, entries: all, openCalls }: OutboxTarget,
): CheckFault | undefined {
  const entries = all - openCalls;
  if (entries <= 0 || build.targets.has(target)) return undefined;
  return {
    target,
    entries,
    code: 'invalid_target',
    message: `The outbox has ${counted(entries, 'entry', 'entries')} for the operation "${target}", which the configuration lacks. Put it back.`,
  };
}

function checkSchedule(build: Build, schedule: CodeSchedule): CheckFault | undefined {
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

export async function checkRun(build: Build, run: RecordedRun): Promise<FaultReason | undefined> {
  const history = readHistory(build.vault, run);
  if (typeof history === 'string') return { code: 'history_unreadable', message: history };
  const events = withoutReopened(history).flatMap((chunk) => chunk.events);
  try {
    const program = build.programOf(run);
    // Compensation reads history alone, and never calls the function again.
    const isCompensating = events.some(
      ({ type }) => type === 'compensation_started' || type === 'run_amended',
    );
    return (
      (isCompensating ? undefined : await replayAll(program, run, history)) ?? missingTarget(build, events)
    );
  } catch (error) {
    return reasonOf(error);
  }
}

async function replayAll(
  program: Program,
  { tenant, runId }: RecordedRun,
  history: readonly PositionedChunk[],
): Promise<FaultReason | undefined> {
  const execution = new Execution(program, { tenant, runId }, () => {});
  for (const chunk of withoutReopened(history)) {
    try {
      await replay(execution, [chunk]);
      // A function that has returned may still have an unhandled failure, which a later transition reports.
      if (execution.isOver && execution.unhandledFailures().length === 0) throw endsEarly(program);
    } catch (error) {
      return { ...reasonOf(error), position: chunk.position };
    }
  }
  return undefined;
}

function endsEarly({ workflow }: Program): BatonflowError {
  return new BatonflowError(
    'history_diverged',
    `${describeWorkflow(workflow)} no longer matches this run: the code ends where the run is still waiting.`,
  );
}

/** A recorded step keeps its target, so one that is pending or may be compensated still needs that operation. */
function missingTarget(build: Build, events: readonly RunEvent[]): FaultReason | undefined {
  const settled = new Set(
    events.flatMap((event) =>
      event.type === 'action_completed' || event.type === 'action_failed' ? event.step : [],
    ),
  );
  for (const event of events) {
    if (event.type !== 'action_scheduled' || event.undoesEarlier) continue;
    const pending =
      event.mode === 'call' && !event.carry?.isKept && !settled.has(event.step) ? event.target : undefined;
    const missing = [pending, event.compensate?.target].find(
      (target) => target && !build.targets.has(target),
    );
    if (!missing) continue;
    return {
      code: 'invalid_target',
      message: `Step ${event.step}, "${event.action}", still needs the operation "${missing}", which the configuration lacks.`,
    };
  }
  return undefined;
}

function reasonOf(error: unknown): FaultReason {
  const { code, message } = toWorkflowBug(error);
  return { code, message };
}

type PositionedChunk = HistoryChunk & { position: number };

/** Returns the run's whole history, or a message that says why it cannot be read. */
function readHistory(
  vault: Vault,
  { history, historyStart, position: end }: RecordedRun,
): PositionedChunk[] | string {
  const chunks: PositionedChunk[] = [];
  let next = historyStart;
  for (const { position, at, events: stored } of history) {
    if (position !== next) return `Its history continues at event ${position}, where event ${next} belongs.`;
    const text = orUndecryptable(() => vault.decrypt(stored));
    if (text instanceof BatonflowError) return text.message;
    const events = parseJson(expand(text));
    if (!Array.isArray(events)) return `Its history is not a JSON list from event ${position} on.`;
    // Replay skips unknown events, so without this check a history from a later Batonflow would seem to match.
    const unknown = events.findIndex((event) => !historyEventTypes.includes(event?.type));
    if (unknown >= 0) return `Event ${position + unknown} is of a type that this Batonflow does not know.`;
    chunks.push({ position, at, events });
    next += events.length;
  }
  return next === end
    ? chunks
    : `Its history has ${next - historyStart} events, and should have ${end - historyStart}.`;
}
