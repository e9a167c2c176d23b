// What `batonflow check` reads, from a database or from an exported file.

import { z } from 'zod';
import type { Database } from '../../../database/database.ts';

const position = z.int().min(0);

/** An open run, with all that a replay needs. Stored text is kept as it is, so that an export hides no damage. */
export const recordedRunSchema = z.object({
  tenant: z.string(),
  runId: z.uuid(),
  workflow: z.string(),
  version: z.int(),
  source: z.enum(['code', 'system', 'tenant']),
  /** What a worker must have in order to execute it, separated by spaces. */
  requires: z.string(),
  status: z.string(),
  /** The JSON of the document that it runs. Null for code. */
  document: z.string().nullable(),
  /** Its current history has the positions from `historyStart` up to `position`. */
  historyStart: position,
  position,
  history: z.array(z.object({ position, at: z.int(), events: z.string() })),
});

/** What the outbox holds for one target, in all tenants. */
export const outboxTargetSchema = z.object({
  target: z.string(),
  /** Pending, held in a lane, or dead. */
  entries: z.int().min(1),
  /** Those of them that are calls in an open run's current history, and so are checked with that run. */
  openCalls: z.int().min(0),
});

/** An unpaused schedule whose workflow is not a live document, and so has to be in code. */
export const codeScheduleSchema = z.object({
  tenant: z.string(),
  scheduleId: z.string(),
  workflow: z.string(),
  /** The oldest version that it will start. */
  version: z.int(),
});

/** The start of a child, which is still in the outbox: pending, retrying or dead. */
export const childStartSchema = z.object({
  tenant: z.string(),
  childRunId: z.uuid(),
  /** As it is stored, and so perhaps encrypted. It names the workflow. */
  message: z.string(),
  /** False once its parent has ended or given it up. It then starts only if it is detached. */
  isAwaited: z.boolean(),
  /** The live documents that it may name, each in its newest version. */
  documents: z.array(
    z.object({ workflow: z.string(), source: z.enum(['system', 'tenant']), requires: z.array(z.string()) }),
  ),
});

export type RecordedRun = z.output<typeof recordedRunSchema>;
export type OutboxTarget = z.output<typeof outboxTargetSchema>;
export type CodeSchedule = z.output<typeof codeScheduleSchema>;
export type ChildStart = z.output<typeof childStartSchema>;

/** Something stored that depends on the code. */
export type CheckItem = RecordedRun | OutboxTarget | CodeSchedule | ChildStart;

/** An item, or a part of a file that could not be read as one. */
export type ReadItem = CheckItem | { unreadable: string };

export interface CheckSource<Item = ReadItem> {
  /** For progress only, since runs start and end meanwhile. */
  expectedRuns?: number;
  items: AsyncIterable<Item>;
  /** Absent for a file, which holds no published definitions. */
  database?: Database;
  close(): Promise<void>;
}

/** Returns undefined if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
