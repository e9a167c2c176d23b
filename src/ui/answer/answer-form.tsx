import { type ReactNode, useState } from 'react';
import { canonical } from '../../forms/json.ts';
import { Loading } from '../common/loading.tsx';
import { FormView } from '../forms/form-view.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { useWrite } from '../live/use-write.ts';
import { useSession } from '../session/session.ts';
import { useNames } from '../session/use-names.ts';
import { DraftStatus, Presence } from './draft-status.tsx';
import type { TaskFormProps } from './task-form.tsx';
import { useDraft } from './use-draft.ts';

export function AnswerForm({ task, onAnswered }: TaskFormProps): ReactNode {
  const { t, format } = useI18n();
  const { client } = useSession();
  const nameOf = useNames();
  const mayAnswer = task.actions.includes('complete');
  const { draft, saver, isLoading } = useDraft(task, mayAnswer);
  const [attempt] = useState(() => ({ answer: '', key: '' }));

  const complete = useWrite(async (answer: unknown) => {
    // Under the old key, a changed answer would be told that it went through when the first one did.
    if (attempt.answer !== canonical(answer))
      Object.assign(attempt, { answer: canonical(answer), key: randomKey() });
    const { locale, timeZone } = format;
    await saver.closeWith(() =>
      client.tasks.complete(task.taskId, answer, {
        idempotencyKey: attempt.key,
        edition: task.edition,
        locale,
        timeZone,
      }),
    );
    onAnswered?.();
  });

  if (isLoading) return <Loading />;
  const credits = new Map(
    Array.from(draft.changedByOthers, ([key, { userId, isNew }]) => [
      key,
      { text: t('Changed by {name}', { name: nameOf(userId) }), isNew },
    ]),
  );
  return (
    <div>
      <Presence userIds={mayAnswer ? draft.others : []} />
      <FormView
        form={task.form}
        taskId={task.taskId}
        submitLabel={t('Submit')}
        disabled={!mayAnswer}
        data={draft.data}
        credits={credits}
        aside={mayAnswer && <DraftStatus status={saver.status} />}
        onChange={(data, before) => {
          draft.edit(data, before);
          saver.saveSoon();
        }}
        onCursor={(key) => draft.moveCursor(key)}
        takeUnseen={() => draft.takeUnseen()}
        onSubmit={complete.mutateAsync}
      />
    </div>
  );
}

/** `randomUUID` is missing on a page that is served without TLS. */
function randomKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}
