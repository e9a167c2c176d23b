import { entriesOf, getOwn, listOf, objectOf } from '../forms/json.ts';
import type { DataPath } from '../yaml/problems.ts';
import type { RawStep } from './steps/step-type.ts';

// Where each step of a document leads. It runs in a browser too. `graph.ts` adds what the types of step know.

/** A step with the ways out of it. */
export interface LinkedStep extends RawStep {
  branches: Map<string, this[]>;
  /** The step in one of whose branches this one is. */
  fork: this | undefined;
  /** The first is the default way on. A `fail` has none. */
  edges: Edge<this>[];
}

export interface Edge<Step = LinkedStep> {
  /** A step of the same list, or undefined for the list's end. */
  to: Step | undefined;
  /** Where in its step the jump is written, or could be. Empty for a `complete`. */
  field: DataPath;
  /** Set if a jump names no step of its list. The edge then leads to the following step, so that the rest stays reachable. */
  dangling?: { field: DataPath; target: string };
}

/** Those of every type, so that a misspelt `type` does not also make the step's targets unreachable. */
export const jumpFields = ['onError', 'onTimeout', 'onExpiry', 'onRejection'] as const;

/** The field that names where a step goes by default. */
export function onwardField({ type }: RawStep['fields']): string {
  return type === 'decision' ? 'otherwise' : 'next';
}

/** Takes a list of steps of any shape, and returns its nodes. */
export function linkSteps(steps: unknown, listPath: DataPath, fork?: LinkedStep): LinkedStep[] {
  const list = listOf(steps).map((step, index) => {
    const fields = objectOf(step);
    const id = typeof fields.id === 'string' ? fields.id : undefined;
    const path = [...listPath, index];
    const node: LinkedStep = { path, id, fields, branches: new Map(), fork, edges: [] };
    for (const [name, branch] of entriesOf(fields.branches))
      node.branches.set(name, linkSteps(branch, [...path, 'branches', name], node));
    return node;
  });
  // Of steps with the same id, a jump goes to the first.
  const byId = new Map(list.toReversed().map((node) => [node.id, node]));
  for (const [index, node] of list.entries()) node.edges = edgesOf(node, list[index + 1], byId);
  return list;
}

function edgesOf(
  { fields }: LinkedStep,
  following: LinkedStep | undefined,
  byId: ReadonlyMap<unknown, LinkedStep>,
): Edge[] {
  if (fields.type === 'fail') return [];
  if (fields.type === 'complete') return [{ to: undefined, field: [] }];
  const edge = (...field: DataPath): Edge => {
    const target = field.reduce<unknown>(getOwn, fields);
    if (target === undefined) return { to: following, field };
    if (byId.has(target)) return { to: byId.get(target), field };
    return { to: following, field, dangling: typeof target === 'string' ? { field, target } : undefined };
  };
  return [
    edge(onwardField(fields)),
    ...listOf(fields.cases).map((_, index) => edge('cases', index, 'next')),
    ...jumpFields.filter((name) => fields[name] !== undefined).map((name) => edge(name)),
  ];
}

/** The steps that `targetsOf` leads to from `start`, which is one of them. */
export function reachable<Step>(
  start: Step | undefined,
  targetsOf: (step: Step) => (Step | undefined)[],
): Set<Step> {
  const reached = new Set(start ? [start] : []);
  for (const step of reached) for (const target of targetsOf(step)) if (target) reached.add(target);
  return reached;
}

/** Where an edge leads in the whole document. The end of a branch leads to the step after its fork. */
export function stepAfter<Step extends LinkedStep>(
  step: Step,
  edge: Edge<Step> | undefined = step.edges[0],
): Step | undefined {
  return edge?.to ?? (step.fork && stepAfter(step.fork));
}

/** Every step that can come next in the whole document. After a fork come the first steps of its branches. */
export function successorsOf<Step extends LinkedStep>(step: Step): (Step | undefined)[] {
  if (step.branches.size > 0) return [...step.branches.values()].map(([first]) => first);
  return step.edges.map((edge) => stepAfter(step, edge));
}

/** The steps of a list, and those in its branches. */
export function allSteps<Step extends LinkedStep>(list: readonly Step[]): Step[] {
  return list.flatMap((step) => [step, ...[...step.branches.values()].flatMap(allSteps)]);
}
