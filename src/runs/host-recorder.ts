import { z } from 'zod';
import { functionSchema, nameSchema } from '../core/validation.ts';
import { decode, encode } from '../database/codec.ts';
import type { Tx } from '../database/types.ts';
import type { Intent, Recorder } from './recorder.ts';
import type { RunKey } from './run.ts';

/** Gives every workflow actions whose effects are rows of yours, committed with the run's transition. */
export interface SideEffectRecorder<Effect = unknown> {
  name: string;
  actions: readonly string[];
  /** Must do no I/O, since the transition may be thrown away. `result` is what the action gives the workflow. */
  prepare(intent: Intent): { result?: unknown; effect: Effect };
  /** Writes the effects of a batch of runs. An error rolls the transition back, and stalls its run. */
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
      prepare(intent) {
        const { result, effect } = host.prepare(intent);
        return { result: decode(encode(result, `The result of action "${intent.action}"`)), effect };
      },
      write: (tx, effects) => host.write(tx.client, effects),
      closeRuns: async (tx, runs) =>
        host.closeRuns?.(
          tx.client,
          runs.map(({ tenant, runId }) => ({ tenant, runId })),
        ),
    }),
  );
