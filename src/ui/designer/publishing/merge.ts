import { diffArrays } from 'diff';
import { setValue } from '../../../yaml/edit.ts';
import { dataOf } from './definitions.ts';
import { mergeData, type Overlap, type Sides } from './merge-data.ts';

/** Lines of the base, from `start` up to `end`, and what stands in their place. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

/** Comparing takes time by the square of the differences. Texts that differ by more are not merged. */
export const maxEditLength = 2000;

/** No one would weigh more choices than this. */
const maxOverlaps = 50;

/** Both people's changes to one text. */
export interface Merge {
  /** What the person must choose between. */
  overlaps: Overlap[];
  /** The result, with their side of these overlaps and mine of the others. */
  dataWith(yielded: readonly string[]): unknown;
  textWith(yielded: readonly string[]): string;
}

/** Undefined if a text cannot be read, or the two have too little in common. */
export function mergeChanges({ base, mine, theirs }: Sides<string>): Merge | undefined {
  const sides = { base: dataOf(base), mine: dataOf(mine), theirs: dataOf(theirs) };
  const lines = mergeLines(base, mine, theirs);
  if (!lines || !sides.base || !sides.mine || !sides.theirs) return undefined;
  const { overlaps } = mergeData(sides);
  if (overlaps.length > maxOverlaps) return undefined;
  // The lines bring both sides' comments and layout. The data decides what the text says.
  const layout = dataOf(lines) ? lines : mine;
  const dataWith = (yielded: readonly string[]): unknown => mergeData(sides, yielded).data;
  return { overlaps, dataWith, textWith: (yielded) => setValue(layout, [], dataWith(yielded)) };
}

/** Applies both sides' changes to the text that they began from, and only mine where they changed the same place. */
function mergeLines(base: string, mine: string, theirs: string): string | undefined {
  const lines = linesOf(base);
  const [own, other] = [hunksOf(lines, linesOf(mine)), hunksOf(lines, linesOf(theirs))];
  if (!own || !other) return undefined;
  const onlyTheirs = other.filter((hunk) => !own.some((each) => isSame(each, hunk) || collide(each, hunk)));
  const merged: string[][] = [];
  let position = 0;
  for (const hunk of [...own, ...onlyTheirs].sort((a, b) => a.start - b.start || a.end - b.end)) {
    merged.push(lines.slice(position, hunk.start), hunk.lines);
    position = hunk.end;
  }
  return `${[...merged, lines.slice(position)].flat().join('\n')}\n`;
}

export function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\r\n?/g, '\n').replace(/\n$/, '').split('\n');
}

function hunksOf(before: string[], after: string[]): Hunk[] | undefined {
  const parts = diffArrays(before, after, { maxEditLength });
  if (!parts) return undefined;
  const hunks: Hunk[] = [];
  let position = 0;
  let open: Hunk | undefined;
  for (const { added, removed, value } of parts) {
    if (!added && !removed) open = undefined;
    else if (!open) {
      open = { start: position, end: position, lines: [] };
      hunks.push(open);
    }
    if (!added) position += value.length;
    if (open) Object.assign(open, added ? { lines: value } : { end: position });
  }
  return hunks;
}

function isSame(a: Hunk, b: Hunk): boolean {
  return a.start === b.start && a.end === b.end && a.lines.join('\n') === b.lines.join('\n');
}

/**
 * Changes that only touch are safe if one merely rewords its lines and the other removes none. Otherwise a line that
 * was added to one step could end up under another.
 */
function collide(a: Hunk, b: Hunk): boolean {
  if (a.end < b.start || b.end < a.start) return false;
  if (a.end !== b.start && b.end !== a.start) return true;
  const [growthOfA, growthOfB] = [a, b].map(({ start, end, lines }) => lines.length - (end - start)) as [
    number,
    number,
  ];
  return Math.min(growthOfA, growthOfB) !== 0;
}
