import { BatonflowError } from '../core/errors.ts';
import { systemActor } from '../core/identity.ts';
import { decode, type Encoded } from '../database/codec.ts';
import { withRequestLimits } from '../forms/present/request-limits.ts';
import { withEffectsOn } from '../tasks/parallel-stages.ts';
import type { Submission } from '../tasks/request-values.ts';
import { Deciders } from '../tasks/review/deciders.ts';
import { reviewTask } from '../tasks/review/review.ts';
import { TaskChange } from '../tasks/rules/change.ts';
import { fireAlarms } from '../tasks/rules/deadlines.ts';
import { cancel } from '../tasks/rules/ending.ts';
import { nextAlarmAt, type TaskState } from '../tasks/rules/state.ts';
import { endedEvent, type SharedEnding, type SharedMessages } from '../tasks/shared/messages.ts';
import { planSharedTask } from '../tasks/shared/request.ts';
import type { TaskContent } from '../tasks/storage/read.ts';
import { callsForReview } from '../tasks/storage/reviews.ts';
import { isOpen, type Vote } from '../tasks/task.ts';
import type { TaskEffect } from '../tasks/workflow/create.ts';
import { RequestState } from './request-state.ts';
import { noteChange } from './task-events.ts';
import { trialRunId, type World } from './world.ts';

/** A task that exists only in a trial. */
export interface HeldTask extends TaskContent {
  number: number;
  step: string;
  state: TaskState;
  votes: Vote[];
  /** The text of its last send-back. */
  question?: string;
  /** What its last answer tells the requester. */
  reason?: string | null;
  /** Of a shared task: the waits for it. */
  waiters?: Set<string>;
}

/** Keeps a trial's tasks in memory, and does to them what the commit of a change and the workers would do. */
export class TrialTasks {
  readonly request = new RequestState();
  /** The request, if it was sent with a form. */
  submission: Submission | undefined;
  readonly #world: World;
  readonly #byId = new Map<string, HeldTask>();

  constructor(world: World) {
    this.#world = world;
  }

  get rejectionReason(): string | undefined {
    return (
      [...this.#byId.values()].findLast(({ state }) => state.outcome === 'rejected')?.reason ?? undefined
    );
  }

  get states(): TaskState[] {
    return Array.from(this.#byId.values(), (task) => (isOpen(task.state) ? this.stateOf(task) : task.state));
  }

  get open(): HeldTask[] {
    return [...this.#byId.values()].filter(({ state }) => isOpen(state));
  }

  /** The times at which an alarm fires. */
  get alarmTimes(): number[] {
    return this.open.flatMap(({ state }) => nextAlarmAt(state) ?? []);
  }

  get(number: number): HeldTask {
    const task = [...this.#byId.values()][number - 1];
    if (task) return task;
    throw new BatonflowError(
      'invalid_argument',
      `The trial has no task ${number}. It has made ${this.#byId.size}.`,
    );
  }

  stateOf({ state }: HeldTask): TaskState {
    return { ...state, now: this.#world.now };
  }

  decidersOf(task: HeldTask): Deciders {
    return new Deciders(this.#world.roster, this.stateOf(task), task.context);
  }

  async create(
    step: string,
    { change, temporary }: Omit<TaskEffect, 'result'>,
    waiter?: string,
  ): Promise<void> {
    const { db, deps } = this.#world;
    const { task: state, origin } = change as TaskChange;
    const form = temporary?.content.form ?? (await deps.forms.load(db, state));
    const context = decode<HeldTask['context']>(origin?.contextData as Encoded);
    const limits = this.submission?.limits;
    this.#byId.set(state.taskId, {
      number: this.#byId.size + 1,
      step,
      state,
      form: limits ? withRequestLimits(form, context, [limits]) : form,
      context,
      votes: [],
      waiters: waiter === undefined ? undefined : new Set([waiter]),
    });
    await this.#write([change as TaskChange]);
  }

  /** A trial shares a task only with itself. */
  async join(step: string, join: SharedMessages['join']): Promise<void> {
    const { db, deps, tenant, now } = this.#world;
    const open = this.open.find(
      ({ state }) => state.sharedKey === join.key && state.taskType === join.taskType,
    );
    if (open) return void open.waiters?.add(join.waiterId);
    const change = await planSharedTask({ ...deps, db }, join, { tenant, runId: trialRunId, now });
    await this.create(step, { change }, join.waiterId);
  }

  /** Applies a change from outside the run, and tells the run. */
  async commit(change: TaskChange): Promise<void> {
    const stages = this.open.flatMap((task) => (task.state.parallel ? this.stateOf(task) : []));
    const changes = withEffectsOn(stages, [change]);
    for (const { task, actor, events } of changes) {
      const { waiters, votes } = this.#byId.get(task.taskId) as HeldTask;
      if (!waiters) for (const event of events) this.#world.send({ kind: 'event', event }, actor);
      if (!waiters || isOpen(task)) continue;
      const outcome = task.status as SharedEnding['outcome'];
      const answer = outcome === 'completed' && { data: votes.at(-1)?.data, votes };
      const ending = { taskId: task.taskId, outcome, actor, at: new Date(this.#world.now), ...answer };
      for (const waiter of waiters)
        this.#world.send({ kind: 'event', event: endedEvent(waiter, ending) }, actor);
    }
    await this.#write(changes);
  }

  /** `subject` is that of a task, or of a wait for a shared one, whose branch has lost. */
  async abandon(subject: string): Promise<void> {
    const id = subject.slice(subject.indexOf(':') + 1);
    const task = this.open.find(({ state, waiters }) => state.taskId === id || waiters?.delete(id));
    if (!task || task.waiters?.size) return;
    const change = new TaskChange(this.stateOf(task), systemActor('branch closed'));
    cancel(change, undefined);
    await this.commit(change);
  }

  /** For a run that is ending. This decides nothing. */
  async closeAll(): Promise<void> {
    this.request.cancelApprovals();
    for (const task of this.open) {
      const change = new TaskChange(this.stateOf(task), systemActor('workflow'));
      cancel(change, undefined);
      task.state = change.task;
      await noteChange(this.#world, task, change);
    }
  }

  /** Fires what is due now, and follows the absences that begin or end now. */
  async tick(): Promise<void> {
    const { now, roster } = this.#world;
    for (const task of this.open) {
      if ((nextAlarmAt(task.state) ?? Number.POSITIVE_INFINITY) <= now) {
        const change = new TaskChange(this.stateOf(task), systemActor('deadline'));
        fireAlarms(change);
        await this.commit(change);
      }
      if (roster.absenceTimes.has(now)) await this.#review(task);
    }
  }

  async #write(changes: readonly TaskChange[]): Promise<void> {
    const heldOf = ({ task }: TaskChange): HeldTask => this.#byId.get(task.taskId) as HeldTask;
    this.request.note(changes);
    for (const change of changes) {
      heldOf(change).state = change.task;
      await noteChange(this.#world, heldOf(change), change);
    }
    for (const change of changes)
      if (callsForReview(change, this.#world.roster.hasDirectory)) await this.#review(heldOf(change));
  }

  async #review(task: HeldTask): Promise<void> {
    const change = new TaskChange(this.stateOf(task), systemActor('review'));
    if ((await reviewTask(change, this.decidersOf(task))).isChanged) await this.commit(change);
  }
}
