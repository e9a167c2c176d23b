import type { Edit } from '../../../../yaml/edit-data.ts';
import type { Source } from '../../source.ts';

/** The edits' paths start at `root`. Those of one event are one step to undo. */
export function applyEdits(root: Source, edits: readonly Edit[]): void {
  for (const edit of edits) {
    const place = root.at(...edit.path);
    if (edit.type === 'set') place.set(edit.value);
    else if (edit.type === 'insert') place.insert(edit.index, edit.value);
    else if (edit.type === 'move') place.move(edit.from, edit.to);
    else if (edit.type === 'moveTo') place.moveTo(root.at(...edit.target), edit.key);
    else place.rename(edit.key);
  }
}
