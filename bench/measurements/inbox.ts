import type { Engine } from '../../dist/index.js';
import { type Setup, scaled, tenant } from '../setup.ts';
import { median, percentile } from '../statistics.ts';
import { openExpenses } from './expenses.ts';
import { bulk, type Person, people, singular } from './inbox/population.ts';
import { type Question, questionsFor } from './inbox/questions.ts';
import { copyTasks, createTasks } from './inbox/seed.ts';
import { forgetStatements } from './meter.ts';
import { inTurn, rounds } from './rounds.ts';

export interface InboxReading {
  person: string;
  question: string;
  /** In milliseconds, at each size. */
  p95: number[];
}

// A round of a slow question is cut short, and its p95 is then its slowest sample.
const maxRoundMs = 500;
let asked = 0;

async function p95Of(
  setup: Setup,
  engine: Engine,
  { userId, roles }: Person,
  question: Question,
): Promise<number> {
  const sample = async (): Promise<number> => {
    // No cache can answer for roles that it has not seen, and no task has this one.
    const { tasks } = engine.as({ tenant, userId, roles: [...roles, `unused-${asked++}`] });
    const began = performance.now();
    const check = await question(tasks);
    const ms = performance.now() - began;
    check();
    return ms;
  };
  const round = async (): Promise<number> => {
    const times: number[] = [];
    const deadline = performance.now() + maxRoundMs;
    do times.push(await sample());
    while (times.length < scaled(setup, 100) && performance.now() < deadline);
    return percentile(times, 95);
  };
  await round();
  return median(await inTurn(rounds, round));
}

/** `sizes` are rising numbers of tasks in the one tenant. */
export async function measure(setup: Setup, { sizes }: { sizes: number[] }): Promise<InboxReading[]> {
  const engine = await openExpenses(setup);
  const taskIds = await createTasks(engine, bulk);
  await createTasks(engine, singular);

  const readings = new Map<string, InboxReading>();
  let copies = 1;
  for (const size of sizes) {
    const wanted = scaled(setup, size / bulk.length);
    await copyTasks(setup.databaseUrl as string, taskIds, copies, wanted - 1);
    copies = wanted;
    await forgetStatements(setup);
    for (const [person, identity] of Object.entries(people)) {
      for (const [question, ask] of Object.entries(questionsFor(identity, copies))) {
        const reading = readings.get(person + question) ?? { person, question, p95: [] };
        reading.p95.push(await p95Of(setup, engine, identity, ask));
        readings.set(person + question, reading);
      }
    }
  }
  await engine.close();
  return [...readings.values()];
}
