import { approvalRecorderName, type NewApproval } from '../approvals/recorder.ts';
import { groupBy } from '../core/collections.ts';
import type { ErrorRecord } from '../core/error-record.ts';
import type { Actor } from '../core/identity.ts';
import { decode, type Encoded } from '../database/codec.ts';
import { type DocumentProgress, TracedExecution } from '../documents/trace.ts';
import { requesterNotifier } from '../requests/endings.ts';
import type { RequestStatus } from '../requests/request.ts';
import { type DriveDependencies, drive } from '../runs/executor/drive.ts';
import { RunPace, RunPacer } from '../runs/executor/pacing.ts';
import { type LoadedRun, newLoadedRun, RunCache } from '../runs/executor/run-cache.ts';
import type { Transition } from '../runs/executor/transition.ts';
import { hasEnded, type RunStatus } from '../runs/run.ts';
import type { SharedMessages } from '../tasks/shared/messages.ts';
import { isOpen } from '../tasks/task.ts';
import type { TaskEffect } from '../tasks/workflow/create.ts';
import { titleOf, type Workflow } from '../workflow/define-workflow.ts';
import type { OpenWait } from '../workflow/execution/open-step.ts';
import type { HistoryChunk, RunEvent } from '../workflow/history.ts';
import { type TrialProblem, type TrialStage, trialLimits } from './trial.ts';
import { TrialCalls } from './trial-calls.ts';
import { TrialTasks } from './trial-tasks.ts';
import { trialRunId, trialTooLong, type World } from './world.ts';

/**
 * A run that is never stored. The executor's own `drive` computes each transition, and this applies it to memory where
 * the executor would commit it.
 */
export class TrialRun {
  readonly tasks: TrialTasks;
  readonly calls: TrialCalls;
  readonly #world: World;
  readonly #run: LoadedRun;
  readonly #deps: DriveDependencies;
  readonly #pace: RunPace;
  readonly #history: HistoryChunk[] = [];
  /** The steps that a recorder has yet to commit. */
  readonly #records = new Set<number>();
  /** By step, the last that it began. */
  readonly #approvals = new Map<string, NewApproval>();
  /** The run drops it when it begins to compensate. */
  #execution: TracedExecution;
  #last: Transition['progress'] | undefined;
  #told: RequestStatus | null = null;
  #transitions = 0;

