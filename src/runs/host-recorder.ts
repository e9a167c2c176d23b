import { z } from 'zod';
import { timeBudgets } from '../core/limits.ts';
import { withinBudget } from '../core/user-code.ts';
import { functionSchema, nameSchema } from '../core/validation.ts';
import { decode, encode } from '../database/codec.ts';
import { lentClient } from '../database/lent-client.ts';
import { sql, type Transaction, type Tx } from '../database/sql.ts';
import type { Intent, Recorder } from './recorder.ts';
import type { RunKey } from './run.ts';

/** Provides every workflow with actions whose effects are rows of yours, committed with the run's transition. */
export interface SideEffectRecorder<Effect = unknown> {
  name: string;
  actions: readonly string[];
  /** Must do no I/O, since the transition may be discarded. `result` is what the action returns to the workflow. */
  prepare(intent: Intent): { result?: unknown; effect: Effect };
  /** Writes the effects of a batch of one tenant's runs. An error rolls the transition back and stalls its run, as does taking over 5 seconds. */
  write(tx: Tx, effects: Effect[]): Promise<void>;
  /** Called for runs that are ending, so that whatever they have open can be closed. */
  closeRuns?(tx: Tx, runs: RunKey[]): Promise<void>;
}

const shape = z.object({
  name: nameSchema,
  actions: z.array(nameSchema).min(1),
  prepare: functionSchema(),
  write: functionSchema(),
  closeRuns: functionSchema().optional(),
});

export const hostRecorderSchema: z.ZodType<Recorder, unknown> = z
  .custom<SideEffectRecorder>(
    (given) => shape.safeParse(given).success,
    'must have a name, actions, prepare and write',
  )
  .transform(
    (host): Recorder => ({
      name: host.name,
      actions: host.actions,
      isHosts: true,
      prepare(intent) {
        const { result, effect } = host.prepare(intent);
        return { result: decode(encode(result, `The result of action "${intent.action}"`)), effect };
      },
      write: (tx, effects) => lend(tx, host.name, (client) => host.write(client, effects)),
      async closeRuns(tx, runs) {
        const keys = runs.map(({ tenant, runId }) => ({ tenant, runId }));
        if (host.closeRuns) await lend(tx, host.name, async (client) => host.closeRuns?.(client, keys));
      },
    }),
  );

/** Lends the transaction for the recorder's time budget. Afterwards its client refuses statements, since the connection serves others. */
async function lend(tx: Transaction, name: string, work: (client: Tx) => Promise<void>): Promise<void> {
  const { recorderMs } = timeBudgets;
  let isOpen = true;
  const client = lentClient(tx.client, () => isOpen, "The recorder's transaction has ended.");
  // The rollback would otherwise wait for a statement that is still running. This comes after the budget has run out.
  const [usual] = await tx.query<{ timeout: string }>(sql`
    select current_setting('statement_timeout') as timeout,
           set_config('statement_timeout', ${String(recorderMs + 250)}, true)`);
  try {
    await withinBudget(recorderMs, (async () => work(client))(), `The recorder "${name}"`);
  } finally {
    isOpen = false;
  }
  await tx.query(sql`select set_config('statement_timeout', ${usual?.timeout}, true)`);
}
