import { Stack, Text, Title } from '@mantine/core';
import { useQueryClient } from '@tanstack/react-query';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import type { ActivityEntry, Task } from '../../client/resources/tasks.ts';
import { LazyAnswerForm } from '../answer/lazy-answer-form.ts';
import { Unsent } from '../answer/unsent.tsx';
import { Notice } from '../common/feedback/notice.tsx';
import { Loaded, lastKnown } from '../common/feedback/states.tsx';
import { ShowMore } from '../common/layout/paged-list.tsx';
import { Panel } from '../common/layout/panel.tsx';
import { RelativeTime } from '../common/values/time.tsx';
import { isBlank } from '../common/values/values.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { type PagedQuery, refresh } from '../live/queries.tsx';
import { useLocalizer, useSession } from '../session/session.ts';
import { TaskActions } from './actions/task-actions.tsx';
import { AnswerDisclosure, Answers, AnswerValues, withoutDecisionField } from './answers.tsx';
import { CommentBox } from './comments/comment-box.tsx';
import { HistoryEntry, HistoryList } from './history/history-entry.tsx';
import { Progress } from './progress.tsx';
import { type LostAccess, lostAccessOf, useHistory, useTask } from './queries.ts';
import { Background } from './request/background.tsx';
import { lostAccessMessage, StatusNotice } from './status-notice.tsx';
import classes from './task.module.css';
import { TaskFacts, TaskTags } from './task-facts.tsx';

interface TaskDetailProps {
  taskId: string;
  onAnswered?(decision?: string): void;
}

export function TaskDetail({ taskId, onAnswered }: TaskDetailProps): ReactNode {
  const query = useTask(taskId);
  const localizer = useLocalizer();
  const lostAccess = lostAccessOf(query.error);
  // A user who returns to a task that they have lost must not see a cached copy of it.
  const [loadedId, setLoadedId] = useState<string>();
  if (query.isSuccess && query.isFetchedAfterMount && loadedId !== taskId) setLoadedId(taskId);
  if (lostAccess && loadedId !== taskId)
    return (
      <Stack key={taskId} gap="md">
        {lostAccess.reassignedBy || lostAccess.excludedFor ? (
          <Notice>{lostAccessMessage(localizer, lostAccess)}</Notice>
        ) : (
          <Loaded query={query}>{() => null}</Loaded>
        )}
        <Unsent taskId={taskId} />
        <CommentBox task={{ taskId, actions: [] }} />
      </Stack>
    );
  return (
    <Loaded query={loadedId === taskId ? lastKnown(query) : query}>
      {(task) => (
        <OpenedTask
          key={taskId}
          task={lostAccess ? { ...task, actions: [] } : task}
          lostAccess={lostAccess}
          onAnswered={onAnswered}
        />
      )}
    </Loaded>
  );
}

interface OpenedTaskProps extends Pick<TaskDetailProps, 'onAnswered'> {
  task: Task;
  lostAccess: LostAccess | undefined;
}

function OpenedTask({ task, lostAccess, onAnswered }: OpenedTaskProps): ReactNode {
  const { t } = useI18n();
  const { me } = useSession();
  const history = useHistory(task.taskId);
  const title = useRef<HTMLHeadingElement>(null);
  useMarkViewed(task.taskId);

  // Once shown, the form stays mounted: it may hold typed input.
  const mayAnswer = task.actions.includes('complete');
  const [hasForm, setHasForm] = useState(mayAnswer);
  if (mayAnswer && !hasForm) setHasForm(true);
  const [firstSeen] = useState(task);
  const [hasBegun, setHasBegun] = useState(false);
  const hasVoted = task.votes.some(({ actor }) => actor.userId === me.userId);

  return (
    <Stack component="article" gap="md">
      <Stack gap={8}>
        {!lostAccess && <TaskTags task={task} />}
        <Title ref={title} order={2} size="h3" tabIndex={-1} className={classes.title}>
          {task.title}
        </Title>
        {task.description && (
          <Text size="sm" className={classes.written}>
            {task.description}
          </Text>
        )}
      </Stack>
      <StatusNotice task={task} history={history.data} lostAccess={lostAccess} hasBegun={hasBegun} />
      {!lostAccess && <TaskFacts task={task} />}
      <TaskActions task={task} onSentBack={() => requestAnimationFrame(() => title.current?.focus())} />
      {!lostAccess && <Background task={task} />}
      {!lostAccess && <Answers task={task} />}
      {hasForm && (
        <div hidden={hasVoted || !(mayAnswer || hasBegun)}>
          <Panel title={mayAnswer ? t('Your answer') : t('Your answer (not sent)')}>
            <LazyAnswerForm
              task={task}
              firstSeen={firstSeen}
              onBegun={() => setHasBegun(true)}
              onAnswered={(decision) => {
                title.current?.focus();
                onAnswered?.(decision);
              }}
            />
          </Panel>
        </div>
      )}
      {!mayAnswer && !hasBegun && !hasVoted && <Unsent taskId={task.taskId} task={task} />}
      {!lostAccess && !task.askedBy && <Progress task={task} />}
      {lostAccess ? (
        <CommentBox task={task} />
      ) : (
        <Panel title={t('Activity')}>
          <Timeline task={task} history={history} />
          <CommentBox task={task} />
        </Panel>
      )}
    </Stack>
  );
}

function useMarkViewed(taskId: string): void {
  const { client } = useSession();
  const cache = useQueryClient();
  useEffect(() => {
    // The view is reported as a change to the task, which would restart these reads and so hold up the form.
    const reads = cache.getQueryCache().findAll({ queryKey: ['task', taskId], fetchStatus: 'fetching' });
    Promise.allSettled(reads.map(({ promise }) => promise))
      .then(() => client.tasks.markViewed(taskId))
      .then(
        () => refresh(cache, ([kind]) => kind === 'notifications'),
        // On failure the notifications stay unread, which is not worth an error message.
        () => {},
      );
  }, [client, cache, taskId]);
}

/** History and comments in one list, oldest first. */
function Timeline({ task, history }: { task: Task; history: PagedQuery<ActivityEntry> }): ReactNode {
  const { t } = useI18n();
  return (
    <>
      <ShowMore query={history} label={t('Show earlier activity')} />
      <Loaded query={lastKnown(history)}>
        {(entries) => (
          <HistoryList>
            {entries.toReversed().map((entry) => (
              <HistoryEntry key={entry.historyId} entry={entry} time={<RelativeTime at={entry.at} />}>
                {entry.action === 'voted' && !isBlank(withoutDecisionField(task, entry.details.formData)) && (
                  <AnswerDisclosure>
                    <AnswerValues task={task} data={entry.details.formData} labels={entry.details.labels} />
                  </AnswerDisclosure>
                )}
              </HistoryEntry>
            ))}
          </HistoryList>
        )}
      </Loaded>
    </>
  );
}
