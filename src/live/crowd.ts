import { groupBy } from '../core/collections.ts';
import { type Queryable, sql } from '../database/sql.ts';
import type { Topic } from '../database/wakeups.ts';
import { type Audience, audienceColumn, topicsOf } from '../tasks/storage/audience.ts';
import type { TaskStamp } from './stamps.ts';

/** How many of a tenant's streams read everything at one check. */
const maxFullChecks = 100;
const recentLifetimeMs = 5000;
const maxRecent = 2000;

interface RecentTasks {
  revisions: Map<string, number>;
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
    const { revisions, byTopic } = await this.#recent.tasks;
    for (const { taskId, revision } of stamps.values())
      if ((revisions.get(taskId) ?? 0) > revision) return true;
    return [...topics].some((topic) => byTopic.get(topic)?.some(({ taskId }) => !stamps.has(taskId)));
  }

  #checksPerTurn(): number {
    return Math.ceil(this.size / maxFullChecks);
  }

  /** It looks back further than a stream's last check, for the transactions that commit late. */
  async #readRecent(db: Queryable): Promise<RecentTasks> {
    const rows = await db.query<{ taskId: string; revision: number; audience: Audience }>(sql`
      select t.task_id as "taskId", t.revision, ${audienceColumn} as audience from batonflow.workflow_tasks t
       where t.tenant = (select ${this.#tenant}::text) ${db.onShard('t', [{ tenant: this.#tenant }])}
         and t.updated_at > batonflow.now() - interval '20 seconds'
       order by t.updated_at desc limit (select ${maxRecent}::bigint)`);
    const hints = rows.flatMap(({ taskId, audience }) =>
      topicsOf(audience).map((topic) => ({ taskId, topic })),
    );
    return {
      revisions: new Map(rows.map(({ taskId, revision }) => [taskId, revision])),
      byTopic: groupBy(hints, ({ topic }) => topic),
    };
  }
}
