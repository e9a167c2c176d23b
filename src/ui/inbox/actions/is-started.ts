import type { Draft, Task } from '../../../client/resources/tasks.ts';
import { mergeDrafts } from '../../../forms/drafts/merge.ts';
import { withoutRowIds } from '../../../forms/drafts/rows.ts';
import type { UnsavedEdits } from '../../answer/task-storage.ts';
import { holdsEdits } from '../../forms/model/fields.ts';
import { withValue } from '../../forms/model/paths.ts';

/** Whether an answer from elsewhere would lose anything. `unsaved` are this tab's edits that the server lacks. */
export function isStarted({ form }: Task, draft: Draft, unsaved: UnsavedEdits | undefined): boolean {
  if (draft.replaced.length + draft.contributors.length > 0) return true;
  const saved = draft.fields
    .filter(({ cleared }) => cleared)
    .reduce<unknown>((data, { path }) => withValue(data, path, null), draft.data);
  return holdsEdits(form, mergeDrafts(withoutRowIds(unsaved?.base), withoutRowIds(unsaved?.mine), saved));
}
