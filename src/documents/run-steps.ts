import type { Step, StepOf } from './format.ts';
import { runAction } from './run-action.ts';
import { atField } from './run-values.ts';
import { runTask, runTimer, runWait } from './run-waits.ts';
import type { Running, StepOutcome } from './running.ts';

/** Runs the document's steps or a branch's, and gives the result of the `complete` that ends them, if one does. */
export async function runList(steps: readonly Step[], running: Running): Promise<unknown> {
  const { values } = running;
  let index = 0;
  for (let step = steps[index]; step; step = steps[index]) {
    begin(step, running);
    if (step.type === 'complete') return atField(step, 'result', () => values.data(step.result));
    const { gave, jump = 'next' in step ? step.next : undefined } = await runStep(step, running);
    values.record(step.id, gave);
    index = jump === undefined ? index + 1 : steps.findIndex(({ id }) => id === jump);
  }
  return undefined;
}

function begin(step: Step, { context, values }: Running): void {
  atField(step, 'without a wait before it', () => values.countStep());
  if (step.state === undefined) return;
  const state = atField(step, 'state', () => values.text(step.state as string));
  if (state) context.setState(state);
}

async function runStep(step: Exclude<Step, { type: 'complete' }>, running: Running): Promise<StepOutcome> {
  switch (step.type) {
    case 'call':
    case 'dispatch':
      return runAction(step, running);
    case 'wait':
      return runWait(step, running);
    case 'timer':
      return runTimer(step, running);
    case 'task':
      return runTask(step, running);
    case 'decision':
      return decide(step, running);
    case 'fork':
      return runFork(step, running);
    case 'fail': {
      const message = atField(step, 'message', () => running.values.text(step.message));
      throw Object.assign(new Error(message), { code: step.code });
    }
  }
}

function decide(step: StepOf<'decision'>, { values }: Running): StepOutcome {
  const chosen = step.cases.find(({ when }, index) =>
    atField(step, `cases[${index}].when`, () => values.condition(when)),
  );
  return { jump: chosen?.next ?? step.otherwise };
}

async function runFork(
  { id, branches, join = 'all' }: StepOf<'fork'>,
  running: Running,
): Promise<StepOutcome> {
  const entries = Object.entries(branches).map(
    ([name, steps]) => [name, () => runList(steps, running)] as const,
  );
  return { gave: await running.context.fork(id, Object.fromEntries(entries), { join }) };
}
