import { Group, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useState } from 'react';
import type { Attachment } from '../../client/resources/attachments.ts';
import type { Draft, Task } from '../../client/resources/tasks.ts';
import { isFilled } from '../../forms/drafts/merge.ts';
import { withValueIn } from '../../forms/drafts/rows.ts';
import { Notice } from '../common/feedback/notice.tsx';
import { SmallButton } from '../common/inputs/small-button.ts';
import { FileLink } from '../common/values/file-link.tsx';
import { fieldAt, titleAt } from '../forms/model/fields.ts';
import { valueAt } from '../forms/model/paths.ts';
import { withFile } from '../forms/uploads.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { useSession } from '../session/session.ts';
import type { DraftSession } from './draft/background-drafts.ts';
import { filesIn } from './draft/local-draft.ts';
import { Replaced } from './unsent.tsx';

/** Lists text and files of the user's that are no longer in the form, with buttons to restore them. */
export function RecoveryNotices({ task, session }: { task: Task; session: DraftSession }): ReactNode {
  const { t } = useI18n();
  const { draft } = session;
  const mayAnswer = task.actions.includes('complete');
  const { orphans, remove } = useOrphanedFiles(task, session);
  if (draft.replaced.length + orphans.length === 0) return null;

  function restoreText({ id, place, value }: Draft['replaced'][number]): void {
    draft.change((data) => withValueIn(data, place, value));
    draft.dismiss(id);
  }

  return (
    <Stack gap="xs">
      {draft.replaced.map((entry) => (
        <Replaced key={entry.id} entry={entry} task={task}>
          {mayAnswer && (
            <Group gap="xs" mt={8}>
              <SmallButton onClick={() => restoreText(entry)}>{t('Put it back')}</SmallButton>
              <SmallButton onClick={() => draft.dismiss(entry.id)}>{t('Dismiss')}</SmallButton>
            </Group>
          )}
        </Replaced>
      ))}
      {orphans.map(({ reference, path }) => {
        const multiple = fieldAt(task.form, path).isList;
        // Restore only outside rows, which may have moved, and never over another file.
        const fits =
          path.every((key) => typeof key === 'string' && !/^\d+$/.test(key)) &&
          (multiple || !isFilled(valueAt(draft.data, path)));
        const restore = (): void =>
          draft.change((data) => withFile(data, path as string[], reference, multiple));
        return (
          <Notice key={reference} tone="warning">
            {t('You attached this file under “{field}”, and it is not in the answer:', {
              field: titleAt(task.form, path),
            })}
            <div>
              <FileLink reference={reference} />
            </div>
            <Group gap="xs" mt={8}>
              {fits && <SmallButton onClick={restore}>{t('Put it back')}</SmallButton>}
              <SmallButton onClick={() => remove(reference)}>{t('Delete the file')}</SmallButton>
            </Group>
          </Notice>
        );
      })}
    </Stack>
  );
}

/** The user's files that the draft does not refer to. A file that they removed is deleted once the removal is saved. */
function useOrphanedFiles(
  { taskId, form, actions }: Task,
  { draft, uploads }: DraftSession,
): { orphans: Attachment[]; remove(reference: string): void } {
  const { client, me } = useSession();
  const [takesFiles] = useState(() =>
    /"format":"(attachment|data-url)"/.test(JSON.stringify(form.jsonSchema)),
  );
  const enabled = takesFiles && actions.includes('complete');
  const { data: files = [], isFetchedAfterMount } = useQuery({
    queryKey: ['task', taskId, 'files'],
    queryFn: () => client.attachments.list(taskId),
    enabled,
  });
  const [deleted, setDeleted] = useState<string[]>([]);
  function remove(reference: string): void {
    setDeleted((earlier) => [...earlier, reference]);
    // If this fails, the file is deleted after the task closes.
    client.attachments.remove(reference).catch(() => undefined);
  }
  // A file is listed a moment before its upload puts it into the form.
  const isSettled = enabled && isFetchedAfterMount && draft.isKnown && uploads.running.length === 0;
  const named = new Set([...filesIn([draft.data, draft.replaced]), ...deleted]);
  const unnamed = files.filter(
    ({ reference, uploadedBy, kept }) =>
      isSettled && uploadedBy === me.userId && !kept && !named.has(reference),
  );
  useEffect(() => {
    for (const { reference } of unnamed)
      if (draft.removedFiles.has(reference) && !draft.isAhead) remove(reference);
  });
  return { orphans: unnamed.filter(({ reference }) => !draft.removedFiles.has(reference)), remove };
}
