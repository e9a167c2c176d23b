import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { defineWorkflow, type HumanTaskRequest, type Session } from '../../dist/index.js';
import type { CrowdInput, Phase, Seen } from '../processes/crowd.ts';
import { spawnScript } from '../processes/spawn.ts';
import { type Setup, scaled, tenant } from '../setup.ts';
import { engineOn } from '../systems/batonflow.ts';
import { fromCallers } from './callers.ts';
import { answerWith, expenseSchema } from './expenses.ts';
import { forgetStatements } from './meter.ts';
import { openSite } from './site.ts';

export interface CrowdOptions {
  /** Tasks then go to the role of a team of this size, and not to a person by name. */
  teamSize?: number;
  phases: Phase[];
}

const tasksEach = 3;
const formData = answerWith(100);

// Each answer brings the next task, so that every inbox stays as full as it began.
const keepAsking = defineWorkflow({
  id: 'keep-asking',
  version: 1,
  async run({ actions, input }) {
    for (;;) assert.deepEqual((await actions.askPerson(input as HumanTaskRequest)).data, formData);
  },
});

async function untilOpen({ tasks }: Session, wanted: number): Promise<void> {
  for (const deadline = Date.now() + 120_000; ; await delay(200)) {
    const { total } = await tasks.count({ status: ['pending'] });
    if (total === wanted) return;
    assert(Date.now() < deadline, `${total} tasks are open, and not ${wanted}.`);
  }
}

/** This process is the server and the worker, and another plays the people. */
export async function measure(setup: Setup, { teamSize, phases }: CrowdOptions): Promise<Seen[]> {
  const people = scaled(setup, Math.max(...phases.map(({ answering }) => answering)));
  const rolesOf = (person: number): string[] => (teamSize ? [`team-${Math.floor(person / teamSize)}`] : []);
  const engine = await engineOn(setup, {
    workflows: [keepAsking],
    forms: [{ name: 'expense', jsonSchema: expenseSchema }],
    taskDefinitions: [{ taskType: 'expense', name: 'Expense', form: 'expense' }],
  });
  await engine.start();
  const system = engine.asSystem(tenant);
  const { runs } = engine.as({ tenant, userId: 'requester' });
  await fromCallers(64, people * tasksEach, (index) => {
    const person = index % people;
    const assignTo = teamSize ? { roles: rolesOf(person) } : { users: [`person-${person}`] };
    return runs.start('keep-asking', { taskType: 'expense', title: `Expense report ${index}`, assignTo });
  });
  await untilOpen(system, people * tasksEach);

  const site = await openSite(engine, ({ headers }) => {
    const person = Number(headers.get('cookie')?.slice('person='.length));
    return {
      tenant,
      userId: `person-${person}`,
      roles: rolesOf(person),
      rights: ['tasks:work', 'runs:start'],
    };
  });
  const crowd = spawnScript(new URL('../processes/crowd.js', import.meta.url), {
    url: site.url,
    people,
    formData,
    warmUpMs: scaled(setup, 2000),
    measuredMs: Math.max(1000, scaled(setup, 10_000)),
  } satisfies CrowdInput);
  await crowd.answer();

  const readings: Seen[] = [];
  for (const { connected, answering, perSecond } of phases) {
    await forgetStatements(setup);
    const phase: Phase = {
      connected: Math.min(connected, people),
      answering: Math.min(answering, people),
      perSecond,
    };
    crowd.send(JSON.stringify(phase));
    const seen = await crowd.answer<Seen>();
    // Every run has checked its answer and asked again.
    await untilOpen(system, people * tasksEach);
    const { total } = await system.tasks.count({ status: ['completed'] });
    assert(total >= seen.accepted && total <= seen.sent, `${total} of ${seen.accepted} answers are stored.`);
    readings.push(seen);
  }
  await crowd.end();
  site.close();
  await engine.close();
  return readings;
}
