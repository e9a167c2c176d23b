import type { Database } from '../../database/database.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import type { People } from '../../people/people.ts';
import { Roster } from '../../people/roster.ts';
import { readTaskFor, type TaskReader } from '../storage/read.ts';
import { requestReviews } from '../storage/reviews.ts';
import { planReview } from './reviewer.ts';

/** Asks the directory now, so that someone who has just corrected it need not wait for a sweep. A worker writes the result. */
export async function recheckTask(
  { database, people, wakeups }: { database: Database; people: People; wakeups: Wakeups },
  reader: TaskReader,
  taskId: string,
): Promise<{ needsAttention: boolean }> {
  const task = await readTaskFor(reader, taskId, 'reassign');
  const change = await planReview(new Roster(people, reader.db, task.tenant), task);
  if (change) {
    await database.write(undefined, (tx) => requestReviews(tx, [task]));
    wakeups.announce('reviews-due');
  }
  return { needsAttention: (change?.task ?? task).attention !== null };
}
