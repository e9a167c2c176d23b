import type { Caller } from '../../core/identity.ts';
import { Batcher } from '../../database/batching/batcher.ts';
import type { Database } from '../../database/database.ts';
import { rowsOf, sql } from '../../database/sql.ts';
import { isCovering } from '../../people/absences.ts';
import type { TaskState } from '../rules/state.ts';
import { taskBytes, taskColumns } from '../storage/columns.ts';
import { orderBy } from './orders.ts';
import { inView } from './selection.ts';

type Question = Caller & { runId: string };

// These bound what one caller adds to a batch.
const maxTasks = 20;
const maxBytes = 32 * 1024;

const columns = { userId: sql`k.user_id`, roles: sql`k.roles::text[]` };

/** Finds the tasks of one run that a person may answer, the most urgent first. Many callers share a statement. */
export class RunTasks {
  readonly #batcher: Batcher<Question, TaskState[] | undefined>;

  constructor(database: Database) {
    this.#batcher = new Batcher({
      contention: database.contention,
      keyOf: (question) => database.batchKey(question),
      bytesOf: () => maxBytes,
      flush: (questions) => readTogether(database, questions),
    });
  }

  /** Undefined if the person covers for someone, or the run has joined a shared task or has many or large ones. */
  find(question: Question): Promise<TaskState[] | undefined> {
    return this.#batcher.submit(question);
  }
}

async function readTogether(db: Database, questions: Question[]): Promise<(TaskState[] | undefined)[]> {
  const asker = { ...(questions[0] as Question), covers: [], columns };
  const ofRun = sql`select * from batonflow.workflow_tasks t
                     where t.tenant = k.tenant and t.execution_id = k.run_id ${db.onShard('t', questions)}
                     limit ${maxTasks + 1}`;
  // As JSON, like `queryTasks`. A caller who waits for a task asks often, so finding none must cost little.
  const rows = await db.query<{ place: number; task: TaskState | null }>(sql`
    select k.place, case when t.task_id is not null then (select to_json(s) from (select ${taskColumns}) s) end as task
      from (select * from ${rowsOf('k', [...questions.entries()], {
        place: ['int', ([place]) => place],
        tenant: ['text', ([, { tenant }]) => tenant],
        run_id: ['uuid', ([, { runId }]) => runId],
        user_id: ['text', ([, { actor }]) => actor.userId],
        roles: ['text[]', ([, { roles }]) => roles],
      })}
             where not ${isCovering(db, questions)}
               and not exists (select from batonflow.task_waiters w
                                where w.tenant = k.tenant and w.run_id = k.run_id ${db.onShard('w', questions)} offset 0)
               and (select count(*) <= ${maxTasks} and coalesce(sum(${taskBytes}), 0) <= ${maxBytes} from (${ofRun}) t)
            offset 0) k
      left join lateral (${ofRun}) t on ${inView(asker, 'actionable', undefined)}
     ${orderBy('priority')}`);
  const answers = new Array<TaskState[] | undefined>(questions.length).fill(undefined);
  for (const row of rows) {
    const tasks = answers[row.place] ?? [];
    if (row.task) tasks.push(row.task);
    answers[row.place] = tasks;
  }
  return answers;
}
