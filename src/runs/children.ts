import { v7 as timeOrderedUuid } from 'uuid';
import { z } from 'zod';
import { personBehind } from '../core/identity.ts';
import type { RetryPolicy } from '../core/retry-policy.ts';
import { type Deadline, requirePlausibleDeadline, resolveDeadline } from '../core/time.ts';
import { check, idSchema, nameSchema } from '../core/validation.ts';
import { encodeContext, encodeOwn } from '../database/codec.ts';
import { routeToShard, sameTenant } from '../database/same-tenant.ts';
import { rowsOf, type Sql, sql, type Transaction } from '../database/sql.ts';
import { type EnqueueDependencies, enqueueEntries, type NewEntry } from '../outbox/write-entries.ts';
import {
  type ChildEnding,
  type ChildRequest,
  childEventName,
  childSubject,
  startChildAction,
} from '../workflow/children.ts';
import type { Catalog } from './catalog.ts';
import type { ClosingRun, Closure, Intent, PreparedEffect, Recorder } from './recorder.ts';
import { keyOf, type RunKey, type RunStatus, runKeyFields, runKeyRows } from './run.ts';
import type { ChildRestart } from './storage/carried-steps.ts';
import { readRuns } from './storage/runs-table.ts';

// Runs reach other runs through the outbox, so that no transaction locks two of them.

export const childService = 'workflow.runs';

export interface ChildMessages {
  start: ChildRequest & ChildLink & { minVersion?: number; restarts?: ChildRestart };
  stop: ChildLink & { how: 'cancel' | 'terminate'; closure?: Closure };
  report: ChildLink & { ending: ChildEnding };
}

interface ChildLink {
  runId: string;
  parentRunId: string;
}

// A lost message would leave a run waiting for ever, so its attempts outlast any outage.
const policy: RetryPolicy = {
  maxAttempts: 10_000,
  initialDelayMs: 1000,
  maxDelayMs: 60_000,
  timeoutMs: 60_000,
};

const placesInLane = { start: 1, stop: 2, report: null };

/** The fields of an entry for one of the engine's own operations. */
export function dispatchBetweenRuns(
  target: string,
  message: object,
): Pick<NewEntry, 'kind' | 'target' | 'payload' | 'envelope'> {
  return { kind: 'dispatch', target, payload: encodeOwn(message), envelope: { headers: {}, policy } };
}

/** A stop shares its lane with the start, and so cannot overtake it. */
export function childEntry<Kind extends keyof ChildMessages>(
  tenant: string,
  kind: Kind,
  message: ChildMessages[Kind],
): NewEntry {
  const { runId, parentRunId } = message;
  const step = placesInLane[kind];
  const lane = step === null ? null : `${runId}/`;
  // V8 is slow to add fields to what a spread has made, and a lease adds several.
  const place = { tenant, entryId: `${runId}/${kind}`, runId: parentRunId, step, lane };
  return Object.assign(place, dispatchBetweenRuns(`${childService}.${kind}`, message));
}

/** The entry that forwards the signals which an ended run did not take to the next run with its key. */
export function forwardEntry({ tenant, runId }: RunKey): NewEntry {
  // Among the ids of the run's steps, so that retention keeps the run until then.
  const entryId = `${runId}:forward`;
  return {
    tenant,
    entryId,
    runId,
    step: null,
    lane: null,
    ...dispatchBetweenRuns(`${childService}.forward`, { runId }),
  };
}

interface NewChild extends ChildLink {
  tenant: string;
  detached: boolean;
  entry: NewEntry;
}

export interface ChildRecorderDependencies extends EnqueueDependencies {
  catalog: Catalog;
}

const requestSchema = z.strictObject({
  workflow: nameSchema,
  input: z.unknown().optional(),
  key: idSchema.optional(),
  deadline: z.custom<Deadline>().optional(),
  detached: z.boolean().default(false),
  codeOnly: z.boolean(),
});

/** Plugs children into runs: a start is sent with the transition that asks for it, and a stop when the parent ends. */
export function childRecorder(deps: () => ChildRecorderDependencies): Recorder<NewChild> {
  return {
    name: 'children',
    actions: [startChildAction],
    subject: {
      ...childSubject,
      async abandon(tx, children) {
        const keys = rowsOf('k', children, { ...runKeyFields, child: ['uuid', ({ id }) => id] });
        await stop(tx, deps(), children, keys, sql`and c.run_id = k.child`);
      },
    },
    label: (_, { workflow }) => `a child "${String(workflow)}"`,
    prepare: (intent) => prepare(deps().catalog, intent),
    entryOf: ({ entry }) => entry,
    async write(tx, children) {
      const attached = children.filter(({ detached }) => !detached);
      await tx.query(sql`
        insert into batonflow.children select * from ${rowsOf('n', attached, {
          tenant: ['text', (child) => child.tenant],
          parent_run_id: ['uuid', (child) => child.parentRunId],
          run_id: ['uuid', (child) => child.runId],
        })}`);
    },
    closeRuns: (tx, runs) => stop(tx, deps(), runs, runKeyRows(runs), sql``),
  };
}

function prepare(
  catalog: Catalog,
  { tenant, runId: parentRunId, payload, startedBy, context, trace, now, restarted }: Intent,
): PreparedEffect<NewChild> {
  const { deadline: given, ...request } = check(requestSchema, payload, 'invalid_argument', 'The child');
  if (given !== undefined) requirePlausibleDeadline(given, "The child's deadline");
  const deadline =
    given === undefined ? undefined : new Date(resolveDeadline(given, now, "The child's deadline"));
  const runId = timeOrderedUuid();
  const entry = childEntry(tenant, 'start', {
    input: undefined,
    ...request,
    deadline,
    runId,
    parentRunId,
    minVersion: catalog.newestVersion(request.workflow),
    ...(restarted?.child && {
      restarts: {
        runId: restarted.child.runId,
        retriesAll: restarted.child.retriesAll,
        request: restarted.request,
      },
    }),
  });
  entry.envelope.context = encodeContext(context);
  entry.envelope.trace = trace;
  entry.writtenFor = personBehind(startedBy);
  return {
    result: runId,
    events: [{ name: childEventName(runId, 'Started'), payload: encodeOwn({}) }],
    effect: { tenant, runId, parentRunId, detached: request.detached, entry },
  };
}

/** A child is terminated with its parent, and canceled in every other case. */
async function stop(
  tx: Transaction,
  deps: EnqueueDependencies,
  parents: ClosingRun[],
  keys: Sql,
  andWhere: Sql,
): Promise<void> {
  const open = await tx.query<ChildLink & { tenant: string }>(sql`
    delete from batonflow.children c using ${keys}
     where ${sameTenant('c', 'k')} and c.parent_run_id = k.run_id ${andWhere} ${routeToShard(tx, 'c', parents)}
    returning c.tenant, c.parent_run_id as "parentRunId", c.run_id as "runId"`);
  if (open.length === 0) return;
  const statuses = await readRuns<{ status: RunStatus }>(tx, parents, sql`r.status`);
  const closures = new Map(parents.map((parent) => [keyOf(parent), parent.closure]));
  const entries = open.map(({ tenant, runId, parentRunId }) => {
    const parent = keyOf({ tenant, runId: parentRunId });
    const how = statuses.get(parent)?.status === 'terminated' ? 'terminate' : 'cancel';
    return childEntry(tenant, 'stop', { runId, parentRunId, how, closure: closures.get(parent) });
  });
  await enqueueEntries(tx, deps, entries);
}
