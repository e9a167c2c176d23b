import { Group, Text, Title } from '@mantine/core';
import { type ReactNode, useEffect, useRef } from 'react';
import type { Trial } from '../../../client/resources/trials.ts';
import { Notice } from '../../common/feedback/notice.tsx';
import { StatusTag } from '../../common/feedback/tag.tsx';
import { Panel } from '../../common/layout/panel.tsx';
import { isBlank, Values } from '../../common/values/values.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { requestStatusLabels } from '../../requests/labels.ts';
import { describeCause } from '../../runs/describe-problem.ts';
import { translateProblem } from '../translate-problem.ts';
import { CallCard, WaitCard } from './outside-cards.tsx';
import { describeEvent, type TrialEvent, useTrialLocalizer } from './sentences.ts';
import { TaskCard } from './task-card.tsx';
import classes from './trial.module.css';
import type { Player } from './use-trial.ts';

interface Props {
  trial: Trial;
  labelOf(stepId: string): string;
}

const maxRecent = 4;

/** What the trial waits for or how it has ended, and what has happened so far. */
export function PlayPanel({ trial, labelOf, player }: Props & { player: Player }): ReactNode {
  const localizer = useTrialLocalizer();
  const { t } = localizer;
  const { status, isOver, now, tasks, calls, waits, events, problem } = trial;
  const { moveCount, meanwhile } = player;
  const sentenceOf = (event: TrialEvent): string =>
    describeEvent(localizer, event, labelOf(event.step ?? ''));
  // The request goes on without it, so it would be easy to miss.
  const refused = events.find(({ kind, step }) => kind === 'undeliverable' && step !== problem?.step);
  const heading = useRef<HTMLHeadingElement>(null);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a move removes the form that had the focus
  useEffect(() => {
    const panel = heading.current?.closest('[data-panel]');
    if (!panel?.querySelector('[data-controls]:focus-within')) heading.current?.focus();
  }, [moveCount]);
  return (
    <>
      <Group justify="space-between" gap="xs">
        <Title ref={heading} tabIndex={-1} order={3} size="h6" className={classes.heading}>
          {isOver ? t('How it ends') : t('What it waits for')}
        </Title>
        <Group gap={6} role="status">
          <Text span size="xs" c="dimmed">
            {t('The requester sees')}
          </Text>
          {status && <StatusTag status={requestStatusLabels(t)[status]} />}
        </Group>
      </Group>
      {isOver && <Ending trial={trial} labelOf={labelOf} />}
      {refused && <Notice tone="danger">{sentenceOf(refused)}</Notice>}
      {meanwhile && !isOver && (
        <Notice tone="accent">
          {meanwhile.slice(-maxRecent).map(sentenceOf).join(' ') || t('Nothing happened in that time.')}
        </Notice>
      )}
      {tasks.map((task) => (
        <TaskCard key={`${task.number} ${task.approvals}`} task={task} trial={trial} player={player} />
      ))}
      {calls.map((call) => (
        <CallCard key={call.number} call={call} title={labelOf(call.step)} now={now} player={player} />
      ))}
      {waits.map((wait) => (
        <WaitCard key={wait.step} wait={wait} title={labelOf(wait.step)} now={now} player={player} />
      ))}
      <Panel title={t('What has happened')}>
        <Log trial={trial} labelOf={labelOf} />
      </Panel>
    </>
  );
}

function Ending({ trial: { status, problem, result }, labelOf }: Props): ReactNode {
  const { t } = useI18n();
  const step = problem?.step ? labelOf(problem.step) : undefined;
  if (problem && (problem.stalls || status === 'failed')) {
    const stalled = step
      ? t('The request would be held up at “{step}” until an administrator steps in.', { step })
      : t('The request would be held up until an administrator steps in.');
    const failed = step ? t('The request would fail at “{step}”.', { step }) : t('The request would fail.');
    return (
      <Notice tone="danger">
        <strong>{problem.stalls ? stalled : failed}</strong>
        <div>{describeCause(t, problem.code)}</div>
        {problem.code !== 'wait_timeout' && (
          <div>{translateProblem(t, problem.message.replace(/^Step "[^"]*", [^:]*: /, ''))}</div>
        )}
      </Notice>
    );
  }
  const sentences: Partial<Record<NonNullable<Trial['status']>, string>> = {
    approved: t('This request was approved.'),
    rejected: t('This request was rejected.'),
    expired: t('This request expired before anyone decided it.'),
    canceled: t('This request was canceled.'),
  };
  return (
    <>
      <Notice tone={status === 'approved' ? 'success' : 'neutral'}>
        {(status && sentences[status]) ?? t('This request has finished.')}
      </Notice>
      {!isBlank(result) && (
        <Panel title={t('Result')}>
          <Values value={result} brief />
        </Panel>
      )}
    </>
  );
}

const alarming: TrialEvent['kind'][] = ['attention_needed', 'call_failed', 'undeliverable', 'expired'];

/** Events of the same moment share their time. */
function Log({ trial: { events }, labelOf }: Props): ReactNode {
  const localizer = useTrialLocalizer();
  // A task for a manager is announced once the manager is found.
  const shown = events.filter(
    ({ kind, people = [], roles = [] }, index) =>
      kind !== 'asked' || people.length + roles.length > 0 || events[index + 1]?.kind !== 'assigned',
  );
  return (
    <ol className={classes.log}>
      {shown.map((event, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: the list changes only at its end
        <li key={index}>
          {event.at !== shown[index - 1]?.at && (
            <time dateTime={event.at}>{localizer.format.instant(event.at)}</time>
          )}
          <p
            data-quiet={event.kind === 'notified' || undefined}
            data-alarming={alarming.includes(event.kind) || undefined}
          >
            {describeEvent(localizer, event, event.step ? labelOf(event.step) : '')}
          </p>
        </li>
      ))}
    </ol>
  );
}
