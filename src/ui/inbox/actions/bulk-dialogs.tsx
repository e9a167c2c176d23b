import { Stack, Text } from '@mantine/core';
import { randomId } from '@mantine/hooks';
import { useQuery, useQueryClient } from '@tanstack/react-query';
import { type ReactNode, useId, useMemo, useRef, useState } from 'react';
import { ApiError, hasCode } from '../../../client/api-error.ts';
import type { BulkResult, Task, TaskSummary } from '../../../client/resources/tasks.ts';
import { groupBy } from '../../../core/collections.ts';
import { getBackgroundDraft } from '../../answer/draft/background-drafts.ts';
import { unsavedEdits, unsentComment } from '../../answer/task-storage.ts';
import { Dialog } from '../../common/dialogs/dialog.tsx';
import { FormDialog } from '../../common/dialogs/form-dialog.tsx';
import { Notice } from '../../common/feedback/notice.tsx';
import { Loaded } from '../../common/feedback/states.tsx';
import { useTaskBackend } from '../../common/values/form-backend.ts';
import { StoredInput } from '../../forms/form-storage.ts';
import { LazyForm } from '../../forms/lazy-form.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { readOnce, useApiMutation } from '../../live/queries.tsx';
import { useSession } from '../../session/session.ts';
import { withTranslatedForm } from '../../task/built-in-form.ts';
import { SelectedTitles } from './bulk-report.tsx';

interface Props {
  tasks: readonly TaskSummary[];
  onDone(results: BulkResult<unknown>[]): void;
  onClose(): void;
}

/** Confirms a claim when some of the selected tasks are not in the list. */
export function ClaimDialog({ tasks, onDone, onClose }: Props): ReactNode {
  const { t } = useI18n();
  const { client } = useSession();
  const claim = useApiMutation(() => client.tasks.claimMany(tasks.map(({ taskId }) => taskId)).then(onDone));
  return (
    <FormDialog
      title={t.count(tasks.length, 'Claim this task', 'Claim {count} tasks')}
      submitLabel={t('Claim')}
      mutation={claim}
      onSubmit={claim.mutate}
      onClose={onClose}
    >
      <SelectedTitles tasks={tasks} />
    </FormDialog>
  );
}

interface CompleteProps extends Props {
  /** The edition of each task when it was selected. */
  editions: ReadonlyMap<string, number>;
}

const lostCodes = [
  'task_not_found',
  'task_closed',
  'task_already_claimed',
  'task_already_answered',
  'forbidden',
] as const;

