import { type Sql, sql } from '../../database/sql.ts';
import { TenantQueue } from '../../database/tenant-queue.ts';
import { type ReviewDependencies, reviewing } from './reviewer.ts';
import { followingAbsences, sweeping } from './sweeps.ts';

/** The tenants for which one of these jobs has work now. */
export const dueReviewWork: Sql = sql`
  select tenant from batonflow.task_reviews where due_at <= batonflow.now_v2()
  union all select tenant from batonflow.absence_changes where due_at <= batonflow.now_v2()
  union all select tenant from batonflow.task_sweeps where due_at <= batonflow.now_v2() or position is not null`;

/** Keeps tasks with people who can answer them. Every worker runs one. */
export class ReviewWorker {
  readonly #queues: Pick<TenantQueue<unknown>, 'start' | 'wake' | 'stop'>[];
  readonly #deps: ReviewDependencies;

  constructor(deps: ReviewDependencies, pollMs: number) {
    const { database } = deps;
    this.#deps = deps;
    this.#queues = [
      new TenantQueue(reviewing(deps), database, pollMs),
      new TenantQueue(followingAbsences(deps), database, pollMs),
      new TenantQueue(sweeping(deps), database, pollMs),
    ];
  }

  start(): void {
    this.#deps.wakeups.subscribe('reviews-due', () => {
      for (const queue of this.#queues) queue.wake();
    });
    for (const queue of this.#queues) queue.start();
  }

  async stop(): Promise<void> {
    await Promise.all(this.#queues.map((queue) => queue.stop()));
  }
}
