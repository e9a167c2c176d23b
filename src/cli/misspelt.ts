import { z } from 'zod';

/**
 * Runs a synchronous check of options. If it fails over an unknown key that resembles a known one, its error is
 * thrown with that suggestion. Any other fault is left to whoever uses the options.
 */
export function refuseMisspelt(checkOptions: () => unknown): void {
  const { customError } = z.config();
  let suggested = false;
  z.config({
    customError(issue) {
      if (issue.code !== 'unrecognized_keys' || !(issue.inst instanceof z.ZodObject)) return undefined;
      const known = Object.keys(issue.inst.shape);
      const sentences = issue.keys.map((key) => {
        const meant = closest(key, known);
        suggested ||= meant !== undefined;
        return `there is no option "${key}"${meant ? ` (did you mean "${meant}"?)` : ''}`;
      });
      return sentences.join('; ');
    },
  });
  try {
    checkOptions();
  } catch (error) {
    if (suggested) throw error;
  } finally {
    z.config({ customError });
  }
}

function closest(typed: string, known: string[]): string | undefined {
  const maxEdits = typed.length > 4 ? 2 : 1;
  return known
    .filter((name) => Math.abs(name.length - typed.length) <= maxEdits)
    .map((name) => ({ name, edits: editsBetween(typed.toLowerCase(), name.toLowerCase()) }))
    .filter(({ edits }) => edits <= maxEdits)
    .sort((one, other) => one.edits - other.edits)[0]?.name;
}

/** The Levenshtein distance. */
function editsBetween(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let line = 0; line < from.length; line++) {
    const row = [line + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = Number(above[column]) + (from[line] === to[column] ? 0 : 1);
      row.push(Math.min(replace, Number(above[column + 1]) + 1, Number(row[column]) + 1));
    }
    above = row;
  }
  return Number(above[to.length]);
}