  constructor(world: World, workflow: Workflow, actor: Actor, input: Encoded) {
    const { deps, tenant } = world;
    const { id: workflowId, version } = workflow;
    const key = { tenant, runId: trialRunId };
    const history = this.#history;
    this.#world = world;
    this.tasks = new TrialTasks(world);
    this.calls = new TrialCalls(world);
    this.#execution = new TracedExecution(deps.toProgram(workflow, true), key);
    this.#run = {
      ...newLoadedRun({
        ...key,
        workflowId,
        version,
        source: 'tenant',
        actor,
        title: titleOf(workflow, input),
      }),
      workflow,
      execution: this.#execution,
      start: { input, inputChecked: true },
      async *unstoredHistory() {
        yield history;
      },
    };
    const pacer = new RunPacer(deps.database.fallbacks);
    this.#deps = {
      ...deps,
      pacer,
      runCache: new RunCache(1),
      workerId: 'trial',
      verifyReplay: false,
      onStray() {},
    };
    // Trials pay for their time apart, so that they do not hold up the tenant's real runs.
    this.#pace = new RunPace(pacer, { tenant, source: 'system', workflowId: ':trial', version }, false);
  }

  get isOver(): boolean {
    return hasEnded(this.#status) || this.#status === 'stalled';
  }

  get status(): RequestStatus {
    return this.tasks.request.status(this.#status, this.tasks.states);
  }

  get result(): unknown {
    return this.#last?.result && decode(this.#last.result);
  }

  get progress(): DocumentProgress {
    const { progress } = this.#execution;
    if (!this.isOver) return progress;
    const failed = this.problem?.step ?? undefined;
    const stopped = [...progress.stopped, ...progress.current].filter((stepId) => stepId !== failed);
    return { ...progress, current: [], stopped, failed };
  }

  get stages(): TrialStage[] {
    const tasks = groupBy(this.tasks.states, ({ approvalId }) => approvalId);
    return [...this.#approvals].flatMap(([step, { approvalId, stages }]) =>
      stages.map(({ name, applies }): TrialStage => {
        const task = tasks.get(approvalId)?.find(({ stage }) => stage === name);
        if (!task) return { step, name, status: applies ? 'ahead' : 'skipped' };
        const status = isOpen(task) ? 'open' : (task.outcome ?? (task.status as 'canceled' | 'expired'));
        return { step, name, status };
      }),
    );
  }

  get problem(): TrialProblem | null {
    if (!this.#last?.error) return null;
    const stalls = this.#status === 'stalled';
    const error = decode<ErrorRecord>(this.#last.error);
    const { code, message } = (error.code === 'action_failed' && error.cause) || error;
    const step = stalls ? this.#stalledStep() : this.#execution.progress.failed;
    // What an operator could do about a real run is of no use here.
    const cause = stalls
      ? message.replace(/ (No one has been asked\.|The run (resumes|can also)) .*$/s, '')
      : message;
    return { stalls, step: step ?? null, code: code === undefined ? null : String(code), message: cause };
  }

  get waits(): (OpenWait['event'] & { stepId: string })[] {
    const waits = this.#run.execution ? this.#execution.activeWaits() : [];
    return waits.map(({ event }) => ({ ...event, stepId: this.#stepIdOf(event.step) }));
  }

  /** When a timer or an alarm is next due, or an absence begins or ends while a task is open. */
  get nextAt(): number | undefined {
    if (this.isOver) return undefined;
    const { now, roster } = this.#world;
    const absences = this.tasks.open.length > 0 ? [...roster.absenceTimes].filter((at) => at > now) : [];
    const times = [this.#last?.timerAt ?? [], this.tasks.alarmTimes, absences].flat();
    return times.length > 0 ? times.reduce((one, other) => Math.min(one, other)) : undefined;
  }

  /** Moves the clock, and stops at each moment on the way at which something happens. */
  async advanceTo(at: number): Promise<void> {
    for (let next = this.nextAt; next !== undefined && next <= at; next = this.nextAt) {
      this.#world.now = Math.max(next, this.#world.now);
      await this.tasks.tick();
      await this.settle();
    }
    if (!this.isOver) this.#world.now = at;
  }

  /** Lets the run take its commands, until it has to wait or is over. */
  async settle(): Promise<void> {
    const { db, now, commands } = this.#world;
    const run = this.#run;
    do {
      if (++this.#transitions > trialLimits.maxEvents || run.historyBytes > trialLimits.maxHistoryBytes)
        throw trialTooLong();
      const input = { db, run, pace: this.#pace, now, commands: commands.slice(run.queue.lastSeq) };
      await this.#apply(await drive(this.#deps, input));
      // An alarm can be due as its task is made.
      if (!this.isOver && this.tasks.alarmTimes.some((at) => at <= now)) await this.tasks.tick();
    } while (!this.isOver && (this.#last?.readyAt !== undefined || run.queue.lastSeq < commands.length));
  }

  get #status(): RunStatus {
    return this.#last?.status ?? 'running';
  }

  async #apply(transition: Transition): Promise<void> {
    const { run, progress, events, entries, withdraws, withdrawsUpToStep = 0, withdrawnCalls } = transition;
    this.#execution = (run.execution as TracedExecution | undefined) ?? this.#execution;
    this.#last = progress;
    const isTold = requesterNotifier.isToldOf(transition);
    this.#history.push({ at: progress.at, events: [...events] });
    transition.applyToRun();

    // In the order of the history, so that the log reads as it happened.
    const effects = transition.effects.values();
    const unsent = new Map(entries.map((entry) => [entry.step, entry]));
    for (const event of events) {
      await this.#follow(event, effects);
      const isSent = event.type === 'action_scheduled' || event.type === 'undo_scheduled';
      const entry = isSent && unsent.get(event.step);
      if (entry) await this.calls.send(entry);
    }
    for (const subject of transition.abandoned) await this.tasks.abandon(subject);
    if (transition.closes.size > 0) await this.tasks.closeAll();
    this.calls.withdraw((step) => withdrawnCalls.has(step) || (withdraws && step <= withdrawsUpToStep));

    const news = isTold ? this.tasks.request.news(progress.status, this.tasks.states) : null;
    if (news === null || news === this.#told) return;
    this.#told = news;
    const text = news === 'rejected' ? this.tasks.rejectionReason : undefined;
    this.#world.note({
      kind: 'requester_told',
      people: [run.startedBy.userId as string],
      outcome: news,
      text,
    });
  }

  /** Each record in the history has the next of `effects`. */
  async #follow(event: RunEvent, effects: Iterator<Transition['effects'][number]>): Promise<void> {
    if (event.type === 'timer_fired') this.#world.note({ kind: 'time_up', step: this.#stepIdOf(event.step) });
    if (event.type === 'action_scheduled' && event.mode === 'record') this.#records.add(event.step);
    if (event.type !== 'action_committed' || !this.#records.delete(event.step)) return;
    const { recorder, effect } = effects.next().value as Transition['effects'][number];
    const step = this.#stepIdOf(event.step);
    if (recorder === approvalRecorderName) {
      const { approvalId, remaining, stages } = effect as NewApproval;
      this.#approvals.set(step, effect as NewApproval);
      this.tasks.request.beginApproval(approvalId, remaining);
      for (const { name, applies } of stages)
        if (!applies) this.#world.note({ kind: 'stage_skipped', step, subject: name });
    } else if ('waiterId' in Object(effect)) await this.tasks.join(step, effect as SharedMessages['join']);
    else await this.tasks.create(step, effect as TaskEffect);
  }

  #stepIdOf(step: number): string {
    return this.#execution.stepIdOf(step) as string;
  }

  /** That of the task or approval that could not be made, of the call that is stuck, or of the undo that has failed. */
  #stalledStep(): string | undefined {
    const { compensation } = this.#run;
    const undo = compensation.nextMove();
    if (undo.move === 'stall') return undo.undoable.scheduled.action;
    const [stuck] = compensation.exhausted.values();
    const unmade = this.#execution.steps.nextUncommitted();
    return stuck?.action ?? (unmade ? this.#stepIdOf(unmade.step) : this.#execution.progress.visited.at(-1));
  }
}
