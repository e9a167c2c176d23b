import { diffArrays } from 'diff';

/** Lines of the base, from `start` up to `end`, and what stands in their place. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

/** Comparing takes time by the square of the differences. Texts that differ by more are not merged. */
export const maxEditLength = 2000;

/** Applies both sides' changes to the text that they began from. Undefined if they changed the same place. */
export function mergeTexts(base: string, mine: string, theirs: string): string | undefined {
  const lines = linesOf(base);
  const [own, other] = [hunksOf(lines, linesOf(mine)), hunksOf(lines, linesOf(theirs))];
  if (!own || !other) return undefined;
  const onlyTheirs = other.filter((hunk) => !own.some((each) => isSame(each, hunk)));
  if (onlyTheirs.some((hunk) => own.some((each) => collide(each, hunk)))) return undefined;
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
