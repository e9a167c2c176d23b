import type { Flow, FlowEdge, FlowNode } from './flow.ts';

/** Where the keyboard is, and the edge by which it came there. */
export interface Cursor {
  node: FlowNode;
  via?: FlowEdge;
}

/** Where a key leads. Undefined if it is no key for moving. `xOf` says how far right an edge is drawn. */
export function move(
  flow: Flow,
  cursor: Cursor,
  key: string,
  xOf: (edge: FlowEdge) => number,
): Cursor | undefined {
  const { node } = cursor;
  const via = entryOf(cursor);
  const follow = (edge: FlowEdge | undefined): Cursor => (edge ? { node: edge.to, via: edge } : cursor);
  const inDocument = (index: number): Cursor => ({ node: flow.nodes[index] ?? node });
  switch (key) {
    case 'ArrowDown':
      return follow(node.exits[0]);
    case 'ArrowUp':
      return via ? { node: via.from } : cursor;
    case 'ArrowLeft':
    case 'ArrowRight': {
      const ways = via?.from.exits.toSorted((a, b) => xOf(a) - xOf(b)) ?? [];
      return follow(via && ways[ways.indexOf(via) + (key === 'ArrowLeft' ? -1 : 1)]);
    }
    case 'PageDown':
      return inDocument(flow.nodes.indexOf(node) + 1);
    case 'PageUp':
      return inDocument(flow.nodes.indexOf(node) - 1);
    case 'Home':
      return inDocument(0);
    case 'End':
      return inDocument(flow.nodes.length - 1);
    default:
      return undefined;
  }
}

/** The edge on which a key inserts a step: after the node, or before it where nothing can follow. */
export function insertionFor(cursor: Cursor, key: string): FlowEdge | undefined {
  if (key.toLowerCase() === 'b') return entryOf(cursor);
  if (!['+', 'Insert', 'a', 'A'].includes(key)) return undefined;
  return cursor.node.exits.find(({ place }) => place) ?? entryOf(cursor);
}

function entryOf({ node, via }: Cursor): FlowEdge | undefined {
  return via?.to === node ? via : node.entries[0];
}
