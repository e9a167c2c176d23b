import { z } from 'zod';
import { oneOrMany, type Page, type PageOptions, pageFields, readCursor, toPage } from '../core/paging.ts';
import { check, idSchema } from '../core/validation.ts';
import { decode, type Encoded } from '../database/codec.ts';
import { join, type Sql, sql, toDate } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import { listDeadLetters } from '../outbox/dead-letters.ts';
import { fieldsOf } from '../workflow/run-data.ts';
import {
  keyOf,
  type Run,
  type RunKey,
  type RunStatus,
  type RunSummary,
  runKeyRows,
  runNotFound,
  runStatuses,
  type Waiting,
} from './run.ts';

/** The given columns of `r` for those of the runs that exist, by `keyOf`. */
export async function readRuns<Row>(
  db: Queryable,
  runs: readonly RunKey[],
  columns: Sql,
): Promise<Map<string, Row & RunKey>> {
  const rows = await db.query<Row & RunKey>(sql`
    select r.tenant, r.run_id as "runId", ${columns}
      from batonflow.runs r, ${runKeyRows(runs)}
     where r.tenant = k.tenant and r.run_id = k.run_id ${db.onShard('r', runs)}`);
  return new Map(rows.map((row) => [keyOf(row), row]));
}

export async function readRun<Row>(db: Queryable, run: RunKey, columns: Sql): Promise<Row & RunKey> {
  const row = (await readRuns<Row>(db, [run], columns)).get(keyOf(run));
  if (!row) throw runNotFound(run.runId);
  return row;
}

interface SummaryRow extends Omit<RunSummary, 'createdAt' | 'updatedAt' | 'endedAt'> {
  createdAt: number;
  updatedAt: number;
  endedAt: number | null;
}

interface DetailRow extends SummaryRow {
  input: Encoded;
  data: Encoded | null;
  waitingFor: Waiting<number>[] | null;
  result: Encoded | null;
  error: Encoded | null;
}

const summaryColumns = sql`r.workflow_id as workflow, r.version, r.source, r.title, r.status, r.state,
  r.actor::json as "startedBy",
  r.created_at as "createdAt", r.updated_at as "updatedAt", r.ended_at as "endedAt"`;

export async function getRun(db: Queryable, run: RunKey): Promise<Run> {
  const { tenant, input, data, waitingFor, result, error, ...summary } = await readRun<DetailRow>(
    db,
    run,
    sql`${summaryColumns}, r.input, r.data, r.waiting_for::json as "waitingFor", r.result, r.error`,
  );
  return {
    ...toSummary(summary),
    input: decode(input),
    data: fieldsOf(decode(data ?? input)),
    waitingFor: (waitingFor ?? []).map(({ until, ...rest }) =>
      until ? { ...rest, until: new Date(until) } : rest,
    ),
    result: result === null ? undefined : decode(result),
    error: error === null ? null : decode(error),
    deadLetters: (await listDeadLetters(db, tenant, { runId: run.runId })).items,
  };
}

export interface RunFilter extends PageOptions {
  workflow?: string;
  status?: RunStatus | RunStatus[];
  /** A user's id. */
  startedBy?: string;
}

const filterSchema = z.strictObject({
  ...pageFields,
  workflow: idSchema.optional(),
  status: oneOrMany(z.enum(runStatuses)).optional(),
  startedBy: idSchema.optional(),
});

const cursorSchema = z.tuple([z.iso.datetime(), z.guid()]);

/** The newest first. */
export async function listRuns(db: Queryable, tenant: string, given: RunFilter): Promise<Page<RunSummary>> {
  const { workflow, status, startedBy, limit, cursor } = check(
    filterSchema,
    given,
    'invalid_argument',
    'The filter',
  );
  const after = readCursor(cursor, cursorSchema);
  const conditions = [
    sql`r.tenant = ${tenant}`,
    workflow !== undefined && sql`r.workflow_id = ${workflow}`,
    status && sql`r.status = any(${status}::text[])`,
    startedBy !== undefined && sql`r.started_by = ${startedBy}`,
    after && sql`(r.created_at, r.run_id) < (${after[0]}::timestamptz, ${after[1]}::uuid)`,
  ];
  const rows = await db.query<SummaryRow>(sql`
    select r.run_id as "runId", ${summaryColumns}
      from batonflow.runs r
     where ${join(conditions, ' and ')}
     order by r.created_at desc, r.run_id desc
     limit ${limit + 1}`);
  return toPage(rows.map(toSummary), limit, (run) => [run.createdAt, run.runId]);
}

function toSummary({ createdAt, updatedAt, endedAt, ...run }: SummaryRow): RunSummary {
  return { ...run, createdAt: new Date(createdAt), updatedAt: new Date(updatedAt), endedAt: toDate(endedAt) };
}
