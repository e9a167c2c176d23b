import { randomId } from '@mantine/hooks';
import { Check, CloudOff } from 'lucide-react';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import type { Task, TaskSummary } from '../../client/resources/tasks.ts';
import { canonicalJson, getOwn } from '../../forms/json.ts';
import { Notice } from '../common/feedback/notice.tsx';
import { Loading } from '../common/feedback/states.tsx';
import { Avatar } from '../common/values/avatar.tsx';
import { useTaskBackend } from '../common/values/form-backend.ts';
import { FormView } from '../forms/form-view.tsx';
import { useLibrariesOf } from '../forms/late/use-libraries.ts';
import { decisionsOf } from '../forms/model/decisions.ts';
import type { BeforeSubmit } from '../forms/use-submission.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { useApiMutation } from '../live/queries.tsx';
import { useLocalizer, useSession } from '../session/session.ts';
import { StorageItem } from '../session/storage-item.ts';
import { useProgress } from '../task/queries.ts';
import classes from './answer-form.module.css';
import type { SaveStatus } from './draft/draft-saver.ts';
import { useDraft } from './draft/use-draft.ts';
import { RecoveryNotices } from './recovery-notices.tsx';
import { unsentComment } from './task-storage.ts';

interface AnswerFormProps {
  task: Task;
  /** The task as the person first saw it. */
  firstSeen: TaskSummary;
  /** The person has typed something, or tried to answer. */
  onBegun(): void;
  /** Receives the label of the decision's button, if the form has one. */
  onAnswered?(decision?: string): void;
}

export function AnswerForm({ task, firstSeen, onBegun, onAnswered }: AnswerFormProps): ReactNode {
  useLibrariesOf(task.form);
  const { t, format, nameOf } = useLocalizer();
  const { client, me } = useSession();
  const mayAnswer = task.actions.includes('complete');
  const backend = useTaskBackend(task);
  const { session, isLoading } = useDraft(task);
  const { draft, saver, uploads, storage } = session;
  const [attempt] = useState(() => ({ answer: '', key: '' }));
  const { warning, beforeSubmit } = useSubmitWarnings(task, firstSeen);
  const step = new StorageItem<number>('step', me, [task.taskId]);
  // A wizard that opens at a later step does not show what colleagues have written before it.
  if (isLoading && step.read()) draft.markShown();
  const { hasOwnEdits } = draft;
  useEffect(() => {
    if (hasOwnEdits) onBegun();
  }, [hasOwnEdits, onBegun]);

  const spared = task.createdBy === me.userId ? ['absence'] : ['absence', 'requests'];
  const complete = useApiMutation(
    async (answer: unknown) => {
      onBegun();
      // A changed answer needs a new key, or the server would report the first answer's success for it.
      if (attempt.answer !== canonicalJson(answer))
        Object.assign(attempt, { answer: canonicalJson(answer), key: randomId('answer-') });
      const { locale, timeZone } = format;
      await saver.closeWith(() =>
        client.tasks.complete(task.taskId, answer, {
          idempotencyKey: attempt.key,
          edition: task.edition,
          locale,
          timeZone,
        }),
      );
      step.write(undefined);
      storage.forget();
      const decisions = decisionsOf(task.form, t);
      onAnswered?.(decisions?.choices.find(({ value }) => value === getOwn(answer, decisions.field))?.label);
    },
    spared,
    task.taskId,
  );

  if (isLoading) return <Loading />;
  const { data: source, contributors } = draft;
  return (
    <div>
      <Presence userIds={mayAnswer ? draft.others : []} />
      <FormView
        form={task.form}
        backend={backend}
        submitLabel={t('Submit')}
        disabled={!mayAnswer}
        data={source}
        uploads={uploads}
        storage={storage}
        changedByOthers={draft.changedByOthers}
        aside={mayAnswer && <DraftStatus status={saver.status} />}
        onChange={(data, before) => draft.edit(data, before, source)}
        warning={warning}
        notices={
          <>
            <RecoveryNotices task={task} session={session} />
            {mayAnswer && contributors.length > 0 && (
              <Notice>
                {t.count(
                  contributors.length,
                  '{names} has filled in fields that you cannot see. Those go with your answer, under their name.',
                  '{names} have filled in fields that you cannot see. Those go with your answer, under their names.',
                  { names: format.list(contributors.map(nameOf)) },
                )}
              </Notice>
            )}
          </>
        }
        beforeSubmit={beforeSubmit}
        firstStep={step.read()}
        onStep={(index) => step.write(index || undefined)}
        onCursor={(place) => draft.moveCursor(place)}
        takeUnseen={async () => {
          if (draft.isShared) await saver.catchUp();
          return draft.takeUnseen();
        }}
        onSubmit={complete.mutateAsync}
      />
    </div>
  );
}

/** Blocks the submit once for each new edition of the task, and once for an unsent comment. */
function useSubmitWarnings(
  task: Task,
  firstSeen: TaskSummary,
): { warning?: string; beforeSubmit: BeforeSubmit } {
  const { t, nameOf } = useLocalizer();
  const { me } = useSession();
  const [warnedEdition, setWarnedEdition] = useState(firstSeen.edition);
  const warnedComment = useRef('');
  const isChanged = task.edition > firstSeen.edition;
  const isReworded = task.title !== firstSeen.title || task.description !== firstSeen.description;
  const reply = useProgress(task.taskId, isChanged).data?.messages.findLast(
    ({ kind, taskId, at }) => kind === 'reply' && taskId === task.taskId && at >= firstSeen.updatedAt,
  );
  const changes = [
    reply &&
      t('{name} has replied since you opened this task. Read the reply above before you answer.', {
        name: nameOf(reply.userId),
      }),
    isReworded &&
      t('The title or description has changed since you opened this task. It is now “{title}”.', {
        title: task.title,
      }),
  ];
  return {
    warning: isChanged
      ? changes.filter(Boolean).join(' ') || t('This task has changed since you opened it.')
      : undefined,
    beforeSubmit() {
      if (task.edition > warnedEdition) {
        setWarnedEdition(task.edition);
        return t('Nothing was sent. Read what is new, then answer once more.');
      }
      const comment = unsentComment(me, task.taskId).read()?.text.trim();
      if (!comment || comment === warnedComment.current) return undefined;
      warnedComment.current = comment;
      return t(
        'Nothing was sent, because you have not added your comment. Add it first, or answer once more to go on without it.',
      );
    },
  };
}

/** Screen readers announce only failures, not each save. */
function DraftStatus({ status }: { status: SaveStatus }): ReactNode {
  const { t } = useI18n();
  return (
    <div className={classes.status}>
      {status === 'saving' && t('Saving…')}
      {status === 'saved' && (
        <span>
          <Check size={14} />
          {t('Saved')}
        </span>
      )}
      <span role="status" className={classes.failed}>
        {(status === 'failed' || status === 'too_large') && <CloudOff size={14} />}
        {status === 'failed' && t('Not saved yet')}
        {status === 'too_large' && t('Too large to save as a draft')}
      </span>
    </div>
  );
}

function Presence({ userIds }: { userIds: readonly string[] }): ReactNode {
  const { t, format, nameOf } = useLocalizer();
  const names = format.list(userIds.map(nameOf));
  return (
    <div className={classes.presence} role="status">
      {userIds.slice(0, 5).map((userId) => (
        <Avatar key={userId} name={nameOf(userId)} size={20} />
      ))}
      {userIds.length > 0 && (
        <span>{t.count(userIds.length, '{names} is here too', '{names} are here too', { names })}</span>
      )}
    </div>
  );
}
