import { Stack, Text } from '@mantine/core';
import { randomId } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useId, useState } from 'react';
import { ApiError, hasCode } from '../../client/api-error.ts';
import type { BulkResult, Task, TaskSummary } from '../../client/tasks.ts';
import { Dialog } from '../common/dialog.tsx';
import { Loaded } from '../common/loaded.tsx';
import { Notice } from '../common/notice.tsx';
import { LazyForm } from '../forms/lazy-form.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useWrite } from '../live/use-write.ts';
import { useSession } from '../session/session.ts';
import classes from './inbox.module.css';

interface Props {
  tasks: readonly TaskSummary[];
  onDone(results: BulkResult<unknown>[]): void;
  onClose(): void;
}

/** Gives one answer to those of the tasks that show the very same form. */
export function BulkCompleteDialog({ tasks, onDone, onClose }: Props): ReactNode {
  const { t, format } = useI18n();
  const { client } = useSession();
  const viewer = { locale: format.locale, timeZone: format.timeZone };
  const read = ({ taskId }: TaskSummary): Promise<Task | undefined> =>
    client.tasks
      .get(taskId, viewer)
      .catch((error) => (hasCode(error, 'task_not_found') ? undefined : Promise.reject(error)));
  // Read once: which tasks get the answer must not change while the person gives it.
  const query = useQuery({
    queryKey: ['bulk', useId()],
    queryFn: async () => largestAlike(await Promise.all(tasks.map(read))),
    staleTime: 'static',
    gcTime: 0,
  });
  const complete = useWrite(send);
  // Sending the same answer again, after a reply was lost, counts as the first time.
  const [keys] = useState(() => new Map<string, string>());

  function send(formData: unknown): Promise<BulkResult<unknown>[]> {
    const text = JSON.stringify(formData);
    const idempotencyKey = keys.get(text) ?? randomId('bulk-');
    keys.set(text, idempotencyKey);
    return client.tasks.completeMany(
      (query.data ?? []).map(({ taskId, edition }) => ({
        taskId,
        edition,
        formData,
        idempotencyKey,
        ...viewer,
      })),
    );
  }

  async function submit(formData: unknown): Promise<void> {
    const results = await complete.mutateAsync(formData);
    const invalid = results.flatMap((each) =>
      !each.ok && each.error.code === 'invalid_form_data' ? each.error : [],
    );
    const [first] = invalid;
    if (first && invalid.length === results.length)
      throw new ApiError(first.code, first.message, first.issues);
    onDone(results);
  }

  return (
    <Dialog title={t('Complete the selected tasks')} size="lg" onClose={onClose}>
      <Loaded query={query}>
        {(alike) => {
          const [first] = alike;
          if (!first) return <Notice>{t('None of these tasks is yours to answer any longer.')}</Notice>;
          const others = tasks.filter(({ taskId }) => !alike.some((task) => task.taskId === taskId));
          return (
            <Stack gap="md">
              <div>
                <Text size="sm" fw={600}>
                  {t.count(
                    alike.length,
                    'Your answer goes to this task:',
                    'Your answer goes to these {count} tasks:',
                  )}
                </Text>
                <Titles tasks={alike} />
              </div>
              {others.length > 0 && (
                <Notice tone="warning">
                  {t(
                    'Left out, because the form or its prefilled values differ, or because you cannot answer:',
                  )}
                  <Titles tasks={others} />
                </Notice>
              )}
              <LazyForm
                form={first.form}
                submitLabel={t.count(alike.length, 'Complete {count} task', 'Complete {count} tasks')}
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
function largestAlike(tasks: readonly (Task | undefined)[]): Task[] {
  const byForm = new Map<string, Task[]>();
  for (const task of tasks) {
    if (!task?.actions.includes('complete')) continue;
    const form = JSON.stringify(task.form);
    byForm.set(form, [...(byForm.get(form) ?? []), task]);
  }
  return [...byForm.values()].sort((a, b) => b.length - a.length)[0] ?? [];
}

function Titles({ tasks }: { tasks: readonly TaskSummary[] }): ReactNode {
  return (
    <ul className={classes.titles}>
      {tasks.map(({ taskId, title }) => (
        <li key={taskId}>{title}</li>
      ))}
    </ul>
  );
}
