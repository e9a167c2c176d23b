import { type Context, createContext, useMemo } from 'react';
import type { Attachment, Upload } from '../../../client/resources/attachments.ts';
import type { Task } from '../../../client/resources/tasks.ts';
import type { Path } from '../../../forms/form.ts';
import type { LookupPage, LookupQuery } from '../../../lookups/lookup.ts';
import { useSession } from '../../session/session.ts';

/** What a form and its values ask of the server. A task has one, and a request that is being written has another. */
export interface FormBackend {
  /** Tells its cached answers from those of other backends. */
  key: readonly unknown[];
  /** Without it, only files that fit into the answer itself can be attached. */
  upload?(upload: Upload): Promise<{ reference: string }>;
  /** Without it, a look-up field is a plain input. */
  lookup?(field: Path, query: LookupQuery): Promise<LookupPage>;
  /** Without these, a file is read by its reference alone. */
  describeFile?(reference: string): Promise<Attachment>;
  download?(reference: string): Promise<Response>;
}

export const noBackend: FormBackend = { key: [] };

export const BackendContext: Context<FormBackend> = createContext(noBackend);

/** Files are read through the task, which also reaches those that an earlier task passed on. */
export function useTaskBackend(task: Pick<Task, 'taskId' | 'actions'> | undefined): FormBackend {
  const { attachments, tasks } = useSession().client;
  const taskId = task?.taskId;
  const mayAnswer = !!task?.actions.includes('complete');
  return useMemo((): FormBackend => {
    if (!taskId) return noBackend;
    return {
      key: ['task', taskId],
      upload: (upload) => attachments.upload(taskId, upload),
      lookup: mayAnswer ? (field, query) => tasks.lookup(taskId, field, query) : undefined,
      describeFile: (reference) => attachments.get(reference, { taskId }),
      download: (reference) => attachments.download(reference, { taskId }),
    };
  }, [attachments, tasks, taskId, mayAnswer]);
}
