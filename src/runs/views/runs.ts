import { NIL as lowestUuid } from 'uuid';
import { z } from 'zod';
import {
  oneOrMany,
  type Page,
  type PageOptions,
  pageFields,
  readCursor,
  toCursor,
} from '../../core/paging.ts';
import { instantTextSchema } from '../../core/time.ts';
import { check, idSchema } from '../../core/validation.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import { join, type Queryable, type Sql, sql, toDate } from '../../database/sql.ts';
import type { Catalog } from '../catalog.ts';
import { queuedColumn, readQueuePosition } from '../concurrency/place.ts';
import { isUsersRun } from '../internal-runs.ts';
import { outcomeColumn, type RunOutcome, runOutcomes } from '../outcome.ts';
import { hasEnded, type Run, type RunKey, type RunStatus, type RunSummary, runStatuses } from '../run.ts';
import { toCancellation } from '../storage/cancellation.ts';
import { restartColumns } from '../storage/carried-steps.ts';
import { type Attributes, attributesSchema } from '../storage/run-attributes.ts';
import { type DataRow, dataColumns, dataOf } from '../storage/run-data.ts';
import { readRun } from '../storage/runs-table.ts';
import { type WaitsRow, waitingOf, waitsColumns } from '../storage/wait-index.ts';
import type { WorkerRegistry } from '../workers.ts';
import { instantSchema, searchSchema } from './conditions.ts';
import { listDeadLetters } from './dead-letters.ts';
import { kindsOf, type Position, ranges, type Scope } from './ranges.ts';
import { findNewest, inKinds, inRange, type Source, withAttribute } from './scan.ts';
import { type FindRequesters, hasWords, lookUpWords, type Meanings, sourcesOfWords } from './search.ts';
import { workflowTitle } from './workflow-title.ts';

// Reads and searches runs for callers.

interface SummaryRow extends Omit<RunSummary, 'createdAt' | 'updatedAt' | 'endedAt'> {
  createdAt: number;
  updatedAt: number;
  endedAt: number | null;
}

interface DetailRow extends SummaryRow, DataRow, WaitsRow {
  deadline: number | null;
  result: string | null;
  error: string | null;
  cancellation: string | null;
}

function summaryColumns({ db, tenant }: Scope, served: Sql): Sql {
  return sql`r.workflow_id as workflow, ${workflowTitle(db, tenant)} as "workflowTitle", r.version, r.source, r.title, r.key,
    coalesce(r.attributes, '{}')::json as attributes, r.parent_run_id as "parentRunId", ${restartColumns},
    r.status, ${outcomeColumn(db, tenant)} as outcome, r.round, ${served} as served, ${queuedColumn} as queued, r.state, r.actor::json as "startedBy",
    r.created_at as "createdAt", r.updated_at as "updatedAt", r.ended_at as "endedAt"`;
}

export async function getRun(
  db: Queryable,
  { workers, catalog, findRequesters }: RunListDependencies & { catalog: Catalog },
  run: RunKey,
): Promise<Run> {
  const {
    tenant,
    input,
    data,
    patches,
    listedWaits,
    signalWaits,
    deadline,
    result,
    error,
    cancellation,
    ...summary
  } = await readRun<DetailRow>(
    db,
    run,
    sql`${summaryColumns({ db, tenant: run.tenant }, await workers.served(db))},
        ${dataColumns(db, run.tenant)}, ${waitsColumns(db, run.tenant)},
        r.deadline_at as deadline, r.result, r.error, r.cancellation`,
  );
  const read = <Value>(stored: string): Value => decode<Value>(db.vault.decrypt<Encoded>(stored));
  return {
    ...toSummary(summary),
    input: read(input),
    data: dataOf(db.vault, { input, data, patches }),
    waitingFor: waitingOf({ listedWaits, signalWaits }),
    queuePosition: summary.queued
      ? await readQueuePosition(db, { ...summary, tenant, workflowId: summary.workflow })
      : null,
    deadline: toDate(deadline),
    result: result === null ? undefined : read(result),
    showResult:
      summary.status === 'completed' &&
      (await catalog.showsResult(db, { ...summary, tenant, workflowId: summary.workflow })),
    error: error === null ? null : read(error),
    cancellation: toCancellation(db.vault, cancellation),
    deadLetters: (await listDeadLetters({ db, tenant, findRequesters }, { runId: run.runId })).items,
  };
}

/** A run must meet every condition that is given. */
export interface RunConditions {
  workflow?: string;
  version?: number;
  status?: RunStatus | RunStatus[];
  outcome?: RunOutcome;
  state?: string;
  key?: string;
  /** The run has each of these, exactly. A number is the same as its text. */
  attributes?: Attributes;
  /**
   * Words that must all occur in the title, the business key, the attributes, the workflow's title or id, or the
   * run's id, in any case, or be the requester's id or begin a word of their name.
   */
  search?: string;
  /** A user's id. */
  startedBy?: string;
  parentRunId?: string;
  /** Whether another run is a restart of it. */
  restarted?: boolean;
  served?: boolean;
  queued?: boolean;
  /** From this instant on. As text, it needs its offset. */
  createdFrom?: Date | string;
  createdBefore?: Date | string;
}

export interface RunFilter extends RunConditions, PageOptions {}

export interface RunListDependencies {
  workers: WorkerRegistry;
  findRequesters: FindRequesters;
}

