import { MAX as highestUuid } from 'uuid';
import { groupBy } from '../../core/collections.ts';
import type { Actor } from '../../core/identity.ts';
import type { Tx } from '../../database/sql.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import { keyOf, type NewRun, type Receipt, type RunKey } from '../run.ts';
import { type CommandRequest, CommandWriter } from '../storage/command-writer.ts';
import { StartWriter } from '../storage/start-writer.ts';
import { findStalled, markReady } from './claim.ts';
import type { Committer } from './commit.ts';
import { CommitQueue } from './commit-queue.ts';
import { termination } from './ending.ts';
import { FastPath, isSignal, type RunInput } from './fast-path.ts';
import { QueuedPath, type QueuedPathDependencies } from './queued-path.ts';
import type { RunCache } from './run-cache.ts';

interface ExecutorDependencies extends Omit<QueuedPathDependencies, 'onStray' | 'commitQueue'> {
  committer: Committer;
  wakeups: Wakeups;
  maxOpenSignals: number;
}

/** An input that depends on what is stored, such as the run's version, which the fast path can do without reading. */
interface DeferredInput<Input extends RunInput> {
  /** Builds it from memory alone. The commit checks the guess. */
  guess?(): Promise<Input | undefined>;
  /** Builds it from what is stored. It returns `failedGuess` if that was right after all. */
  build(failedGuess?: Input): Promise<Input>;
  /** Commands that name the same run here reach it in the order of their submission. */
  orderedFor?: RunKey;
}

const stalledPageSize = 500;

/** Moves runs. Starts and commands enter through `submit`, except from a writer that has locked the run itself. */
export class Executor {
  /** What it says of a run may be out of date. */
  readonly runCache: Pick<RunCache, 'has' | 'awaiting' | 'catchingUp'>;
  readonly #deps: ExecutorDependencies;
  readonly #startWriter: StartWriter;
  readonly #commandWriter: CommandWriter;
  readonly #queuedPath: QueuedPath;
  readonly #fastPath: FastPath;
  readonly #ordered = new Map<string, { first: Promise<Receipt>; count: number }>();
  /** How many commands are being recorded for each run. The fast path must not overtake them. */
  readonly #recording = new Map<string, number>();
  #running = false;

  constructor(deps: ExecutorDependencies) {
    const { database, wakeups, committer } = deps;
    const onStray = (run: RunKey): void => this.#recheck(run);
    this.runCache = deps.runCache;
    this.#deps = deps;
    this.#startWriter = new StartWriter(database, wakeups);
    this.#commandWriter = new CommandWriter(database, wakeups, deps.maxOpenSignals);
    const commitQueue = new CommitQueue(database, committer, deps.recorders);
    this.#queuedPath = new QueuedPath({ ...deps, onStray, commitQueue });
    this.#fastPath = new FastPath({ ...deps, onStray, commitQueue });
    committer.on('due', (inMs) => this.#queuedPath.wake(inMs));
  }

  get isRunning(): boolean {
    return this.#running;
  }

  async start(): Promise<void> {
    // This worker may have the code that a stalled run needs.
    await this.resumeStalled(highestUuid);
    this.#running = true;
    this.#deps.wakeups.subscribe('runs-ready', (runs) =>
      runs ? this.#queuedPath.wakeFor(runs) : this.#queuedPath.wake(),
    );
    this.#queuedPath.start();
  }

  async stop(): Promise<void> {
    this.#running = false;
    await this.#queuedPath.stop();
  }

