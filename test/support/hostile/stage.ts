import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import type { Run, Session } from '../../../dist/index.js';
import type { Causes } from './causes.ts';
import type { Endpoints } from './endpoints.ts';
import type { Host } from './host.ts';

export interface StageOptions {
  /** A session of the hostile tenant. A call may be sent twice, so each write needs a key. */
  sessionOf(userId?: string): Session;
  host: Host;
  causes: Causes;
  endpoints: Endpoints;
  /** Multiplies the floods and backlogs. At 1 they are more than a worker's heap can hold. */
  size: number;
  /** Returns once the quiet tenants have begun and finished some work. */
  quietWork(): Promise<unknown>;
  /** Ends every wait. */
  signal: AbortSignal;
}

const maxStalls = 3;
let starts = 0;

/** What an act of the hostile tenant works with. */
export class Stage {
  readonly options: StageOptions;
  readonly session: Session;
  /** For the report on an act that never ends. */
  awaited = 'its first call';

  constructor(options: StageOptions) {
    this.options = options;
    this.session = options.sessionOf();
  }

  sized(count: number): number {
    return Math.max(1, Math.round(count * this.options.size));
  }

  async start(workflow: string, input?: unknown, key?: string): Promise<string> {
    return (await this.session.runs.start(workflow, input, { idempotencyKey: `${starts++}`, key })).runId;
  }

  async until(what: string, holds: () => unknown): Promise<void> {
    this.awaited = what;
    while (!(await holds())) await delay(50, undefined, { signal: this.options.signal });
  }

  untilNoted(event: string, times = 1): Promise<void> {
    return this.until(`${times} of "${event}"`, () => this.options.causes.timesNoted(event) >= times);
  }

  async quietWork(): Promise<void> {
    this.awaited = "the quiet tenants' work";
    await this.options.quietWork();
  }

  /** The quiet tenants have work under way from before `work` begins until it ends. */
  async beside<Result>(work: () => Promise<Result>): Promise<Result> {
    let isOver = false;
    const keepWorking = async (): Promise<void> => {
      while (!isOver && !this.options.signal.aborted) await this.options.quietWork();
    };
    const working = keepWorking();
    const result = await work().finally(() => {
      isOver = true;
    });
    this.awaited = "the quiet tenants' work";
    await working;
    return result;
  }

  async completes(runId: string, expected: unknown): Promise<void> {
    this.awaited = `the result of run ${runId}`;
    assert.deepEqual(await this.session.runs.result(runId), expected);
  }

  async endsAs(runId: string, status: 'canceled' | 'terminated'): Promise<void> {
    this.awaited = `run ${runId} to be ${status}`;
    await assert.rejects(this.session.runs.result(runId), { code: `run_${status}` });
  }

  async stalls(runId: string, code: string): Promise<void> {
    let run: Run | undefined;
    // A worker that has started since may resume it for a moment, so `result` would not tell why.
    await this.until(`run ${runId} to stall`, async () => {
      run = await this.session.runs.get(runId);
      return run.status !== 'running';
    });
    const { status, error } = run as Run;
    assert(
      status === 'stalled' && error?.code === code,
      `Run ${runId} is ${status}, with ${JSON.stringify(error)}`,
    );
  }

  async terminate(runId: string): Promise<void> {
    this.awaited = `the termination of run ${runId}`;
    await this.session.runs.terminate(runId);
    await this.endsAs(runId, 'terminated');
  }

  /** For a run whose cause has gone, and which has stalled if that outlasted its budget. */
  async recovers(runId: string, expected: unknown): Promise<void> {
    this.awaited = `run ${runId} to recover`;
    const { runs } = this.session;
    // A worker that starts resumes it too, and one that was paused over the cause may stall it once more.
    for (
      let stalls = 0;
      stalls < maxStalls && (await runs.result(runId).then(() => false, Boolean));
      stalls++
    ) {
      const { status, error } = await runs.get(runId);
      if (status !== 'stalled') continue;
      assert.equal(error?.code, 'too_slow');
      await runs.retry(runId).catch((refusal) => assert.match(refusal.code, /^run_(not_stalled|ended)$/));
    }
    await this.completes(runId, expected);
  }

  async taskOf(runId: string): Promise<string> {
    const find = async (): Promise<string | undefined> =>
      (await this.session.tasks.list({ runId, view: 'all' })).items[0]?.taskId;
    await this.until(`the task of run ${runId}`, find);
    return (await find()) as string;
  }

  async stop(runId: string, expected: unknown = 'stop'): Promise<void> {
    await this.session.runs.signal(runId, 'stop', null, { dedupKey: 'stop' });
    await this.completes(runId, expected);
  }
}