export const conditionsSchema = z
  .strictObject({
    workflow: idSchema,
    version: z.int32(),
    status: oneOrMany(z.enum(runStatuses)),
    outcome: z.enum(runOutcomes),
    state: idSchema,
    key: idSchema,
    attributes: attributesSchema.refine((given) => Object.keys(given).length > 0, 'must name an attribute'),
    search: searchSchema,
    startedBy: idSchema,
    parentRunId: z.guid(),
    restarted: z.boolean(),
    served: z.boolean(),
    queued: z.boolean(),
    createdFrom: instantSchema,
    createdBefore: instantSchema,
  })
  .partial();

const filterSchema = conditionsSchema.extend(pageFields);
const cursorSchema = z.tuple([instantTextSchema, z.guid()]);

type Conditions = z.output<typeof conditionsSchema>;

/** The newest first. A page may be short or empty, if it had to pass many runs that do not match. */
export async function listRuns(
  db: Queryable,
  { workers, findRequesters }: RunListDependencies,
  tenant: string,
  given: RunFilter,
): Promise<Page<RunSummary>> {
  const { limit, cursor, ...filter } = check(filterSchema, given, 'invalid_argument', 'The filter');
  const { createdFrom, createdBefore } = filter;
  const first: Position | undefined = createdBefore === undefined ? undefined : [createdBefore, lowestUuid];
  const after = readCursor(cursor, cursorSchema) ?? first;
  const notBefore = createdFrom === undefined ? undefined : Date.parse(createdFrom);
  const served = await workers.served(db);
  const isOpen = filter.served === false || filter.queued;
  const statuses = runStatuses.filter(
    (each) => (filter.status?.includes(each) ?? true) && !(isOpen && hasEnded(each)),
  );
  const kinds = kindsOf({ db, tenant }, statuses, filter.workflow);
  const meanings = await lookUpWords(
    { db, tenant },
    filter.search,
    kinds,
    await findRequesters(tenant, filter.search),
  );
  const { rows, stoppedAt } = await findNewest<SummaryRow>(
    {
      db,
      tenant,
      condition: sql`${isUsersRun} and ${conditionOf({ db, tenant }, filter, served, meanings)}`,
      notBefore,
    },
    sourcesOf(filter, kinds, served, meanings),
    { columns: sql`r.run_id as "runId", ${summaryColumns({ db, tenant }, served)}`, after, limit },
  );
  return { items: rows.map(toSummary), nextCursor: stoppedAt ? toCursor(stoppedAt) : null };
}

function conditionOf({ db, tenant }: Scope, filter: Conditions, served: Sql, meanings: Meanings): Sql {
  const conditions: Record<keyof RunConditions, (value: unknown) => Sql> = {
    workflow: (id) => sql`r.workflow_id = ${id}`,
    version: (version) => sql`r.version = ${version}`,
    status: (statuses) => sql`r.status = any(${statuses}::text[])`,
    outcome: (outcome) => sql`${outcomeColumn(db, tenant)} = ${outcome}`,
    state: (state) => sql`r.state = ${state}`,
    key: (key) => sql`r.key = ${key}`,
    attributes: (wanted) =>
      join(
        Object.entries(wanted as Attributes).map(
          ([name, value]) => sql`r.attributes::json ->> ${name}::text = ${String(value)}`,
        ),
        ' and ',
      ),
    search: (words) => hasWords(words as string, meanings),
    startedBy: (userId) => sql`r.started_by = ${userId}`,
    parentRunId: (runId) => sql`r.parent_run_id = ${runId}`,
    restarted: (wanted) => sql`(r.restarted_as is not null) = ${wanted}`,
    served: (wanted) => sql`${served} = ${wanted}`,
    queued: (wanted) => sql`${queuedColumn} = ${wanted}`,
    createdFrom: (instant) => sql`r.created_at >= ${instant}::timestamptz`,
    createdBefore: (instant) => sql`r.created_at < ${instant}::timestamptz`,
  };
  const met = Object.entries(filter).map(
    ([name, value]) => value !== undefined && conditions[name as keyof RunConditions](value),
  );
  return join([sql`true`, ...met], ' and ');
}

/** A source for each condition that an index serves, the likeliest to be short first. */
function sourcesOf(filter: Conditions, kinds: Sql, isServed: Sql, meanings: Meanings): Source[] {
  const { workflow, version, status, served, queued, search } = filter;
  const sources = (['key', 'parentRunId', 'startedBy', 'state', 'outcome'] as const).flatMap(
    (name): Source[] => {
      const value = filter[name];
      return value === undefined ? [] : [(scan) => [inRange(scan, ranges[name](value))]];
    },
  );
  sources.unshift(
    ...Object.entries(filter.attributes ?? {}).map(
      ([name, value]): Source =>
        (scan) => [withAttribute(scan, name, String(value))],
    ),
  );
  const ofKinds: Source = (scan) => [
    inKinds(scan, kinds, conditionOf(scan, { version, served }, isServed, meanings)),
  ];
  // Without a workflow the kinds may be many, and the newest runs often fill the page by themselves.
  if (sources.length === 0 && workflow === undefined) sources.push((scan) => [inRange(scan, ranges.all)]);
  if (queued || [workflow, version, status, served].some((value) => value !== undefined))
    sources.push(ofKinds);
  return search === undefined ? sources : [...sources, ...sourcesOfWords(search, kinds, meanings)];
}

function toSummary({ createdAt, updatedAt, endedAt, ...run }: SummaryRow): RunSummary {
  return { ...run, createdAt: new Date(createdAt), updatedAt: new Date(updatedAt), endedAt: toDate(endedAt) };
}