  /**
   * Makes the input durable. The fast path applies it in the same commit if it can. Otherwise, and always within a
   * caller's transaction, it is recorded for the queued path of any worker.
   */
  submit<Input extends RunInput>(input: Input | DeferredInput<Input>, tx?: Tx): Promise<Receipt> {
    if (!('build' in input)) return tx ? this.#record(input, tx) : this.#applyOrRecordBuilt(input);
    if (tx) return input.build().then((built) => this.#record(built, tx));
    return input.orderedFor ? this.#inOrder(keyOf(input.orderedFor), input) : this.#applyOrRecord(input);
  }

  /** Offers a start to the fast path alone. If this is false, the caller must record it, and it may yet have committed. */
  async apply(start: NewRun): Promise<boolean> {
    return this.#tryFastPath(start);
  }

  /** Ends the run at once, ahead of its commands. */
  terminate(run: RunKey, actor: Actor, reason: string | undefined, tx?: Tx): Promise<void> {
    const { database, committer, recorders } = this.#deps;
    return database.forTenant(run.tenant).write(tx, async (transaction) => {
      const transition = await termination(transaction, run, { actor, reason }, recorders.keys());
      if (transition) await committer.commitWith(transaction, transition);
    });
  }

  /** Retries the runs that older workers have stalled. In a rolling deploy, this one may have the fix for them. */
  async resumeStalled(belowWorkerId: string = this.#deps.workerId): Promise<void> {
    const { database, catalog } = this.#deps;
    let page: RunKey[] = [];
    do {
      page = await findStalled(database, catalog.capabilities, belowWorkerId, page.at(-1), stalledPageSize);
      for (const runs of groupBy(page, (run) => database.batchKey(run)).values())
        await markReady(database, runs, 'stalled');
    } while (page.length === stalledPageSize);
  }

  async #applyOrRecord<Input extends RunInput>({ guess, build }: DeferredInput<Input>): Promise<Receipt> {
    const guessed = await guess?.();
    if (guessed && (await this.#tryGuess(guessed))) return { runId: guessed.runId, duplicate: false };
    const input = await build(guessed);
    return this.#applyOrRecordBuilt(input, input === guessed);
  }

  async #applyOrRecordBuilt(input: RunInput, hasFailed = false): Promise<Receipt> {
    // A signal for a cached run has had its chance: the guess looked at the run's waits.
    const isHopeless = hasFailed || (isSignal(input) && this.runCache.has(input));
    if (!isHopeless && (await this.#tryFastPath(input))) return { runId: input.runId, duplicate: false };
    if (this.#running) this.#deps.database.fallbacks.count('input_queued');
    return this.#record(input);
  }

  /** The fast path may decline an input, so those submitted after it wait for it, and are then recorded. */
  async #inOrder<Input extends RunInput>(key: string, input: DeferredInput<Input>): Promise<Receipt> {
    const ahead = this.#ordered.get(key);
    const queue = ahead ?? { first: this.#applyOrRecord(input), count: 0 };
    this.#ordered.set(key, queue);
    queue.count++;
    try {
      if (!ahead) return await queue.first;
      await ahead.first.catch(() => {});
      const request = (await input.build()) as CommandRequest;
      return await this.#whileRecording(request, this.#commandWriter.recordInOrder(request));
    } finally {
      if (--queue.count === 0) this.#ordered.delete(key);
    }
  }

  #tryGuess(guessed: RunInput): Promise<boolean> | false {
    if ('body' in guessed && guessed.guessedVersion) return this.#commandWriter.recordPlain(guessed);
    if (this.#running) return this.#tryFastPath(guessed);
    return !('body' in guessed) && this.#startWriter.recordGuess(guessed, this.#deps.catalog.published);
  }

  #tryFastPath(input: RunInput): Promise<boolean> | false {
    const isBehindOthers = this.#recording.size > 0 && this.#recording.has(keyOf(input));
    return this.#running && !isBehindOthers && this.#fastPath.apply(input);
  }

  #record(input: RunInput, tx?: Tx): Promise<Receipt> {
    if (!('body' in input)) return this.#startWriter.record(input, tx);
    return this.#whileRecording(input, this.#commandWriter.record(input, tx));
  }

  async #whileRecording(run: RunKey, recording: Promise<Receipt>): Promise<Receipt> {
    const key = keyOf(run);
    this.#recording.set(key, (this.#recording.get(key) ?? 0) + 1);
    try {
      const receipt = await recording;
      if (!receipt.duplicate) this.#deps.runCache.noteCommand(run);
      return receipt;
    } finally {
      const others = (this.#recording.get(key) as number) - 1;
      if (others > 0) this.#recording.set(key, others);
      else this.#recording.delete(key);
    }
  }

  #recheck(run: RunKey): void {
    if (!this.#running) return;
    markReady(this.#deps.database, [run], 'running').then(
      () => this.#queuedPath.wake(),
      (err) => this.#deps.logger.error({ ...run, err }, 'A run that moved by itself could not be stalled'),
    );
  }
}
