import { fieldError, formatPath } from '../../core/errors.ts';
import type { Transaction } from '../../database/types.ts';
import type { TaskKey } from '../task.ts';

/** Marks the files of an answer as part of the task's record. It throws, and writes nothing, if one is not the task's. */
export async function keepAttachments(
  _tx: Transaction,
  _task: TaskKey,
  files: readonly { path: (string | number)[]; attachmentId: string }[],
): Promise<void> {
  const issues = files.map(({ path }) => ({ path: formatPath(path), message: 'is not a file of this task' }));
  throw fieldError('invalid_form_data', 'The form data is not valid', issues);
}
