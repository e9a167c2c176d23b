import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import { FairSemaphore } from '../core/fair-semaphore.ts';
import type { Caller } from '../core/identity.ts';
import { charge, paced, pauseOf } from '../core/pacer.ts';
import { check } from '../core/validation.ts';
import type { Database } from '../database/database.ts';
import { sql } from '../database/sql.ts';
import { type JsonObject, listOf, mapEntries } from '../forms/json.ts';
import type { Catalog, VersionPin } from '../runs/catalog.ts';
import { type RunKey, runKeyOf } from '../runs/run.ts';
import { pagesOfHistory } from '../runs/storage/history.ts';
import { readRun } from '../runs/storage/runs-table.ts';
import { ScopedStore } from '../scopes/scoped-store.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import type { RunEvent } from '../workflow/history.ts';
import type { RoundHistory, Walk } from './retrace.ts';
import { jumpFields } from './step-links.ts';
import { findDocumentJson } from './store.ts';

/** The way that a run has taken through its document. */
export interface RunPath extends Walk {
  /** The run's own version, with only the fields that a diagram shows. It has no payloads, headers or results. */
  document: JsonObject;
  round: number;
}

export interface RunPaths {
  /** Of a run of a document, in its latest round unless another is named. It is worked out from history on each call. */
  path(runId: string, options?: { round?: number }): Promise<RunPath>;
}

interface Dependencies {
  database: Database;
  catalog: Catalog;
}

interface RunRow extends VersionPin, RunKey {
  round: number;
  historyStart: number;
  position: number;
}

const maxEvents = 10_000;
const maxBytes = 16 * 1024 * 1024;

/** Each holds a history in memory. They are shared by all engines, as the heap is. */
const turns = new FairSemaphore({ total: 3, perOwner: 1 });

export const pathOptionsSchema = z.strictObject({ round: z.int32().min(1).optional() });

export function createRunPaths(deps: Dependencies, { tenant }: Caller): RunPaths {
  return {
    async path(runId, options = {}) {
      const { round } = check(
        pathOptionsSchema,
        options,
        'invalid_argument',
        'The options object of runs.path',
      );
      const key = runKeyOf(tenant, runId);
      // It may wait for another call, which may be waiting for the caller's connection.
      deps.database.refuseReentry('runs.path');
      return turns.run(tenant, () => readPath(deps, key, round));
    },
  };
}

async function readPath({ database, catalog }: Dependencies, key: RunKey, wanted?: number): Promise<RunPath> {
  const db = database.reader();
  const run = await readRun<RunRow>(
    db,
    key,
    sql`r.workflow_id as "workflowId", r.version, r.source, r.round, r.history_start as "historyStart", r.position`,
  );
  const { tenant, runId, source } = run;
  if (source === 'code')
    throw new BatonflowError(
      'invalid_argument',
      `Run ${runId} is of a workflow in code, which has no diagram. Read its history instead.`,
    );
  const round = wanted ?? run.round;
  if (round > run.round)
    throw new BatonflowError(
      'invalid_argument',
      `Run ${runId} has no round ${round}. Its latest is ${run.round}.`,
    );

  const { fallbacks } = database;
  const workflow = (await catalog.workflowOf(db, run)) as Workflow;
  const store = new ScopedStore(source === 'tenant' ? tenant : undefined);
  const json = (await findDocumentJson(db, store, run.workflowId, run.version)) as string;
  const document = await paced(fallbacks, tenant, () => outlineOf(JSON.parse(json)));
  const history = await readRound(database, run, round);
  const { retrace } = await import('./retrace.ts');
  const walk = await retrace(() => catalog.programOf(run, workflow), key, history, {
    pause: () => pauseOf(fallbacks, tenant),
    spent: (ms) => charge(tenant, ms),
  });
  return { document, round, ...walk };
}

const endings = new Set<RunEvent['type']>([
  'run_completed',
  'run_failed',
  'run_canceled',
  'run_terminated',
  'run_amended',
  'compensation_started',
]);

/** A round's history from its start to where its function stopped. An amended run may have yet to begin its latest. */
async function readRound(database: Database, run: RunRow, round: number): Promise<RoundHistory> {
  const { tenant, runId, position: until } = run;
  const range = { tenant, runId, position: round === run.round ? run.historyStart : 0, until };
  const chunks: RoundHistory['chunks'] = [];
  let [count, bytes] = [0, 0];
  const isStart = (event: RunEvent): boolean => event.type === 'run_started' && (event.round ?? 1) === round;
  for await (const page of pagesOfHistory(database.reader(), range)()) {
    const found = await paced(database.fallbacks, tenant, (): RoundHistory | undefined => {
      for (const { at, events } of page) {
        if (chunks.length === 0 && !events.some(isStart)) continue;
        count += events.length;
        bytes += JSON.stringify(events).length;
        if (count > maxEvents || bytes > maxBytes) return { chunks, isCut: true };
        const end = events.findIndex(({ type }) => endings.has(type));
        chunks.push({ at, events: end < 0 ? events : events.slice(0, end) });
        if (end >= 0) return { chunks, ending: events[end] };
      }
      return undefined;
    });
    if (found) return found;
  }
  return { chunks };
}

// Operators may not read documents, and a step's payload or headers may hold what they should not see.
const shownOfDocument = ['id', 'version', 'title', 'input', 'inputForm'];
const shownOfStage = ['name', 'when', 'parallel', 'assignTo'];
const shownOfStep = [
  ...['type', 'id', 'label', 'next', 'cases', 'otherwise', 'join', ...jumpFields],
  ...['target', 'signal', 'duration', 'until', 'policy', 'taskType', 'form', 'assignTo'],
];

function outlineOf(document: JsonObject): JsonObject {
  const only = (names: string[], object: unknown): JsonObject =>
    mapEntries(object, (value, name) => (names.includes(name) ? value : undefined));
  const stepsOf = (steps: unknown): JsonObject[] =>
    listOf<{ stages?: unknown[]; branches?: object }>(steps).map((step) => ({
      ...only(shownOfStep, step),
      ...(step.stages && { stages: step.stages.map((stage) => only(shownOfStage, stage)) }),
      ...(step.branches && { branches: mapEntries(step.branches, stepsOf) }),
    }));
  return { ...only(shownOfDocument, document), steps: stepsOf(document.steps) };
}
