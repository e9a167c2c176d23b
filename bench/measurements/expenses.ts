import { setTimeout as delay } from 'node:timers/promises';
import { defineWorkflow, type Engine, type HumanTaskRequest, type Session } from '../../dist/index.js';
import type { Setup } from '../setup.ts';
import { engineOn } from '../systems/batonflow.ts';

export const taskTypes = ['expense', 'purchase', 'travel'] as const;

const ask = defineWorkflow({
  id: 'ask',
  version: 1,
  async run({ actions, input }) {
    const { outcome, data, actor } = await actions.askPerson(input as HumanTaskRequest);
    return { outcome, data, by: actor.userId };
  },
});

export const expenseSchema = {
  type: 'object',
  required: ['approved', 'amount', 'costCentre', 'payOn'],
  properties: {
    approved: { type: 'boolean' },
    amount: { type: 'number', minimum: 0 },
    costCentre: { type: 'string', enum: ['sales', 'research', 'support'] },
    payOn: { type: 'string', format: 'date' },
    comment: { type: 'string', maxLength: 500 },
  },
} as const;

export function answerWith(amount: number): object {
  return { approved: true, amount, costCentre: 'research', payOn: '2030-01-31', comment: 'Within budget.' };
}

/** An engine whose workflow asks a person to fill in a form of five fields. It is not yet started. */
export function expensesOn(setup: Setup, defaultValues?: Record<string, unknown>): Promise<Engine> {
  return engineOn(setup, {
    workflows: [ask],
    forms: [{ name: 'expense', jsonSchema: expenseSchema, defaultValues }],
    taskDefinitions: taskTypes.map((taskType) => ({ taskType, name: taskType, form: 'expense' })),
  });
}

export async function openExpenses(setup: Setup): Promise<Engine> {
  const engine = await expensesOn(setup);
  await engine.start();
  return engine;
}

/** Starts a run that asks for the task, as its requester, and finds the task as its approver. */
export async function startTask(
  { runs }: Session,
  approver: Session,
  request: HumanTaskRequest,
): Promise<{ runId: string; taskId: string }> {
  const { runId } = await runs.start('ask', request);
  return { runId, taskId: await findTask(approver, runId) };
}

/** Lists the person's tasks of the run until one is there. */
export async function findTask({ tasks }: Session, runId: string): Promise<string> {
  for (let pauseMs = 2; pauseMs < 60_000; pauseMs *= 2) {
    const [task] = (await tasks.list({ runId })).items;
    if (task) return task.taskId;
    await delay(pauseMs);
  }
  throw new Error(`The run ${runId} has made no task.`);
}
