import { readClock } from '../database/clock.ts';
import type { Queryable } from '../database/sql.ts';
import { readAbsences } from '../people/absences.ts';
import type { People } from '../people/people.ts';
import { Roster } from '../people/roster.ts';
import type { RequestStage } from '../tasks/progress.ts';
import { Deciders } from '../tasks/review/deciders.ts';
import type { TaskState } from '../tasks/rules/state.ts';
import type { StageSource } from './stages.ts';

type Covers = NonNullable<RequestStage['covers']>;

/** Adds `covers` to the open stages on which a substitute could answer for someone who is away. */
export async function withCovers(
  people: People,
  db: Queryable,
  tenant: string,
  stages: RequestStage[],
  sources: readonly StageSource[],
): Promise<RequestStage[]> {
  const holdersOf = (stage: RequestStage): readonly string[] =>
    (stage.status === 'open' && stage.with?.users) || [];
  const holders = stages.flatMap(holdersOf);
  const absences = holders.length > 0 ? await readAbsences(db, tenant, holders) : [];
  if (absences.length === 0) return stages;
  const now = await readClock(db);
  const away = new Set(absences.filter(({ from }) => from.getTime() <= now).map(({ userId }) => userId));
  const roster = new Roster(people, db, tenant);

  async function coversOf(task: TaskState, absent: string[]): Promise<Covers> {
    const deciders = await Deciders.of(roster, task);
    const covers: Covers = [];
    for (const userId of absent) {
      const answerer = await deciders.answererFor(task, await roster.find(userId));
      if (!answerer.why && answerer.by !== userId) covers.push({ userId, substitute: answerer.by });
    }
    return covers;
  }

  const shown: RequestStage[] = [];
  for (const stage of stages) {
    const absent = holdersOf(stage).filter((userId) => away.has(userId));
    const task = absent.length > 0 && sources.find(({ task }) => task?.taskId === stage.taskId)?.task;
    // The request must stay readable while the directory is down.
    const covers = task ? await coversOf(task, absent).catch(() => []) : [];
    shown.push(covers.length > 0 ? { ...stage, covers } : stage);
  }
  return shown;
}
