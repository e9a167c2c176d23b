import { getOwn, listOf } from '../../../forms/json.ts';
import type { Source } from '../source.ts';

// `parallel` ties a stage to whichever is before it, so a change of order must not tie it to an unrelated stage.

/** Leaves stages parallel only beside those that they ran with. `order` has the former index of each stage. */
function regroup(stages: Source, order: readonly number[]): void {
  const isParallel = listOf(stages.value).map((stage) => getOwn(stage, 'parallel') === true);
  const groupOf = (index: number): number => Math.max(0, isParallel.lastIndexOf(false, index));
  for (const [index, former] of order.entries()) {
    const before = order[index - 1];
    const joins = before !== undefined && groupOf(before) === groupOf(former);
    if (joins !== isParallel[former]) stages.at(index, 'parallel').set(joins || undefined);
  }
}

function indexesOf(stages: Source): number[] {
  return listOf(stages.value).map((_, index) => index);
}

export function moveStage(stages: Source, from: number, to: number): void {
  stages.move(from, to);
  regroup(stages, indexesOf(stages).toSpliced(from, 1).toSpliced(to, 0, from));
}

export function removeStage(stages: Source, index: number): void {
  stages.at(index).set(undefined);
  regroup(stages, indexesOf(stages).toSpliced(index, 1));
}

/** The first name that no stage has, counting from `first`. */
export function freeName(stages: Source, nameOf: (number: number) => string, first: number): string {
  const taken = listOf(stages.value).map((stage) => String(getOwn(stage, 'name')).trim().toLowerCase());
  let number = first;
  // A translation may have left the number out.
  while (taken.includes(nameOf(number).toLowerCase()) && number <= first + taken.length) number++;
  return nameOf(number);
}
