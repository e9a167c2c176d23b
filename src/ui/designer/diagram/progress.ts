import type { LinkedStep } from '../../../documents/step-links.ts';
import type { Flow, FlowEdge, FlowNode } from './flow.ts';

/** How far a run has come. Steps are named by their ids. */
export interface Progress {
  /** In the order in which they began, repeats included. */
  visited: readonly string[];
  current: readonly string[];
  failed?: string | readonly string[];
  /** Those that were cut short, by a cancellation or by another branch. */
  stopped?: readonly string[];
  /** Whether the run has completed. */
  ended?: boolean;
  /**
   * The jumps by which each step was left, such as `onRejection`, `cases.0.next`, or `next` for the default way. Without
   * them, all edges between two steps that followed each other count as taken.
   */
  exits?: ReadonlyMap<string, readonly string[]>;
  /** A few words for a step's card, such as how long it took. */
  notes?: ReadonlyMap<string, string>;
  /** The stages of an approval step, in place of those that are written in it. */
  stages?: ReadonlyMap<string, readonly StageProgress[]>;
}

export type NodeState = 'done' | 'current' | 'failed' | 'stopped' | 'ahead';

export interface StageProgress {
  name: string;
  state: NodeState;
  /** The state in words. */
  note: string;
}

export interface Trail {
  stateOf(node: FlowNode): NodeState;
  /** How often the node's step began. */
  visitsOf(node: FlowNode): number;
  taken: ReadonlySet<FlowEdge>;
}

export function trailOf(flow: Flow, progress: Progress): Trail {
  const states = new Map<FlowNode | undefined, NodeState>([[flow.nodes[0], 'done']]);
  const visits = new Map<FlowNode, number>();
  const taken = new Set<FlowEdge>();
  const nodeOf = (id: string | undefined): FlowNode | undefined => flow.byKey.get(`step:${id}`);
  const take = (from: FlowNode | undefined, isTarget: (to: FlowNode) => boolean): void => {
    const exits = progress.exits?.get(from?.step?.id ?? '');
    for (const edge of from?.exits ?? []) {
      if (edge.isHidden || !isTarget(edge.to)) continue;
      const way = edge === from?.exits[0] ? 'next' : edge.link?.field.join('.');
      if (exits && edge.link?.field.length && !exits.includes(way ?? '')) continue;
      taken.add(edge);
      if (edge.to.kind === 'end') states.set(edge.to, 'done');
    }
  };
  const isListEnd = ({ kind }: FlowNode): boolean => kind === 'join' || kind === 'end';
  /** The latest step of each list that has begun, by the list's path. */
  const latest = new Map<string, FlowNode>();
  const listOf = ({ path }: LinkedStep): string => JSON.stringify(path.slice(0, -1));
  const latestOf = ({ branches }: LinkedStep): FlowNode[] =>
    [...branches.values()].flatMap(([first]) => (first && latest.get(listOf(first))) ?? []);
  const unfinished = new Map<FlowNode | undefined, NodeState>([
    ...(progress.stopped ?? []).map((id) => [nodeOf(id), 'stopped'] as const),
    ...progress.current.map((id) => [nodeOf(id), 'current'] as const),
    ...[progress.failed ?? []].flat().map((id) => [nodeOf(id), 'failed'] as const),
  ]);
  /** The node from which a step's edges start. For a fork, the branches that got to their end lead there. */
  const leave = (node: FlowNode, isOver = true): FlowNode | undefined => {
    const step = node.step as LinkedStep;
    if (step.branches.size === 0) return isOver ? node : undefined;
    for (const last of latestOf(step)) take(leave(last, !unfinished.has(last)), isListEnd);
    const join = isOver ? flow.byKey.get(`join:${step.id}`) : undefined;
    if (join) states.set(join, 'done');
    return join;
  };

  for (const id of progress.visited) {
    const node = nodeOf(id);
    if (!node?.step) continue;
    const { step } = node;
    const before = latest.get(listOf(step));
    const top = step.fork ? nodeOf(step.fork.id) : flow.nodes[0];
    take(before ? leave(before) : top, (to) => to === node);
    for (const last of latestOf(step)) latest.delete(listOf(last.step as LinkedStep));
    latest.set(listOf(step), node);
    states.set(node, 'done');
    visits.set(node, (visits.get(node) ?? 0) + 1);
  }
  const last = latest.get(JSON.stringify(['steps']));
  if (last) take(leave(last, !!progress.ended), isListEnd);
  return {
    stateOf: (node) => unfinished.get(node) ?? states.get(node) ?? 'ahead',
    visitsOf: (node) => visits.get(node) ?? 0,
    taken,
  };
}
