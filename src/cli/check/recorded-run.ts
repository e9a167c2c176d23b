import { z } from 'zod';

const position = z.int().min(0);

/** An open run, with all that a replay needs. Stored text is kept as it is, so that an export hides no damage. */
export const recordedRunSchema = z.object({
  tenant: z.string(),
  runId: z.uuid(),
  workflow: z.string(),
  version: z.int(),
  source: z.enum(['code', 'system', 'tenant']),
  /** What a worker must have in order to execute it, with spaces between. */
  requires: z.string(),
  status: z.string(),
  /** The JSON of the document that it runs. Null for code. */
  document: z.string().nullable(),
  /** Its present history has the positions from `historyStart` up to `position`. */
  historyStart: position,
  position,
  history: z.array(z.object({ position, at: z.int(), events: z.string() })),
});

export type RecordedRun = z.output<typeof recordedRunSchema>;
