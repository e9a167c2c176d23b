import {
  type Edge,
  jumpFields,
  type LinkedStep,
  linkSteps,
  reachable,
} from '../../../documents/step-links.ts';
import { getOwn } from '../../../forms/json.ts';
import type { DataPath } from '../../../yaml/problems.ts';

// What a diagram draws for a document of any shape: its steps, and the nodes that stand for no step.

/** The edge on which a step is to be inserted. */
export interface InsertPlace {
  /** The list of steps that the edge is in. */
  list: DataPath;
  /** The index of the step that it leaves. Undefined for the edge into the list. */
  from?: number;
  /** The jump within that step, such as `['onRejection']`. The default way on has one even if it is not written. */
  field?: DataPath;
  /** The index of the step that it leads to. Undefined for the list's end, and for a jump that names no step. */
  to?: number;
}

export interface FlowNode {
  /** Stays the same while other steps come and go. */
  key: string;
  /** A `join` is where the branches of a fork meet, and `missing` is the target of a jump that names no step. */
  kind: 'start' | 'step' | 'join' | 'end' | 'missing';
  /** The step itself, the fork of a join, or the step whose jump is missing. */
  step?: LinkedStep;
  missingId?: string;
  isUnreachable: boolean;
  /** Only a rejection, an error or the passing of a time limit leads to it. */
  isAside?: boolean;
  /** The first is the default way on. */
  exits: FlowEdge[];
  entries: FlowEdge[];
}

export interface FlowEdge {
  key: string;
  from: FlowNode;
  to: FlowNode;
  /** The step's own edge. The edges into a list have none. */
  link?: Edge;
  /** The branch that it enters. */
  branch?: string;
  /** Undefined where no step can go. */
  place?: InsertPlace;
  /** No run takes it. It only keeps a step that nothing leads to below the one written before it. */
  isHidden?: boolean;
}

export interface Flow {
  document: unknown;
  /** In the order of the document. The first is the start. */
  nodes: FlowNode[];
  edges: FlowEdge[];
  byKey: ReadonlyMap<string, FlowNode>;
}

export function flowOf(document: unknown): Flow {
  const nodes: FlowNode[] = [];
  const edges: FlowEdge[] = [];
  const byKey = new Map<string, FlowNode>();
  const create = (kind: FlowNode['kind'], name = '', rest?: Partial<FlowNode>): FlowNode => {
    let key = `${kind}:${name}`;
    for (let count = 2; byKey.has(key); count++) key = `${kind}${count}:${name}`;
    const node = { key, kind, isUnreachable: false, exits: [], entries: [], ...rest };
    byKey.set(key, node);
    return node;
  };
  const connect = (from: FlowNode, to: FlowNode, rest: Partial<FlowEdge>): void => {
    const edge = { key: `${from.exits.length}:${from.key}`, from, to, ...rest };
    for (const list of [edges, from.exits, to.entries]) list.push(edge);
  };

  /** Adds the steps of a list between two nodes. */
  function addList(steps: LinkedStep[], list: DataPath, top: FlowNode, end: FlowNode, branch?: string): void {
    const reached = reachable(top.isUnreachable ? undefined : steps[0], (step) =>
      step.edges.map(({ to }) => to),
    );
    const own = new Map<LinkedStep | undefined, FlowNode>(
      steps.map((step) => [step, create('step', step.id, { step, isUnreachable: !reached.has(step) })]),
    );
    const nodeOf = (step: LinkedStep | undefined): FlowNode => own.get(step) ?? end;
    const indexOf = (step: LinkedStep | undefined): number | undefined => step?.path.at(-1) as number;
    connect(top, nodeOf(steps[0]), { branch, place: { list, to: indexOf(steps[0]) } });
    let previous = top;
    for (const [from, step] of steps.entries()) {
      const node = nodeOf(step);
      const { isUnreachable } = node;
      nodes.push(node);
      if (node.entries.length === 0 && !isJumpedTo(step, steps, reached))
        connect(previous, node, { isHidden: true });
      previous = step.branches.size > 0 ? create('join', step.id, { step, isUnreachable }) : node;
      for (const [name, inner] of step.branches)
        addList(inner, [...step.path, 'branches', name], node, previous, name);
      if (previous !== node) nodes.push(previous);
      if (previous !== node && previous.entries.length === 0)
        connect(nodes.at(-2) as FlowNode, previous, { isHidden: true });
      for (const link of step.edges) {
        const { field, dangling } = link;
        if (dangling) {
          const missing = create('missing', step.id, { step, missingId: dangling.target, isUnreachable });
          nodes.push(missing);
          connect(previous, missing, { link, place: { list, from, field } });
        } else if (field.length > 0)
          connect(previous, nodeOf(link.to), { link, place: { list, from, field, to: indexOf(link.to) } });
        // The card of a `complete` is an end in itself, unless it ends only a branch.
        else if (step.fork) connect(previous, end, { link });
      }
    }
  }

  const start = create('start');
  const end = create('end');
  nodes.push(start);
  addList(linkSteps(getOwn(document, 'steps'), ['steps']), ['steps'], start, end);
  if (end.entries.length > 0) nodes.push(end);
  else byKey.delete(end.key);
  const onward = ({ exits }: FlowNode): FlowNode[] =>
    exits.flatMap(({ link, to }) => (jumpFields.some((name) => name === link?.field[0]) ? [] : to));
  const usual = reachable(start, onward);
  for (const node of nodes) node.isAside = !usual.has(node);
  return { document, nodes, edges, byKey };
}

/** Whether a step that a run can reach jumps to this one, from anywhere in its list. */
function isJumpedTo(
  step: LinkedStep,
  steps: readonly LinkedStep[],
  reached: ReadonlySet<LinkedStep>,
): boolean {
  return steps.some(
    (other) => reached.has(other) && other.edges.some(({ to, dangling }) => to === step && !dangling),
  );
}

/** The start or the innermost step that holds this place of the document. */
export function nodeFinder({ nodes }: Flow): (path: DataPath) => FlowNode | undefined {
  const byPath = new Map<string, FlowNode>();
  for (const node of nodes) if (node.kind === 'step') byPath.set(JSON.stringify(node.step?.path), node);
  return (path) => {
    for (let length = path.length; length > 1; length--) {
      const node = byPath.get(JSON.stringify(path.slice(0, length)));
      if (node) return node;
    }
    return path[0] === 'steps' && path.length > 1 ? undefined : nodes[0];
  };
}
