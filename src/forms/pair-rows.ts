import { groupBy } from '../core/collections.ts';

/**
 * Gives each row of an answer the preset row that it came from, each at most once. A row that was moved, or
 * that follows a removed one, is known by its mark. One whose mark was changed gets the preset in its place.
 */
export function pairRows(rows: unknown[], presets: unknown[], markOf: (row: unknown) => string): unknown[] {
  const [marks, presetMarks] = [rows.map(markOf), presets.map(markOf)];
  const inPlace = (index: number): boolean => marks[index] === presetMarks[index];
  const displaced = [...presets.keys()].filter((index) => !inPlace(index)).reverse();
  const free = groupBy(displaced, (index) => presetMarks[index]);
  const sources = marks.map((mark, index) => (inPlace(index) ? index : free.get(mark)?.pop()));
  const taken = new Set(sources);
  return sources.map((source, index) =>
    source === undefined && taken.has(index) ? undefined : presets[source ?? index],
  );
}
