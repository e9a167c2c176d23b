import { resolve } from 'node:path';
import { NIL as lowestUuid } from 'uuid';
import { groupBy } from '../../../core/collections.ts';
import { allRows } from '../../../core/paging.ts';
import type { Database } from '../../../database/database.ts';
import { checkKeys } from '../../../database/encryption/key-registry.ts';
import { Vault } from '../../../database/encryption/vault.ts';
import { readSchemaVersion } from '../../../database/migrate.ts';
import { type Queryable, rowsOf, sql } from '../../../database/sql.ts';
import { findDocumentJson } from '../../../documents/store.ts';
import { isUsersRun } from '../../../runs/internal-runs.ts';
import { keyOf, type RunKey, runKeyFields } from '../../../runs/run.ts';
import { ScopedStore } from '../../../scopes/scoped-store.ts';
import { unavailableError, usageError } from '../../exit.ts';
import { openExisting, type Storage } from '../../storage.ts';
import { childStartsAfter } from './child-starts.ts';
import type { CheckItem, CheckSource, CodeSchedule, OutboxTarget, RecordedRun } from './source.ts';

type RunRow = Omit<RecordedRun, 'history' | 'document'> & { historyBytes: number };
type ChunkRow = RunKey & RecordedRun['history'][number];

const maxPageRuns = 200;
const maxPageBytes = 16 * 1024 * 1024;
const maxPageSchedules = 1000;

/** Reads all tenants' items, from a schema of any version. Histories stay encrypted. A `vault`'s keys are checked. */
export async function openDatabaseSource(storage: Storage, vault?: Vault): Promise<CheckSource<CheckItem>> {
  const validate = async (database: Database): Promise<void> => {
    if ((await readSchemaVersion(database)) === 0)
      throw usageError('Batonflow has never run on this database. Name the one that your workers use.');
    if (vault) await checkKeys(database);
  };
  const database = await openExisting(storage, validate, vault ?? new Vault());
  if (!database) {
    throw unavailableError(
      `The embedded database in ${resolve(storage.dataDir)} is in use, and only one process can open it. Stop that ` +
        'process, such as batonflow dev, and run this command again.',
    );
  }
  const [count] = await readOnly(database, (db) =>
    db.query<{ open: number }>(
      sql`select count(*) as open from batonflow.runs r where ended_at is null and ${isUsersRun}`,
    ),
  );
  const close = (): Promise<void> => database.adapter.close();
  return { expectedRuns: count?.open, items: readItems(database), database, close };
}

async function* readItems(database: Database): AsyncGenerator<CheckItem> {
  // Before the runs, so that a child which starts meanwhile is seen as one or the other.
  yield* readPages(database, childStartsAfter);
  yield* readPages<RecordedRun>(database, async (db, last) =>
    withHistories(database, db, await openRunsAfter(db, last)),
  );
  // After the runs, so that one which ends meanwhile is still seen in the entries that it leaves.
  yield* await readOnly(database, outboxTargets);
  yield* readPages(database, codeSchedulesAfter);
}

/** Runs `read` in one snapshot, in which the server itself refuses any write. */
export function readOnly<Result>(
  database: Database,
  read: (db: Queryable) => Promise<Result>,
): Promise<Result> {
  return database.transaction(async (tx) => {
    await tx.query(sql`set transaction isolation level repeatable read, read only`);
    return read(tx);
  });
}

/** Each page has a short snapshot of its own, so that a long check does not hold back vacuum. */
export function readPages<Row>(
  database: Database,
  readPage: (db: Queryable, last: Row | undefined) => Promise<Row[]>,
): AsyncGenerator<Row> {
  return allRows<Row>((last) => readOnly(database, (db) => readPage(db, last)));
}

function openRunsAfter(db: Queryable, after: RunKey | undefined): Promise<RunRow[]> {
  return db.query<RunRow>(sql`
    select tenant, run_id as "runId", workflow_id as workflow, version, source, requires, status,
           history_start as "historyStart", position, history_bytes as "historyBytes"
      from batonflow.runs r
     where ended_at is null and ${isUsersRun}
       and (tenant, run_id) > (${after?.tenant ?? ''}, ${after?.runId ?? lowestUuid}::uuid)
     order by tenant, run_id
     limit ${maxPageRuns}`);
}

/** Adds documents and histories to as many of the rows as fit in a page. */
async function withHistories(database: Database, db: Queryable, rows: RunRow[]): Promise<RecordedRun[]> {
  const documents = new Map<string, string | undefined>();
  const page: RecordedRun[] = [];
  let bytes = 0;
  for (const { historyBytes, ...row } of rows) {
    if (bytes >= maxPageBytes) break;
    const { source, tenant, workflow, version } = row;
    const owner = source === 'tenant' ? tenant : undefined;
    const key = JSON.stringify([source, owner, workflow, version]);
    if (source !== 'code' && !documents.has(key)) {
      documents.set(key, await findDocumentJson(db, new ScopedStore(owner), workflow, version));
      bytes += documents.get(key)?.length ?? 0;
    }
    bytes += historyBytes;
    page.push({ ...row, document: documents.get(key) ?? null, history: [] });
  }
  for (const runs of groupBy(page, (run) => database.batchKey(run)).values()) {
    const byKey = new Map(runs.map((run) => [keyOf(run), run]));
    for (const { tenant, runId, ...chunk } of await chunksOf(db, runs))
      byKey.get(keyOf({ tenant, runId }))?.history.push(chunk);
  }
  return page;
}

/** The events stay text, so that one damaged row fails its own run and not the page. */
function chunksOf(db: Queryable, runs: readonly RecordedRun[]): Promise<ChunkRow[]> {
  return db.query<ChunkRow>(sql`
    select h.tenant, h.run_id as "runId", h.first_position as position, h.at, h.events
      from batonflow.history h, ${rowsOf('k', runs, { ...runKeyFields, since: ['int', (run) => run.historyStart] })}
     where h.tenant = k.tenant and h.run_id = k.run_id and h.first_position >= k.since ${db.onShard('h', runs)}
     order by h.first_position`);
}

function outboxTargets(db: Queryable): Promise<OutboxTarget[]> {
  return db.query<OutboxTarget>(sql`
    select o.target, count(*) as entries, count(r.run_id) as "openCalls"
      from batonflow.outbox o
      left join batonflow.runs r
        on r.tenant = o.tenant and r.run_id = o.run_id
       and o.kind = 'call' and r.ended_at is null and o.step > r.step_offset
     group by o.target
     order by o.target`);
}

function codeSchedulesAfter(db: Queryable, after: CodeSchedule | undefined): Promise<CodeSchedule[]> {
  return db.query<CodeSchedule>(sql`
    select s.tenant, s.schedule_id as "scheduleId", s.workflow_id as workflow, s.min_version as version
      from batonflow.schedules s
     where not s.paused and (s.tenant, s.schedule_id) > (${after?.tenant ?? ''}, ${after?.scheduleId ?? ''})
       and not exists (select from batonflow.workflow_documents d
                        where d.tenant = s.tenant and d.workflow_id = s.workflow_id and d.retired_at is null)
       and not exists (select from batonflow.system_workflow_documents d
                        where d.workflow_id = s.workflow_id and d.retired_at is null)
     order by s.tenant, s.schedule_id
     limit ${maxPageSchedules}`);
}
