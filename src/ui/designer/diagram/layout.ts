import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from '@dagrejs/dagre';
import { pathThrough, Rows, type Stop } from './routes.ts';

// Places boxes from top to bottom, and routes the lines between them. It knows nothing of steps.

type Size = [width: number, height: number];

/** All that a layout depends on, so that equal shapes can share one. Nodes are named by their index. */
export interface Shape {
  nodes: Size[];
  /** `label` is the room that the edge needs where it begins. A node's main way on comes before its others. */
  edges: { from: number; to: number; label: Size }[];
}

export interface Box extends Point {
  width: number;
  height: number;
}

export interface Route {
  /** An SVG path, which ends in the arrowhead. */
  path: string;
  /** The middle of the label. */
  label: Point;
}

export interface Layout {
  boxes: Box[];
  routes: Route[];
  bounds: Box;
}

/** A node, or a point on a long edge. Its rank is its row, and dagre adds its `x`. */
interface Vertex {
  id: string;
  rank: number;
  width: number;
  height: number;
  x: number;
}

/** Nodes are in the even rows, and labels in the odd ones. Dagre decides what goes where within a row. */
export function layOut(shape: Shape): Layout {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  // Aligned to the left, the default ways make a straight line. Dagre's `corePath` would let cards overlap.
  graph.setGraph({ nodesep: 32, edgesep: 20, align: 'UL', ranker: 'none' as never });
  const heights: number[] = [];
  const reserve = (row: number, height: number): void => {
    heights[row] = Math.max(heights[row] ?? 0, height);
  };
  const add = (rank: number, [width, height]: Size): Vertex => {
    const vertex = { id: `v${graph.nodeCount()}`, rank, width, height, x: 0 };
    graph.setNode(vertex.id, vertex);
    reserve(rank, height);
    return vertex;
  };
  const link = (one: Vertex, other: Vertex, [width, height]: Size): EdgeLabel => {
    const edge: EdgeLabel = { width, height, labelpos: 'c' };
    const [upper, lower] = one.rank < other.rank ? [one, other] : [other, one];
    graph.setEdge(upper.id, lower.id, edge, `e${graph.edgeCount()}`);
    return edge;
  };
  const exits = shape.nodes.map((): number[] => []);
  for (const { from, to } of shape.edges) exits[from]?.push(to);
  const levels = levelsOf(exits);
  const nodes = shape.nodes.map((size, index) => add(2 * (levels[index] as number), size));

  // A long edge begins with a short one, so that its label is next to the node that it leaves.
  const edges = shape.edges.map(({ from, to, label: size }) => {
    const [source, target] = [nodes[from], nodes[to]] as [Vertex, Vertex];
    const direction = Math.sign(target.rank - source.rank);
    const next = Math.abs(target.rank - source.rank) > 2 ? add(source.rank + 2 * direction, [1, 0]) : target;
    reserve(source.rank + direction, size[1]);
    return { source, next, target, direction, label: link(source, next, size), trunk: `${direction} ${to}` };
  });
  // The others to the same node join the longest, or else a hundred rejections would be a hundred lines side by side.
  const trunks = new Map<string, { start: Vertex; edge: EdgeLabel }>();
  const lengthOf = ({ source, target }: (typeof edges)[number]): number =>
    Math.abs(target.rank - source.rank);
  for (const { next, target, trunk } of edges.toSorted((a, b) => lengthOf(b) - lengthOf(a)))
    if (next !== target && !trunks.has(trunk))
      trunks.set(trunk, { start: next, edge: link(next, target, [0, 0]) });

  // Without the search for fewer crossings, ways stay in the order of the document, and no edit makes them swap sides.
  layout(graph, { useDynamic: false, disableOptimalOrderHeuristic: true });

  const lines = edges.map(({ source, next, target, direction, label, trunk }): Stop[] => {
    if (direction === 0) return [];
    const places = [label.x as number];
    const { start, edge } = (next !== target && trunks.get(trunk)) || {};
    if (start && edge?.points) {
      const points = edge.points.slice(1, -1).map(({ x }) => x);
      const shared = [start.x, ...(direction > 0 ? points : points.reverse())];
      places.push(...shared.slice(Math.abs(next.rank - start.rank)));
    }
    // A line that goes up keeps to the side of its two nodes, and so joins none that goes down.
    const port = ({ x, width }: Vertex, towardX = x): number =>
      direction > 0 ? x : x + (towardX < x ? -1 : 1) * (width / 2 - 20);
    const all = [port(source, places[0]), ...places, port(target, places.at(-1))];
    return all.map((x, index) => ({ row: source.rank + direction * index, x: Math.round(x) }));
  });
  const rows = new Rows(heights, lines);
  const routes = edges.map(({ source, label, target, direction }, index): Route => {
    const middle = { x: Math.round(label.x as number), y: rows.middleOf(source.rank + direction) };
    if (direction === 0) return { path: pathThrough(around(source, middle)), label: middle };
    const fromY = rows.middleOf(source.rank) + (direction * source.height) / 2;
    const toY = rows.middleOf(target.rank) - (direction * target.height) / 2;
    return { path: rows.pathOf(lines[index] as Stop[], fromY, toY), label: middle };
  });
  const boxes = nodes.map(({ x, rank, width, height }) => ({
    x: Math.round(x) - width / 2,
    y: rows.middleOf(rank) - height / 2,
    width,
    height,
  }));
  return { boxes, routes, bounds: { x: 0, y: 0, width: graph.graph().width ?? 0, height: rows.height } };
}

/** Each node is one level below the lowest that leads to it, not counting edges that lead back. */
function levelsOf(exits: readonly number[][]): number[] {
  const finished: number[] = [];
  const seen = new Set<number>();
  const visit = (node: number): void => {
    if (seen.has(node)) return;
    seen.add(node);
    for (const next of exits[node] ?? []) visit(next);
    finished.push(node);
  };
  for (const node of exits.keys()) visit(node);
  const levels = exits.map(() => 0);
  for (const node of finished.reverse()) {
    seen.delete(node);
    for (const next of exits[node] ?? [])
      if (seen.has(next)) levels[next] = Math.max(levels[next] as number, (levels[node] as number) + 1);
  }
  return levels;
}

/** A line from a node's right side, through its label and back. */
function around({ x, width }: Vertex, label: Point): Point[] {
  const side = Math.round(x) + width / 2;
  return [side, label.x, label.x, side].map((x, index) => ({ x, y: label.y + (index < 2 ? 12 : -12) }));
}