/** Sends one answer to those of the tasks that show exactly the same form. */
export function BulkCompleteDialog({ tasks, editions, onDone, onClose }: CompleteProps): ReactNode {
  const { t, format } = useI18n();
  const { client, me } = useSession();
  const cache = useQueryClient();
  const viewer = { locale: format.locale, timeZone: format.timeZone };
  const read = ({ taskId }: TaskSummary): Promise<Task | undefined> =>
    client.tasks
      .get(taskId, viewer)
      .then((task) => withTranslatedForm(t, task))
      .catch((error) => (hasCode(error, 'task_not_found') ? undefined : Promise.reject(error)));
  // A task that the user has just lost has no draft to read. Its answer fails later, with its own error.
  const isStarted = async (task: Task): Promise<boolean> =>
    !!getBackgroundDraft(cache, task.taskId)?.uploads.running.length ||
    !!unsentComment(me, task.taskId).read()?.text.trim() ||
    client.tasks.getDraft(task.taskId).then(
      // It needs the form's code, which the list does not load.
      async (draft) =>
        (await import('./is-started.ts')).isStarted(task, draft, unsavedEdits(me, task.taskId).read()),
      (error) => (hasCode(error, ...lostCodes) ? false : Promise.reject(error)),
    );
  // Read once: the set of tasks must not change while the user fills in the form.
  const query = useQuery({
    queryKey: ['bulk', useId()],
    async queryFn() {
      const found = (await Promise.all(tasks.map(read))).filter(
        (task): task is Task => !!task?.actions.includes('complete'),
      );
      const areStarted = await Promise.all(found.map(isStarted));
      return {
        matching: largestWithSameForm(found.filter((_, index) => !areStarted[index])),
        started: found.filter((_, index) => areStarted[index]),
      };
    },
    ...readOnce,
  });
  const [reread, setReread] = useState<Task[]>();
  const matching = reread ?? query.data?.matching ?? [];
  const changed = matching.filter(({ taskId, edition }) => edition !== editions.get(taskId));
  const titles = format.list(changed.map(({ title }) => t('“{title}”', { title })));
  const warning =
    titles &&
    t('A reply has come, or the title or description has changed since you selected {titles}.', { titles });
  /** The editions that the user has been warned of. The answer is sent for these. */
  const acknowledged = useRef(new Map(editions));
  const form = query.data?.matching[0]?.form;
  const stored = useMemo(() => form && new StoredInput(me, ['bulk', form], form), [me, form]);
  // A file belongs to one task, so only the look-ups are shared.
  const { key, lookup } = useTaskBackend(matching[0]);
  // The same answer keeps its key, so that a retry after a lost response is safe.
  const [keys] = useState(() => new Map<string, string>());

  async function beforeSubmit(): Promise<string | undefined> {
    const latest = await Promise.all(matching.map(async (task) => (await read(task)) ?? task));
    if (latest.every(({ taskId, edition }) => edition === acknowledged.current.get(taskId))) return undefined;
    for (const { taskId, edition } of latest) acknowledged.current.set(taskId, edition);
    setReread(latest);
    return t('Nothing was sent. Read the tasks again, then answer once more.');
  }

  const complete = useApiMutation((formData: unknown) => {
    const text = JSON.stringify(formData);
    const idempotencyKey = keys.get(text) ?? randomId('bulk-');
    keys.set(text, idempotencyKey);
    const answer = { formData, idempotencyKey, ...viewer };
    return client.tasks.completeMany(
      matching.map(({ taskId }) => ({ taskId, edition: acknowledged.current.get(taskId), ...answer })),
    );
  });

  async function submit(formData: unknown): Promise<void> {
    const results = await complete.mutateAsync(formData);
    const invalid = results.flatMap((each) =>
      !each.ok && each.error.code === 'invalid_form_data' ? each.error : [],
    );
    const [first] = invalid;
    if (first && invalid.length === results.length)
      throw new ApiError(first.code, first.message, first.issues);
    // After a partial failure the input is kept, for the remaining tasks.
    if (results.every(({ ok }) => ok)) stored?.forget();
    onDone(results);
  }

  return (
    <Dialog
      title={t('Answer the selected tasks')}
      size="lg"
      onClose={() => {
        stored?.forget();
        onClose();
      }}
    >
      <Loaded query={query}>
        {({ matching: [first], started }) => {
          const leftOut = started.length > 0 && (
            <Notice tone="warning">
              {t('Left out, because a draft or an unsent comment would be lost. Open these to answer them:')}
              <SelectedTitles tasks={started} />
            </Notice>
          );
          if (!first)
            return leftOut || <Notice>{t('None of these tasks is yours to answer any longer.')}</Notice>;
          const others = tasks.filter(
            ({ taskId }) => ![...matching, ...started].some((task) => task.taskId === taskId),
          );
          return (
            <Stack gap="md">
              <div>
                <Text size="sm" fw={600}>
                  {t.count(
                    matching.length,
                    'Your answer goes to this task:',
                    'Your answer goes to these {count} tasks:',
                  )}
                </Text>
                <SelectedTitles tasks={matching} />
              </div>
              {leftOut}
              {others.length > 0 && (
                <Notice tone="warning">
                  {t(
                    'Left out, because the form or its prefilled values differ, or because you cannot answer:',
                  )}
                  <SelectedTitles tasks={others} />
                </Notice>
              )}
              <LazyForm
                backend={{ key, lookup }}
                form={first.form}
                stored={stored}
                submitLabel={t.count(matching.length, 'Answer {count} task', 'Answer {count} tasks')}
                warning={warning}
                beforeSubmit={beforeSubmit}
                onSubmit={submit}
              />
            </Stack>
          );
        }}
      </Loaded>
    </Dialog>
  );
}

/** Forms are compared as they are presented, so that one task's prefilled values never reach another's answer. */
function largestWithSameForm(tasks: readonly Task[]): Task[] {
  const byForm = groupBy(tasks, ({ form }) => JSON.stringify(form));
  return [...byForm.values()].sort((a, b) => b.length - a.length)[0] ?? [];
}
