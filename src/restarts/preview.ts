import { isKept } from '../runs/storage/carried-steps.ts';
import { approvalsIn, decisionOf, isSubjectWait, rejectionsIn, stageOf } from './causes.ts';
import { type PastStep, payloadOf } from './past-steps.ts';
import type { RestartStep } from './restart.ts';

// The steps of a plan, as an operator sees them.

interface Named {
  taskType: unknown;
  policy: unknown;
  workflow: unknown;
  title: unknown;
}

const textOf = (value: unknown): string | undefined =>
  typeof value === 'string' && value ? value : undefined;

export function nameOf(step: PastStep): string {
  const { kind, taken } = step;
  if (taken.type === 'wait_started') {
    const event = step.outcomes[0]?.event;
    return event?.type === 'signal_received' ? event.name : (taken.names[0] ?? '');
  }
  if (kind !== 'task' && kind !== 'approval' && kind !== 'child') return taken.action;
  const { taskType, policy, workflow } = payloadOf<Named>(step);
  return textOf({ task: taskType, approval: policy, child: workflow }[kind]) ?? kind;
}

/** An approval is restarted as a whole, and a rejection never. */
export function selectableIn(steps: readonly PastStep[]): Set<PastStep> {
  const rejections = rejectionsIn(steps);
  return new Set(steps.filter((step) => !isSubjectWait(step) && !stageOf(step) && !rejections.has(step)));
}

/** For a step that fails again unless it is retried: the names of the lasting steps that followed its failure. */
export function sentAfter({ isGivenUp, sentInstead, sentInChild }: PastStep): string[] | undefined {
  return isGivenUp && sentInstead ? [...(sentInChild ?? []), ...sentInstead.map(nameOf)] : sentInChild;
}

export function toRestartSteps(
  steps: readonly PastStep[],
  titleOfTarget: (target: string) => string | undefined,
): RestartStep[] {
  const selectable = selectableIn(steps);
  const decisions = new Map<PastStep, RestartStep['decision']>();
  for (const { begun, groups, tasks } of approvalsIn(steps)) {
    const decided = tasks.flatMap((task) => decisionOf(task) ?? []);
    const isApproved = decided.length === groups.flat().length;
    const outcome =
      decided.find((each) => each.outcome !== 'approved')?.outcome ?? (isApproved && 'approved');
    if (outcome) decisions.set(begun, { outcome, by: decided.flatMap(({ by }) => by) });
  }
  const titleOf = (step: PastStep): string | undefined => {
    if (step.kind === 'task' || step.kind === 'approval')
      return stageOf(step)?.name ?? textOf(payloadOf<Named>(step).title);
    return step.taken.type === 'action_scheduled' ? titleOfTarget(step.taken.target) : undefined;
  };
  const failsAgainOf = (step: PastStep): RestartStep['failsAgain'] => {
    const sent = selectable.has(step) && sentAfter(step);
    return sent ? { dispatches: [...new Set(sent)] } : null;
  };
  return steps
    .filter((step) => !isSubjectWait(step))
    .map((step) => ({
      step: step.step,
      kind: step.kind,
      name: nameOf(step),
      title: titleOf(step) ?? null,
      at: new Date(step.at),
      plan: isKept(step) ? 'keep' : 'repeat',
      cause: step.cause,
      doubles: !!(step.doubles ?? step.doubt),
      failsAgain: failsAgainOf(step),
      decision: decisions.get(step) ?? decisionOf(step),
      selectable: selectable.has(step),
    }));
}
