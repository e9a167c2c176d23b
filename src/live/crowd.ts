import { groupBy } from '../core/collections.ts';
import { type Queryable, sql } from '../database/sql.ts';
import type { Topic } from '../database/wakeups.ts';
import { type Audience, audienceColumn, topicsOf } from '../tasks/storage/audience.ts';
import type { TaskStamp } from './stamps.ts';

/** How many of a tenant's streams read everything at one check. */
const maxFullChecks = 100;
const recentLifetimeMs = 5000;
const maxRecent = 2000;
const maxRecentEntries = 10_000;
/** Further back than a stream's last check, for the transactions that commit late. */
const lately = sql`batonflow.now_v2() - interval '20 seconds'`;

interface RecentTasks {
  revisions: Map<string, number>;
  /** The number of each task's last history entry about a comment or a file. */
  lastNotes: Map<string, number>;
  byTopic: Map<Topic, { taskId: string }[]>;
}

/**
 * The streams of one tenant in this process. Each checks regularly for changes whose hints were lost. When they are
 * many, they take turns to read everything, and in between share one reading of the tasks that changed lately.
 */
export class Crowd {
  size = 0;
  #joined = 0;
  #recent: { readAt: number; tasks: Promise<RecentTasks> } | undefined;
  readonly #tenant: string;

  constructor(tenant: string) {
    this.#tenant = tenant;
  }

  /** Returns the function that says at each of the stream's checks whether it is its turn to read everything. */
  join(): () => boolean {
    this.size++;
    // Those who come together get their first turns at different checks.
    let waited = this.#joined++ % this.#checksPerTurn();
    return () => {
      if (++waited < this.#checksPerTurn()) return false;
      waited = 0;
      return true;
    };
  }

  /** Whether a task has changed lately that a stream with these topics has not read in its present state. */
  async hasMissed(db: Queryable, topics: Iterable<Topic>, stamps: Map<string, TaskStamp>): Promise<boolean> {
    if (!this.#recent || performance.now() - this.#recent.readAt > recentLifetimeMs)
      this.#recent = { readAt: performance.now(), tasks: this.#readRecent(db) };
    const { revisions, lastNotes, byTopic } = await this.#recent.tasks;
    for (const { taskId, revision, entries } of stamps.values())
      if ((revisions.get(taskId) ?? 0) > revision || (lastNotes.get(taskId) ?? 0) > entries) return true;
    return [...topics].some((topic) => byTopic.get(topic)?.some(({ taskId }) => !stamps.has(taskId)));
  }

  #checksPerTurn(): number {
    return Math.ceil(this.size / maxFullChecks);
  }

  async #readRecent(db: Queryable): Promise<RecentTasks> {
    const rows = await db.query<{ taskId: string; revision: number; audience: Audience }>(sql`
      select t.task_id as "taskId", t.revision, ${audienceColumn} as audience from batonflow.workflow_tasks t
       where t.tenant = (select ${this.#tenant}::text) ${db.onShard('t', [{ tenant: this.#tenant }])}
         and t.updated_at > ${lately}
       order by t.updated_at desc limit (select ${maxRecent}::bigint)`);
    const notes = await db.query<{ taskId: string; last: number }>(sql`
      select h.task_id as "taskId", max(h.history_id) as last
        from (select h.task_id, h.history_id, h.action from batonflow.workflow_task_history h
               where h.tenant = (select ${this.#tenant}::text) ${db.onShard('h', [{ tenant: this.#tenant }])}
                 and h."timestamp" > ${lately}
               order by h."timestamp" desc limit (select ${maxRecentEntries}::bigint)) h
       where h.action in ('commented', 'attached', 'detached')
       group by h.task_id`);
    const hints = rows.flatMap(({ taskId, audience }) =>
      topicsOf(audience).map((topic) => ({ taskId, topic })),
    );
    return {
      revisions: new Map(rows.map(({ taskId, revision }) => [taskId, revision])),
      lastNotes: new Map(notes.map(({ taskId, last }) => [taskId, last])),
      byTopic: groupBy(hints, ({ topic }) => topic),
    };
  }
}
