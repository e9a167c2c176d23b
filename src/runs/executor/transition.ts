import { randomUUID } from 'node:crypto';
import type { HeaderMap } from '../../core/delivery.ts';
import { personBehind, systemActor } from '../../core/identity.ts';
import type { Encoded } from '../../database/codec.ts';
import type { Lease } from '../../outbox/entry.ts';
import type { NewEntry } from '../../outbox/write-entries.ts';
import type { LogLine } from '../../workflow/execution/create-context.ts';
import type {
  ActionScheduled,
  OperationRoute,
  RunEvent,
  RunStarted,
  SubjectEvent,
} from '../../workflow/history.ts';
import type { CompensationState } from '../../workflow/replay/compensation.ts';
import { scopeOf } from '../catalog.ts';
import type { Closure } from '../recorder.ts';
import type { Cancellation, NewRun } from '../run.ts';
import type { Command } from '../storage/commands.ts';
import type { NewChunk } from '../storage/history.ts';
import type { NextRound } from '../storage/next-round.ts';
import type { Continuation, RunProgress } from '../storage/runs-table.ts';
import type { SignalKey } from '../storage/signal-keys.ts';
import { summarizeSignals } from '../views/signal-fates.ts';
import type { LoadedRun } from './run-cache.ts';

export interface OutgoingStep extends Pick<NewEntry, 'entryId' | 'kind' | 'payload'> {
  step: number;
  route: OperationRoute;
  /** The step that is being delivered or undone. */
  origin: Pick<ActionScheduled, 'action' | 'headers' | 'branch'>;
  /** Unless that is the entry's id. */
  idempotencyKey?: string;
}

/** Everything that one move of a run will commit, gathered in memory first. */
export class Transition {
  readonly run: LoadedRun;
  readonly progress: RunProgress;
  /** What the stored run must still be at. They are copies, since a commit brings `run` forward. */
  revision: number;
  readonly firstPosition: number;
  readonly entries: NewEntry[] = [];
  readonly effects: { recorder: string; effect: unknown }[] = [];
  readonly applied: Command[] = [];
  readonly logs: LogLine[] = [];
  /** The recorders that must close what the run has open. */
  readonly closes = new Set<string>();
  /** Set if someone has stopped the run or its round. */
  closure?: Closure;
  /** Set if that ends the run. */
  cancellation?: Cancellation;
  /** Whether the run's entries are to be withdrawn. */
  withdraws = false;
  /** Exempts the undo that this transition may send. */
  withdrawsUpToStep?: number;
  /** The subjects of the branches that have been closed. */
  readonly abandoned: string[] = [];
  /** The steps whose calls are to be withdrawn, and those that are to get their attempts again. */
  readonly withdrawnCalls = new Set<number>();
  readonly revivedCalls = new Set<number>();
  /** Set when the run continues as new. */
  continuation?: Continuation;
  /** Set when an amended run has been undone. */
  nextRound?: NextRound;
  /** Who sent the command that is being applied, and the durable context that came with it. */
  cause: Pick<Command, 'actor' | 'context'> = { actor: systemActor('executor') };
  /** For a start on the fast path: the run is not stored yet. */
  start?: NewRun;
  /** For results on the fast path: the entries that this commit removes. */
  leases: Lease[] = [];
  /** For a signal on the fast path: the number that it takes, and the key that this commit stores. */
  signalSeq?: number;
  signalKey?: SignalKey;
  /** What it holds in memory, with its log lines. */
  heldBytes = 0;
  /** By this process's clock, for its span. */
  readonly begunAt = Date.now();
  readonly #events: RunEvent[] = [];
  readonly #texts: string[] = [];
  readonly #dispatchers = new Set<string | undefined>();
  #lastEvents: Set<string> | undefined;
  #noted = 0;

  constructor(run: LoadedRun, now: number) {
    const { tenant, runId, position, historyBytes } = run;
    this.run = run;
    this.revision = run.revision;
    this.firstPosition = position;
    const at = Math.max(now, run.at);
    this.progress = {
      tenant,
      runId,
      at,
      status: 'running',
      closing: false,
      position,
      historyBytes,
      waitingFor: [],
    };
  }

