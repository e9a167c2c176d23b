import { randomUUID } from 'node:crypto';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import type { Session } from '../../engine/engine.ts';
import type { KeyAddress } from '../../runs/inputs/signaller.ts';
import { defineHandlers } from './define-handlers.ts';

interface AskBody {
  name: string;
  payload?: unknown;
  dedupKey?: string;
  branch?: string;
  waitSeconds?: number;
}

export const askHandlers = defineHandlers({
  askRun: ({ runs }, { caller, runId, body }) => askForAWhile(runs, caller, runId, body),
  askByKey: ({ runs }, { caller, body: { workflow, key, ...body } }) =>
    askForAWhile(runs, caller, { workflow, key }, body),
});

/** It answers before a proxy would give up on the request. */
async function askForAWhile(
  runs: Session['runs'],
  { rights }: Caller,
  to: string | KeyAddress,
  { name, payload, branch, dedupKey = randomUUID(), waitSeconds = 10 }: AskBody,
): Promise<{ replied: boolean; reply?: unknown; dedupKey: string; message?: string }> {
  try {
    const reply = await runs.ask(to, name, payload, { dedupKey, branch, timeout: `${waitSeconds}s` });
    return { replied: true, reply, dedupKey };
  } catch (error) {
    if (hasCode(error, 'wait_timeout')) return { replied: false, dedupKey, message: error.message };
    if (!hasCode(error, 'run_failed', 'run_stalled') || rights.includes('runs:operate')) throw error;
    // A run's error may hold what others answered.
    const status = error.code === 'run_failed' ? 'failed' : 'stalled';
    throw new BatonflowError(error.code, `The run ${status} before it replied. An operator can see why.`);
  }
}
