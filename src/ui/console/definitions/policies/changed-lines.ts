/** Lines that were replaced, removed or added in one place. */
export interface Change {
  /** Where it is in the new text, from 1. */
  line: number;
  before: string[];
  after: string[];
}

/** How many lines are searched for the end of a change. Past that, the rest counts as one change. */
const maxDistance = 200;

export function changedLines(before: string, after: string): Change[] {
  const [old, fresh] = [linesOf(before), linesOf(after)];
  const changes: Change[] = [];
  let [from, to] = [0, 0];
  /** The fewest lines to remove and add before the texts agree again. */
  function nextMatch(): [removed: number, added: number] {
    for (let distance = 0; distance <= maxDistance; distance++)
      for (let removed = 0; removed <= distance; removed++) {
        const line = old[from + removed];
        if (line !== undefined && line === fresh[to + distance - removed])
          return [removed, distance - removed];
      }
    return [old.length - from, fresh.length - to];
  }
  while (from < old.length || to < fresh.length) {
    const [removed, added] = nextMatch();
    if (removed + added > 0)
      changes.push({
        line: to + 1,
        before: old.slice(from, from + removed),
        after: fresh.slice(to, to + added),
      });
    from += removed + 1;
    to += added + 1;
  }
  return changes;
}

function linesOf(text: string): string[] {
  return text
    .replace(/^\uFEFF/, '')
    .trimEnd()
    .split(/\r\n?|\n/)
    .map((line) => line.trimEnd());
}
