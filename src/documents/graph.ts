import { getOwn } from '../forms/json.ts';
import type { DataPath } from '../yaml/problems.ts';
import { allSteps, type Edge, type LinkedStep, linkSteps, reachable } from './step-links.ts';
import { isNoDelay, jumpSchemas } from './steps/fields.ts';
import type { StepType } from './steps/step-type.ts';
import { stepTypes, stepTypesByName } from './steps/step-types.ts';

export { allSteps, reachable, stepAfter, successorsOf } from './step-links.ts';

/** A linked step with its type. The checks of flow and of rejections, and the compiler, all read this graph. */
export interface StepNode extends LinkedStep {
  /** Undefined if the step names no known type. */
  type: StepType | undefined;
  /** The edges that a run can take without having waited. */
  instantEdges: Edge<StepNode>[];
}

/** For each jump of a special case, the field that holds the time at which it is taken, if there is one. */
const deadlineFields = new Map<unknown, string | undefined>(
  stepTypes
    .flatMap(({ schema }) => Object.entries(schema.shape))
    .filter(([, schema]) => jumpSchemas.has(schema))
    .map(([name, schema]) => [name, jumpSchemas.get(schema)?.deadlineField]),
);

/** Takes a list of steps of any shape, and returns its nodes. */
export function buildGraph(steps: unknown, listPath: DataPath): StepNode[] {
  const list = linkSteps(steps, listPath) as StepNode[];
  // Backwards, so that a fork comes after the steps of its branches.
  for (const step of allSteps(list).reverse()) {
    step.type = stepTypesByName.get(step.fields.type);
    step.instantEdges = instantEdgesOf(step);
  }
  return list;
}

function instantEdgesOf({ fields, type, branches, edges }: StepNode): Edge<StepNode>[] {
  const isInstant = type?.isInstant(fields, [...branches.values()].map(canEndInstantly)) ?? false;
  return edges.filter(({ field, to }) => {
    const target = field.length > 0 ? field.reduce<unknown>(getOwn, fields) : undefined;
    if (target !== undefined && target !== to?.id) return false;
    if (!deadlineFields.has(field[0])) return isInstant;
    const deadline = deadlineFields.get(field[0]);
    return deadline !== undefined && isNoDelay(fields[deadline]);
  });
}

/** Whether a list can succeed without waiting. */
function canEndInstantly([first]: readonly StepNode[]): boolean {
  if (!first) return true;
  return [...reachable(first, instantTargetsOf)].some((step) => instantTargetsOf(step).includes(undefined));
}

export function instantTargetsOf({ instantEdges }: StepNode): (StepNode | undefined)[] {
  return instantEdges.map(({ to }) => to);
}
