import type { BegunApproval } from '../../../../approvals/request-approval.ts';
import type { HistoryEvent } from '../../../../client/resources/runs.ts';

/** One line of a timeline: an event, with the later ones that belong to it. */
export interface TimelineStep {
  kind: 'call' | 'dispatch' | 'task' | 'approval' | 'compensation' | 'child' | 'undo' | 'wait' | 'event';
  opening: HistoryEvent;
  outcome?: HistoryEvent;
  /** Set on a call that ran out of attempts and waits for an operator. */
  exhaustion?: HistoryEvent;
  /** Set on an undelivered dispatch that an operator discarded. */
  discard?: HistoryEvent;
  /** For an undo, the branch of the step that it undoes. */
  branch?: HistoryEvent['branch'];
  /** The id of a task, of a child, or of a wait for a shared task. */
  subjectId?: string;
  /** When the run ended, or began to compensate, without this step's outcome. */
  abandonedAt?: string;
  /** Its result was taken over from the run that this one restarts. */
  isKept?: boolean;
  /** Of an approval. Its `outcome` is that of the stage which decided it. */
  begun?: BegunApproval;
  stageTasks?: TimelineStep[];
}

/** Parses a name such as `Task:<id>:Complete`. Returns undefined for a signal's name. */
export function subjectOf(name: string): { kind: string; id: string; event: string } | undefined {
  const [, kind, id, event] = /^(Task|SharedTask|Run):([^:]+):(\w+)$/.exec(name) ?? [];
  return kind && id && event ? { kind, id, event } : undefined;
}

export const joinAction = 'task:join';
const taskActions = ['createHumanTask', 'create_task_with_inline_form', joinAction];
const lastEvents = ['Complete', 'Canceled', 'Expired', 'Ended'];
const runEndings = ['run_completed', 'run_failed', 'run_canceled', 'run_terminated', 'run_continued'];

export function foldHistory(events: readonly HistoryEvent[]): TimelineStep[] {
  const steps: TimelineStep[] = [];
  const byNumber = new Map<number | undefined, TimelineStep>();
  const bySubject = new Map<string | undefined, TimelineStep>();
  const approvals = new Map<string | undefined, TimelineStep>();
  let closedUpTo = 0;
  for (const event of events) {
    const step = byNumber.get(event.step);
    if (step && event.kept) step.isKept = true;
    switch (event.type) {
      case 'action_scheduled':
      case 'undo_scheduled':
      case 'wait_started': {
        const { branch } = event.type === 'undo_scheduled' ? (byNumber.get(event.undoes) ?? event) : event;
        const opened: TimelineStep = { kind: kindOf(event), opening: event, branch };
        byNumber.set(event.step, opened);
        if (opened.kind === 'task') approvals.get(stageOf(event)?.approvalId)?.stageTasks?.push(opened);
        // The line of a task or child already shows that it is awaited.
        const isShown = event.names?.length && !event.dueAt && event.names.every(subjectOf);
        if (!isShown) steps.push(opened);
        break;
      }
      case 'action_committed':
        if (step?.kind === 'task' || step?.kind === 'child') {
          step.subjectId =
            typeof event.result === 'string' ? event.result : (event.result as { taskId: string }).taskId;
          bySubject.set(step.subjectId, step);
        } else if (step?.kind === 'approval') {
          const begun = event.result as BegunApproval;
          approvals.set(begun.approvalId, Object.assign(step, { begun, stageTasks: [] }));
          if (begun.groups.length === 0) step.outcome = event;
        } else if (step) step.outcome = event;
        break;
      case 'action_exhausted':
        if (step) {
          step.exhaustion = event;
          // This supersedes a failure that would have ended the run.
          if (step.outcome?.error?.code !== 'withdrawn') step.outcome = undefined;
        }
        break;
      case 'dead_letter_discarded':
        if (step) step.discard = event;
        steps.push({ kind: 'event', opening: { ...event, action: step?.opening.action } });
        break;
      case 'action_completed':
      case 'action_failed':
      case 'signal_received':
      case 'event_taken':
      case 'timer_fired':
        if (step) step.outcome = event;
        break;
      case 'event_received': {
        const subject = subjectOf(event.name ?? '');
        const owner = bySubject.get(subject?.id);
        if (owner && lastEvents.includes(subject?.event ?? '')) owner.outcome = event;
        // A shared task's line already shows that it was asked for.
        else if (subject?.kind !== 'SharedTask') steps.push({ kind: 'event', opening: event });
        break;
      }
      default:
        steps.push({ kind: 'event', opening: event });
    }
    if (
      runEndings.includes(event.type) ||
      event.type === 'compensation_started' ||
      event.type === 'run_amended'
    ) {
      for (const earlier of steps.slice(closedUpTo)) earlier.abandonedAt = event.at;
      closedUpTo = steps.length;
    }
  }
  for (const approval of approvals.values()) approval.outcome ??= decidingEvent(approval);
  return steps;
}

function kindOf({ type, action = '', mode, target }: HistoryEvent): TimelineStep['kind'] {
  if (type === 'wait_started') return 'wait';
  if (type === 'undo_scheduled') return 'undo';
  if (mode === 'record' && taskActions.includes(action)) return 'task';
  if (mode === 'record' && action === 'approval:begin') return 'approval';
  if (target === 'workflow.compensate') return 'compensation';
  if (mode === 'record' && target === 'children') return 'child';
  return mode === 'dispatch' ? 'dispatch' : 'call';
}

// History has only the beginning of an approval. How it stands follows from the tasks of its stages.

export interface TimelineStage {
  name: string;
  /** Missing until the stage is asked. */
  task?: TimelineStep;
}

/** The stages that apply, in their order. */
export function stagesOf({ begun, stageTasks = [] }: TimelineStep): TimelineStage[] {
  return (begun?.groups ?? []).flat().map(({ name }) => ({
    name,
    task: stageTasks.find(({ opening }) => stageOf(opening)?.name === name),
  }));
}

function stageOf({
  payload,
}: HistoryEvent): (Pick<BegunApproval, 'approvalId'> & { name: string }) | undefined {
  return Object(payload).stage;
}

/** The event that decided the approval, if one has. A stage that another has closed decides nothing. */
function decidingEvent(approval: TimelineStep): HistoryEvent | undefined {
  const endings = stagesOf(approval).map(({ task }) => task?.outcome);
  const ended = endings.flatMap((event) => event ?? []).sort((a, b) => a.position - b.position);
  const refusals = ended.filter(({ outcome }) => outcome !== 'approved');
  const refusal = refusals.find(({ name }) => !name?.endsWith(':Canceled')) ?? refusals[0];
  return refusal ?? (ended.length === endings.length ? ended.at(-1) : undefined);
}
