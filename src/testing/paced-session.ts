import { wrapMethods } from '../core/collections.ts';
import { BatonflowError } from '../core/errors.ts';
import type { Session } from '../engine/engine.ts';
import type { Runs } from '../runs/api.ts';
import { isSettled } from '../runs/results.ts';
import type { Run } from '../runs/run.ts';

export interface Pace {
  /** Makes the call, and then lets the engine become idle. */
  call<Result>(call: () => Promise<Result>): Promise<Result>;
  /** True in a handler or a transaction, whose end the engine may be waiting for. */
  isInside(): boolean;
}

/** The same methods, each returning once its effects can be read. */
export function pacedApi<Api extends object>(api: Api, pace: Pace): Api {
  return wrapMethods(api, (call) => pace.call(call));
}

export function pacedSession(session: Session, pace: Pace): Session {
  const paced = Object.fromEntries(
    Object.entries(session).map(([name, part]) => [
      name,
      typeof part === 'function' ? part : pacedApi(part, pace),
    ]),
  ) as unknown as Session;
  const result: Runs['result'] = async (runId, options) => {
    if (!pace.isInside()) {
      await pace.call(async () => {});
      const run = await session.runs.get(runId);
      if (!isSettled(run.status)) throw stillWaiting(run);
    }
    return session.runs.result(runId, options);
  };
  return { ...paced, runs: { ...paced.runs, result } };
}

function stillWaiting({ runId, workflow, status, waitingFor }: Run): BatonflowError {
  const waits = waitingFor.map(({ kind, names, until }) => {
    const what = kind === 'sleep' ? 'a sleep' : `the ${kind} "${names.join('" or "')}"`;
    return until ? `${what} until ${until.toISOString()}` : what;
  });
  return new BatonflowError(
    'run_busy',
    `Run ${runId} of "${workflow}" has no result, and the clock stands still. It is ` +
      `${waits.length > 0 ? `waiting for ${waits.join(', ')}` : status}. Act or advance before you ask.`,
  );
}
