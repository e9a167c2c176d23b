import type { Point } from '@dagrejs/dagre';
import { append } from '../../../core/collections.ts';

// Lines go straight through rows, at places that are kept free for them, and sideways only in the gaps between rows.
// So none runs through a card or a label.

/** Where a line crosses a row. */
export interface Stop {
  row: number;
  x: number;
}

/** A line's way sideways, in the gap below a row. */
interface Jog {
  upperX: number;
  lowerX: number;
  /** Its level in the gap. */
  track: number;
}

const gap = 22;
const trackGap = 10;
const radius = 9;

/** Spaces rows so that unrelated lines never lie on each other, and draws lines through them. */
export class Rows {
  readonly height: number;
  readonly #heights: readonly number[];
  readonly #tops: number[] = [];
  readonly #jogs = new Map<string, Jog>();

  /** `lines` are all that will be drawn. Each has a stop in every row from its first to its last. */
  constructor(heights: readonly number[], lines: readonly Stop[][]) {
    this.#heights = heights;
    const byRow = new Map<number, Jog[]>();
    for (const [upper, lower] of lines.flatMap(sidewaysIn)) {
      if (this.#jogs.has(keyOf(upper, lower))) continue;
      const jog = { upperX: upper.x, lowerX: lower.x, track: 0 };
      this.#jogs.set(keyOf(upper, lower), jog);
      append(byRow, upper.row, jog);
    }
    let top = 0;
    for (const [row, height] of heights.entries()) {
      this.#tops.push(top);
      top += height + gap + trackGap * assignTracks(byRow.get(row) ?? []);
    }
    this.height = top - gap;
  }

  middleOf(row: number): number {
    return (this.#tops[row] as number) + (this.#heights[row] as number) / 2;
  }

  /** An SVG path from one height in the line's first row to another in its last. */
  pathOf(line: readonly Stop[], fromY: number, toY: number): string {
    const [first, last] = [line[0], line.at(-1)] as [Stop, Stop];
    const corners = sidewaysIn(line).flatMap(([upper, lower]) => {
      const { track } = this.#jogs.get(keyOf(upper, lower)) as Jog;
      const y = this.middleOf(upper.row) + (this.#heights[upper.row] as number) / 2 + 9 + track * trackGap;
      return (first.row < last.row ? [upper, lower] : [lower, upper]).map(({ x }) => ({ x, y }));
    });
    return pathThrough([{ x: first.x, y: fromY }, ...corners, { x: last.x, y: toY }]);
  }
}

/** The stops between which a line moves sideways, the upper one first. */
function sidewaysIn(line: readonly Stop[]): [Stop, Stop][] {
  const pairs: [Stop, Stop][] = [];
  for (const [index, stop] of line.entries()) {
    const next = line[index + 1];
    if (next && next.x !== stop.x) pairs.push(next.row > stop.row ? [stop, next] : [next, stop]);
  }
  return pairs;
}

function keyOf(upper: Stop, lower: Stop): string {
  return `${upper.row} ${upper.x} ${lower.x}`;
}

/** Jogs share a track if they are apart, or begin or end together. Returns the last track. */
function assignTracks(jogs: Jog[]): number {
  // The one that is ahead turns first, so that two which go the same way do not cross.
  const orderOf = ({ upperX, lowerX }: Jog): number => (lowerX > upperX ? 1e7 - upperX : upperX);
  const collide = (a: Jog, b: Jog): boolean =>
    a.upperX !== b.upperX &&
    a.lowerX !== b.lowerX &&
    Math.min(a.upperX, a.lowerX) < Math.max(b.upperX, b.lowerX) + radius &&
    Math.min(b.upperX, b.lowerX) < Math.max(a.upperX, a.lowerX) + radius;
  let last = 0;
  for (const [index, jog] of jogs.sort((a, b) => orderOf(a) - orderOf(b)).entries()) {
    for (const other of jogs.slice(0, index))
      if (collide(jog, other)) jog.track = Math.max(jog.track, other.track + 1);
    last = Math.max(last, jog.track);
  }
  return last;
}

/** Straight pieces with round corners, and an arrowhead. */
export function pathThrough(corners: readonly Point[]): string {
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
