import { setTimeout as delay } from 'node:timers/promises';
import type { Engine, TaskSummary } from 'batonflow';

/** Something that happens over time. It yields how many hours pass before its next part. */
export interface Story {
  hoursAgo: number;
  parts: AsyncGenerator<number, void>;
}

const hourMs = 3_600_000;

/** Plays the stories side by side on a clock that is set back, up to the present. The rest of each is left to do. */
export async function play(engine: Engine, stories: readonly Story[]): Promise<void> {
  const ahead = stories.map((story) => ({ ...story }));
  const earliest = (): Story | undefined => ahead.sort((a, b) => b.hoursAgo - a.hoursAgo)[0];
  await setClockBack(engine, earliest()?.hoursAgo ?? 0);
  await engine.start();
  for (let story = earliest(); story && story.hoursAgo >= 0; story = earliest()) {
    await setClockBack(engine, story.hoursAgo);
    const part = await story.parts.next();
    story.hoursAgo = part.done ? -1 : story.hoursAgo - part.value;
  }
  await setClockBack(engine, 0);
}

/** Replaces the database's one clock, as a test does. Never do this to a database that matters. */
async function setClockBack(engine: Engine, hours: number): Promise<void> {
  const offset = hours === 0 ? '' : ` - interval '${Math.round(hours * hourMs)} ms'`;
  await engine.transaction((tx) =>
    tx.query(`create or replace function batonflow.now_v2() returns timestamptz language sql stable
                as $$ select date_trunc('milliseconds', statement_timestamp()${offset}) $$`),
  );
}

/** Waits until the run has an open task that has found its people or needs attention, or until the run has ended. */
export async function nextTask(
  engine: Engine,
  tenant: string,
  runId: string,
): Promise<TaskSummary | undefined> {
  const { runs, tasks } = engine.asSystem(tenant);
  for (;;) {
    const [task] = (await tasks.list({ runId })).items;
    if (task && (!task.awaitsManager || task.attention)) return task;
    if ((await runs.get(runId)).status !== 'running') return undefined;
    await delay(2);
  }
}
