import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from '@dagrejs/dagre';

// Places boxes from top to bottom, and routes the lines between them. It knows nothing of steps.

type Size = [width: number, height: number];

/** All that a layout depends on, so that equal shapes can share one. Nodes are named by their index. */
export interface Shape {
  nodes: Size[];
  /** `label` is the room that the edge needs at its middle. A node's main way on comes before its others. */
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

/** The free strip between a row of nodes and a row of labels, in which alone lines move sideways. */
const gap = 20;
const radius = 9;

export function layOut(shape: Shape): Layout {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  graph.setGraph({ nodesep: 32, edgesep: 20, ranksep: 2 * gap });
  const exits = shape.nodes.map((): number[] => []);
  for (const { from, to } of shape.edges) exits[from]?.push(to);
  const isLoop = loopFinder(exits);
  const nodes = shape.nodes.map(([width, height], index) => {
    const node = { width, height };
    graph.setNode(String(index), node);
    return node as Box;
  });
  const edges = shape.edges.map(({ from, to, label: [width, height] }, index) => {
    const edge: EdgeLabel = { width, height, labelpos: 'c', weight: exits[from]?.[0] === to ? 4 : 1 };
    const [upper, lower] = isLoop(from, to) ? [to, from] : [from, to];
    graph.setEdge(String(upper), String(lower), edge, String(index));
    return edge as Box & { points: Point[] };
  });
  // Without the search for fewer crossings, ways stay in the order of the document, and no edit makes them swap sides.
  layout(graph, { useDynamic: false, disableOptimalOrderHeuristic: true, corePath: mainPath(exits, isLoop) });

  // Dagre gives middles, and those of one row are level.
  const rows = new Map<number, number>();
  for (const { y, height } of [...nodes, ...edges]) rows.set(y, Math.max(rows.get(y) ?? 0, height / 2));
  const routes = shape.edges.map(({ from, to }, index): Route => {
    const [source, target] = [nodes[from], nodes[to]] as [Box, Box];
    const { x, y, points } = edges[index] as Box & { points: Point[] };
    if (from === to) return { path: pathThrough(around(source, x)), label: { x, y } };
    const corners = isLoop(from, to)
      ? cornersOf(target, points.slice(1, -1), source, rows, true).reverse()
      : cornersOf(source, points.slice(1, -1), target, rows, false);
    return { path: pathThrough(corners), label: { x, y } };
  });
  const boxes = nodes.map(({ x, y, width, height }) => ({
    x: x - width / 2,
    y: y - height / 2,
    width,
    height,
  }));
  const { width = 0, height = 0 } = graph.graph();
  return { boxes, routes, bounds: { x: 0, y: 0, width, height } };
}

/** Tells the edges that lead back to a node on the way from the first one. They are drawn upwards. */
function loopFinder(exits: readonly number[][]): (from: number, to: number) => boolean {
  const finished = new Map<number, number>();
  const seen = new Set<number>();
  const visit = (node: number): void => {
    if (seen.has(node)) return;
    seen.add(node);
    for (const next of exits[node] ?? []) visit(next);
    finished.set(node, finished.size);
  };
  for (const node of exits.keys()) visit(node);
  return (from, to) => (finished.get(to) as number) >= (finished.get(from) as number);
}

/** The nodes that are kept in a straight line, as far as the others allow. */
function mainPath(exits: readonly number[][], isLoop: (from: number, to: number) => boolean): string[] {
  const path = [0];
  for (const node of path) {
    const next = exits[node]?.find((to) => !isLoop(node, to));
    if (next !== undefined) path.push(next);
  }
  return path.map(String);
}

/** A line from the bottom of one node to the top of another. It crosses each row at the place that dagre kept free. */
function cornersOf(
  upper: Box,
  between: readonly Point[],
  lower: Box,
  rows: ReadonlyMap<number, number>,
  isLoop: boolean,
): Point[] {
  // A loop has its own place on a node, and its own level in a gap, so that it joins no line that goes down.
  const port = ({ x, y, width }: Box, toward: Point | undefined): Point => {
    const side = toward && toward.x < x ? -1 : 1;
    return { x: isLoop ? x + side * (width / 2 - 24) : x, y };
  };
  const stops = [port(upper, between[0]), ...between, port(lower, between.at(-1))];
  const corners = [{ x: (stops[0] as Point).x, y: upper.y + upper.height / 2 }];
  for (const [index, stop] of stops.slice(1).entries()) {
    const above = stops[index] as Point;
    const y =
      above.y + (rows.get(above.y) ?? 0) + (isLoop && index === 0 ? gap - 4 : isLoop ? 3 : gap / 2 - 1);
    if (Math.abs(stop.x - above.x) > 0.5) corners.push({ x: above.x, y }, { x: stop.x, y });
  }
  return [...corners, { x: (corners.at(-1) as Point).x, y: lower.y - lower.height / 2 }];
}

/** A line from a node's right side back to it. */
function around({ x, y, width }: Box, outerX: number): Point[] {
  const side = x + width / 2;
  return [
    { x: side, y: y + 18 },
    { x: outerX, y: y + 18 },
    { x: outerX, y: y - 18 },
    { x: side, y: y - 18 },
  ];
}

/** Straight pieces with round corners, and an arrowhead. */
function pathThrough(corners: readonly Point[]): string {
  const text = ({ x, y }: Point): string => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const toward = (from: Point, to: Point, most: number): Point => {
    const length = Math.hypot(to.x - from.x, to.y - from.y) || 1;
    const share = Math.min(most / length, 0.5);
    return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
  };
  const pieces = corners.map((corner, index) => {
    const [before, after] = [corners[index - 1], corners[index + 1]];
    if (!before) return `M${text(corner)}`;
    if (after)
      return `L${text(toward(corner, before, radius))}Q${text(corner)} ${text(toward(corner, after, radius))}`;
    const [dx, dy] = [Math.sign(corner.x - before.x), Math.sign(corner.y - before.y)];
    const tip = { x: corner.x - dx, y: corner.y - dy };
    const barb = (side: number): string =>
      text({ x: tip.x - 5 * dx + side * 4 * dy, y: tip.y - 5 * dy + side * 4 * dx });
    return `L${text(tip)}M${barb(1)}L${text(tip)}L${barb(-1)}`;
  });
  return pieces.join('');
}
