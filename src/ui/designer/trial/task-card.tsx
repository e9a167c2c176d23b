import { Button, Group, Stack, Text, Textarea } from '@mantine/core';
import { UserCheck } from 'lucide-react';
import { type ReactNode, useMemo, useState } from 'react';
import type { Trial } from '../../../client/resources/trials.ts';
import { ErrorNotice, Notice } from '../../common/feedback/notice.tsx';
import { Tag } from '../../common/feedback/tag.tsx';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { Disclosure, Muted } from '../../common/layout/panel.tsx';
import { Avatar } from '../../common/values/avatar.tsx';
import { ContentValues, shownContextOf } from '../../common/values/context-values.tsx';
import { isBlank } from '../../common/values/values.tsx';
import { LazyForm } from '../../forms/lazy-form.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { withTranslatedForm } from '../../task/built-in-form.ts';
import { attentionText, formatPerson } from '../../task/labels.ts';
import { useTrialBackend } from './backend.ts';
import { Card, useAttempt } from './card.tsx';
import { describeBar, type TrialTask, useTrialLocalizer } from './sentences.ts';
import classes from './trial.module.css';
import type { Player } from './use-trial.ts';

interface Props {
  task: TrialTask;
  trial: Trial;
  player: Player;
}

/** An open task: who can answer it and who cannot, and its form as the chosen person sees it. */
export function TaskCard({ task, trial, player }: Props): ReactNode {
  const localizer = useTrialLocalizer();
  const { t, format, nameOf } = localizer;
  const [error, attempt] = useAttempt();
  const { number, title, stage, quorum, approvals, dueAt, closesAt, able, unable, attention, question } =
    task;
  const view = trial.view?.task === number ? trial.view : undefined;
  const facts = [
    stage !== null && stage !== title && title,
    quorum > 1 && t('{approvals} of {quorum} approvals', { approvals, quorum }),
    dueAt && t('Due {time}', { time: format.instant(dueAt) }),
    closesAt && t('Closes {time}', { time: format.instant(closesAt) }),
  ];
  const isOverdue = dueAt !== null && dueAt <= trial.now;
  return (
    <Card
      icon={UserCheck}
      title={stage ?? title}
      aside={isOverdue && <Tag tone="danger">{t('Overdue')}</Tag>}
    >
      {facts.some(Boolean) && <Muted>{facts.filter(Boolean).join(' · ')}</Muted>}
      {attention && (
        <Notice tone="warning">
          {attentionText(t, attention)} {t('The request would be held up until an administrator steps in.')}
        </Notice>
      )}
      {question && (
        <TextMove
          label={t('{name} asks: “{text}”', { name: nameOf(question.userId), text: question.text })}
          action={t('Reply as {name}', { name: nameOf(player.request?.requester ?? '') })}
          onSend={(text) => player.move({ type: 'reply', task: number, text })}
        />
      )}
      {able.length > 0 && (
        <Group gap={6}>
          {able.map(({ userId, actingFor }) => (
            <Button
              key={userId}
              size="xs"
              radius="xl"
              className={classes.person}
              variant={view?.userId === userId ? 'light' : 'default'}
              aria-pressed={view?.userId === userId}
              leftSection={<Avatar name={nameOf(userId)} size={20} />}
              onClick={() => attempt(() => player.viewAs(number, userId))}
            >
              {t('Answer as {name}', { name: formatPerson(localizer, userId, actingFor) })}
            </Button>
          ))}
        </Group>
      )}
      {unable.length > 0 && (
        <ul className={classes.bars}>
          {unable.map(({ userId, why }) => (
            <li key={userId}>{describeBar(t, why, nameOf(userId))}</li>
          ))}
        </ul>
      )}
      <ErrorNotice error={error} />
      {view && <Answer key={view.userId} view={view} player={player} />}
    </Card>
  );
}

function Answer({ view, player }: { view: NonNullable<Trial['view']>; player: Player }): ReactNode {
  const { t } = useI18n();
  const { task, userId, description, maySendBack } = view;
  const { form } = useMemo(() => withTranslatedForm(t, view), [t, view]);
  const backend = useTrialBackend(view.form);
  return (
    <div className={classes.answer}>
      {description && <Text size="sm">{description}</Text>}
      {isBlank(shownContextOf(view)) ? (
        <Muted>{t('This task shows nothing of the request.')}</Muted>
      ) : (
        <ContentValues task={view} backend={backend} />
      )}
      <LazyForm
        form={form}
        backend={backend}
        submitLabel={t('Submit')}
        onSubmit={(formData) => player.move({ type: 'answer', task, userId, formData })}
      />
      {maySendBack && (
        <Disclosure summary={t('Ask the requester a question')}>
          <TextMove
            label={t('What do you need?')}
            action={t('Send back')}
            onSend={(reason) => player.move({ type: 'sendBack', task, userId, reason })}
          />
        </Disclosure>
      )}
    </div>
  );
}

interface TextMoveProps {
  label: string;
  action: string;
  onSend(text: string): Promise<void>;
}

function TextMove({ label, action, onSend }: TextMoveProps): ReactNode {
  const [text, setText] = useState('');
  const [error, attempt] = useAttempt();
  return (
    <Stack gap="xs" align="start">
      <Textarea
        w="100%"
        label={label}
        value={text}
        onChange={({ currentTarget }) => setText(currentTarget.value)}
      />
      <ErrorNotice error={error} />
      <SmallButton disabled={text.trim() === ''} onClick={() => attempt(() => onSend(text))}>
        {action}
      </SmallButton>
    </Stack>
  );
}