  get events(): readonly RunEvent[] {
    return this.#events;
  }

  get bytes(): number {
    return this.progress.historyBytes - this.run.historyBytes;
  }

  get chunk(): NewChunk | undefined {
    if (this.#texts.length === 0) return undefined;
    const { tenant, runId } = this.run;
    return {
      tenant,
      runId,
      firstPosition: this.firstPosition,
      at: this.progress.at,
      events: `[${this.#texts.join(',')}]`,
      signals: summarizeSignals(this.#events),
    };
  }

  append(event: RunEvent): void {
    const text = JSON.stringify(event);
    this.#events.push(event);
    this.#texts.push(text);
    this.progress.position++;
    this.progress.historyBytes += text.length;
    if (event.type !== 'event_received' || !event.closes) return;
    this.#lastEvents ??= new Set();
    this.#lastEvents.add(event.name);
  }

  /** Whether the history has this event already. An ending that travels by outbox may be delivered again. */
  isRepeat({ name }: SubjectEvent): boolean {
    return this.run.compensation.lastEvents.has(name) || !!this.#lastEvents?.has(name);
  }

  /** Appends the first event of the history. */
  appendStart(input: Encoded, seed: string = randomUUID()): RunStarted {
    const actor = this.run.startedBy;
    const event: RunStarted = {
      type: 'run_started',
      input,
      seed,
      actor,
      stepOffset: this.run.stepOffset || undefined,
      round: this.run.round > 1 ? this.run.round : undefined,
      format: 2,
    };
    this.cause = { actor };
    this.append(event);
    return event;
  }

  /** Brings the run's compensation state up to this transition. Until then the transition can be discarded. */
  updateCompensation(): CompensationState {
    for (const event of this.#events.slice(this.#noted)) this.run.compensation.note(event);
    this.#noted = this.#events.length;
    return this.run.compensation;
  }

  /** Once it has committed: brings the run in memory up to this transition. */
  applyToRun(): LoadedRun {
    const { run, progress } = this;
    if (this.updateCompensation().ending) run.execution = undefined;
    run.revision = this.revision + 1;
    run.lastCommand = this.signalSeq ?? run.lastCommand;
    run.position = progress.position;
    run.historyBytes = progress.historyBytes;
    run.at = progress.at;
    run.start = undefined;
    run.caughtUp = progress.readyAt === undefined;
    run.queue.offer([]);
    return run;
  }

  send(
    { entryId, step, kind, payload, route, origin, idempotencyKey }: OutgoingStep,
    cause: Transition['cause'] = this.cause,
  ): void {
    const { tenant, runId, workflowId, compensation } = this.run;
    const { action, branch, headers: own } = origin;
    const headers: HeaderMap = {
      'x-workflow-id': runId,
      'x-workflow-step-sequence': String(step),
      'x-workflow-step-id': action,
      'x-workflow-definition-id': workflowId,
      'x-workflow-definition-scope': scopeOf(this.run),
      'x-workflow-scope': `tenant:${tenant}`,
    };
    if (branch) {
      headers['x-workflow-branch-token-id'] = branch.token;
      headers['x-workflow-fork-step-id'] = branch.fork;
      headers['x-workflow-branch-id'] = branch.id;
    }
    const envelope = {
      headers: own ? { ...own, ...headers } : headers,
      policy: route.policy,
      context: cause.context ?? undefined,
      trace: this.run.trace ?? undefined,
      idempotencyKey,
    };
    const writtenFor = personBehind(cause.actor);
    const entry: NewEntry = {
      tenant,
      entryId,
      runId,
      step,
      lane: null,
      kind,
      payload,
      target: route.target,
      envelope,
      writtenFor,
    };
    if (kind !== 'call') {
      entry.lane = `${runId}:${branch?.token ?? ''}`;
      // Dispatches from before the run continued as new may still be in the lane.
      entry.follows =
        this.run.stepOffset > 0 ||
        compensation.dispatchers.has(branch?.token) ||
        this.#dispatchers.has(branch?.token);
      this.#dispatchers.add(branch?.token);
    }
    this.entries.push(entry);
  }
}
