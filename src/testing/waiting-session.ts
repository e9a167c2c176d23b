import { wrapMethods } from '../core/collections.ts';
import { BatonflowError } from '../core/errors.ts';
import type { Session } from '../engine/engine.ts';
import type { Runs } from '../runs/api.ts';
import type { ReplyWaiters } from '../runs/asks/replies.ts';
import { isSettled } from '../runs/results.ts';
import type { Run } from '../runs/run.ts';
import { isOpen, type Task } from '../tasks/task.ts';

export interface IdleWaiter {
  /** Makes the call, and then waits until the engine is idle. */
  callAndWait<Result>(call: () => Promise<Result>): Promise<Result>;
  /** True in a handler or a transaction, where waiting would deadlock. */
  isInCallback(): boolean;
}

/** The same methods and groups of methods, each looked up when it is called, so that they outlive a deploy. */
export function following<Api extends object>(current: () => Api): Api {
  const members = Object.entries(current()).map(([name, member]) => {
    const latest = (): never => Reflect.get(current(), name) as never;
    return typeof member === 'function'
      ? [name, (...parameters: unknown[]) => Reflect.apply(latest(), undefined, parameters)]
      : [name, following(latest)];
  });
  return Object.fromEntries(members);
}

/** Each method waits for its effects. A result that is not there by then is refused, since the wait for it would hang. */
export function waitingSession(session: Session, waiter: IdleWaiter): Session {
  const wrapped = Object.fromEntries(
    Object.entries(session).map(([name, part]) => [
      name,
      typeof part === 'function' ? part : wrapMethods(part, waiter.callAndWait),
    ]),
  ) as unknown as Session;
  const result: Runs['result'] = async (runId, options) => {
    if (!waiter.isInCallback()) {
      await waiter.callAndWait(async () => {});
      const run = await session.runs.get(runId);
      if (!isSettled(run.status)) throw noResultError(run);
    }
    return session.runs.result(runId, options);
  };
  const taskResult: Session['tasks']['result'] = async (taskId, options) => {
    if (!waiter.isInCallback()) {
      await waiter.callAndWait(async () => {});
      const task = await session.tasks.get(taskId);
      if (isOpen(task)) throw unansweredError(task);
    }
    return session.tasks.result(taskId, options);
  };
  // Made directly, an ask reaches `refuseLaterReplies`. One with a timeout cannot hang, and so may wait.
  const ask: Runs['ask'] = (to, name, payload, options) =>
    (options?.timeout === undefined ? session : wrapped).runs.ask(to, name, payload, options);
  return {
    ...wrapped,
    runs: { ...wrapped.runs, result, ask },
    tasks: { ...wrapped.tasks, result: taskResult },
  };
}

/** Once an ask's signal is sent, the engine does what it can. A reply that has not come by then is refused. */
export function refuseLaterReplies(replies: ReplyWaiters, waiter: IdleWaiter): void {
  replies.beforeWait = async ({ runId, dedupKey }, hasOutcome) => {
    if (waiter.isInCallback()) return;
    await waiter.callAndWait(async () => {});
    if (await hasOutcome()) return;
    throw new BatonflowError(
      'run_busy',
      `Run ${runId} has the signal, but has not replied, and the clock stands still. Act or advance, and then ask ` +
        `again with the dedupKey "${dedupKey}".`,
    );
  };
}

function noResultError({ runId, workflow, status, queued, waitingFor }: Run): BatonflowError {
  const waits = waitingFor.map(({ kind, names, until }) => {
    const what = kind === 'sleep' ? 'a sleep' : `the ${kind} "${names.join('" or "')}"`;
    return until ? `${what} until ${until.toISOString()}` : what;
  });
  const standing = waits.length > 0 ? `waiting for ${waits.join(', ')}` : status;
  return new BatonflowError(
    'run_busy',
    `Run ${runId} of "${workflow}" has no result, and the clock stands still. It is ` +
      `${queued ? 'queued' : standing}. Act or advance before you ask.`,
  );
}

function unansweredError({ taskId, title }: Task): BatonflowError {
  return new BatonflowError(
    'run_busy',
    `Task ${taskId}, "${title}", has no result, and the clock stands still. Answer it or advance before you ask.`,
  );
}
