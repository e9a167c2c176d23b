import { ActionIcon, Button, FileButton, Group, Input, Textarea, Title } from '@mantine/core';
import { randomId } from '@mantine/hooks';
import { Paperclip, X } from 'lucide-react';
import { type ReactNode, useId, useRef, useState } from 'react';
import { hasCode } from '../../../client/api-error.ts';
import type { RequestDetails } from '../../../client/resources/requests.ts';
import { useLeaveWarning } from '../../common/dialogs/leave-guard.ts';
import { ErrorNotice, errorMessage, Notice } from '../../common/feedback/notice.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { Avatar } from '../../common/values/avatar.tsx';
import { FileLink } from '../../common/values/file-link.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { useApiMutation } from '../../live/queries.tsx';
import { useLocalizer, useSession } from '../../session/session.ts';
import { StorageItem } from '../../session/storage-item.ts';
import { describeOutcome } from '../labels.ts';
import classes from '../requests.module.css';

type Question = RequestDetails['questions'][number];

interface UnsentReply {
  taskId: string;
  /** How many replies its task had when it was begun. */
  follows: number;
  text: string;
  idempotencyKey: string;
}

/** The send-backs that wait for a reply. What was typed stays on screen if its question closes first. */
export function Questions({ request }: { request: RequestDetails }): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const { me } = useSession();
  const { runId, questions, messages } = request;
  const [storage] = useState(() => new StorageItem<UnsentReply[]>('replies', me, [runId]));
  const [stored, setStored] = useState(() => storage.read() ?? []);
  const repliesTo = (taskId: string): RequestDetails['messages'] =>
    messages.filter((message) => message.kind === 'reply' && message.taskId === taskId);
  // A reply whose response was lost has arrived all the same.
  const unsent = stored.filter(
    ({ taskId, follows, text }) => repliesTo(taskId)[follows]?.text !== text.trim(),
  );
  function keep(taskId: string, text: string | undefined): void {
    const next = (storage.read() ?? []).filter((reply) => reply.taskId !== taskId);
    if (text !== undefined)
      next.push({ taskId, text, follows: repliesTo(taskId).length, idempotencyKey: randomId('reply-') });
    storage.write(next.length > 0 ? next : undefined);
    setStored(next);
  }
  const late = unsent.filter(({ taskId }) => !questions.some((question) => question.taskId === taskId));
  return (
    <>
      {questions.map((question) => (
        <ReplyBox
          key={question.taskId}
          question={question}
          unsent={unsent.find(({ taskId }) => taskId === question.taskId)}
          onChange={(text) => keep(question.taskId, text)}
        />
      ))}
      {late.map(({ taskId, text }) => (
        <Notice key={taskId} tone="warning">
          {t('Your reply was not sent.')}{' '}
          {describeOutcome(localizer, request) ?? t('The question is no longer open.')}
          {text && <div className={classes.written}>{t('You wrote: {text}', { text })}</div>}
          <SmallButton display="block" mt={8} onClick={() => keep(taskId, undefined)}>
            {t('Dismiss')}
          </SmallButton>
        </Notice>
      ))}
    </>
  );
}

interface ReplyBoxProps {
  question: Question;
  unsent: UnsentReply | undefined;
  /** Undefined once there is nothing left to send. */
  onChange(text: string | undefined): void;
}

function ReplyBox({ question, unsent, onChange }: ReplyBoxProps): ReactNode {
  const { t, nameOf } = useLocalizer();
  const { attachments, tasks } = useSession().client;
  const toast = useToast();
  const titleId = useId();
  const field = useRef<HTMLTextAreaElement>(null);
  const resetPicker = useRef<() => void>(null);
  const { taskId, userId, stage, files, at } = question;
  const text = unsent?.text ?? '';
  const [problem, setProblem] = useState<string>();
  /** Returns a message for each file that was refused. */
  const upload = useApiMutation(async (chosen: File[]) => {
    const refusals: string[] = [];
    for (const body of chosen) {
      const { name } = body;
      if (body.size === 0) refusals.push(t('{name} is empty.', { name }));
      else
        await attachments
          .upload(taskId, { name, body })
          .catch((error: Error) =>
            refusals.push(
              t('{name} could not be attached. {reason}', { name, reason: errorMessage(t, error) }),
            ),
          );
    }
    return refusals;
  });
  const remove = useApiMutation(attachments.remove);
  const reply = useApiMutation(async () => {
    await tasks.reply(taskId, {
      text: text.trim() || undefined,
      attachments: files.map(({ reference }) => reference),
      idempotencyKey: unsent?.idempotencyKey,
    });
    onChange(undefined);
    toast({ text: t('Your reply was sent to {name}.', { name: nameOf(userId) }) });
  });
  useLeaveWarning(() => upload.isPending || text.trim() !== '');

  function send(): void {
    if (reply.isPending) return;
    const isEmpty = text.trim() === '' && files.length === 0;
    if (!upload.isPending && !remove.isPending && !isEmpty) return void reply.mutate();
    setProblem(
      isEmpty && !upload.isPending
        ? t('Write a reply, or attach a file')
        : t('Wait until the upload has finished'),
    );
    field.current?.focus();
  }
  function attach(chosen: File[]): void {
    resetPicker.current?.();
    onChange(text);
    upload.mutate(chosen, { onSettled: () => setProblem(undefined) });
  }
  return (
    <section className={classes.card} data-asking aria-labelledby={titleId}>
      <Group gap={10} wrap="nowrap">
        <Avatar name={nameOf(userId)} size={28} />
        <div>
          <Title id={titleId} order={3} size="h6">
            {t('{name} needs more from you', { name: nameOf(userId) })}
          </Title>
          <div className={classes.note}>
            {stage} · <RelativeTime at={at} />
          </div>
        </div>
      </Group>
      <div className={classes.written}>{question.text}</div>
      <Textarea
        ref={field}
        label={t('Your reply')}
        rows={3}
        resize="vertical"
        value={text}
        error={problem}
        readOnly={reply.isPending}
        onChange={({ currentTarget: { value } }) => {
          setProblem(undefined);
          onChange(value || (files.length > 0 ? '' : undefined));
        }}
      />
      {files.map(({ reference, name }) => (
        <Group key={reference} gap="xs" wrap="nowrap">
          <FileLink reference={reference} />
          <ActionIcon
            aria-label={t('Remove {name}', { name })}
            onClick={() => {
              field.current?.focus();
              onChange(text || (files.length > 1 ? '' : undefined));
              remove.mutate(reference);
            }}
          >
            <X size={14} />
          </ActionIcon>
        </Group>
      ))}
      {upload.data?.map((refusal) => (
        <Input.Error key={refusal} role="alert">
          {refusal}
        </Input.Error>
      ))}
      <ErrorNotice
        error={
          hasCode(reply.error, 'task_closed', 'task_not_sent_back') ? null : (reply.error ?? remove.error)
        }
      />
      <Group gap="xs">
        <Button loading={reply.isPending} onClick={send}>
          {t('Send reply')}
        </Button>
        <FileButton
          multiple
          resetRef={resetPicker}
          onChange={attach}
          inputProps={{ 'aria-label': t('Files') }}
        >
          {(props) => (
            <Button
              variant="default"
              leftSection={<Paperclip size={14} />}
              loading={upload.isPending}
              {...props}
            >
              {t('Add files')}
            </Button>
          )}
        </FileButton>
      </Group>
    </section>
  );
}
