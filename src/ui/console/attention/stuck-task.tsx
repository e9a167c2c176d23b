import { Button } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { TaskSummary } from '../../../client/resources/tasks.ts';
import { ErrorNotice, Notice } from '../../common/feedback/notice.tsx';
import { useToast } from '../../common/feedback/toasts.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { RelativeTime } from '../../common/values/time.tsx';
import { readOnce, useApiMutation } from '../../live/queries.tsx';
import { TaskLink } from '../../navigation/links.tsx';
import { useLocalizer, useSession } from '../../session/session.ts';
import { CancelDialog } from '../../task/actions/cancel-dialog.tsx';
import { ReassignDialog } from '../../task/actions/reassign-dialog.tsx';
import { askingProgram, attentionText, formatAssignees } from '../../task/labels.ts';
import { ProblemRow } from '../common/problem-row.tsx';

export function StuckTask({ task }: { task: TaskSummary }): ReactNode {
  const { taskId, title, stage, createdBy, attention, actions } = task;
  const localizer = useLocalizer();
  const { t, nameOf } = localizer;
  const { client, me } = useSession();
  const toast = useToast();
  const [dialog, setDialog] = useState<'reassign' | 'cancel'>();
  const close = (): void => setDialog(undefined);
  const [timesChecked, setTimesChecked] = useState(0);
  const lacksEligible = attention?.cause === 'no_one_eligible';
  // This searches the directory, so it is repeated only when the administrator checks again.
  const candidates = useQuery({
    queryKey: ['attention', 'candidates', taskId, timesChecked],
    queryFn: () => client.tasks.candidates(taskId, { for: 'reassign' }),
    enabled: lacksEligible && actions.includes('reassign'),
    ...readOnce,
  });
  const recheck = useApiMutation(async () => {
    const { needsAttention } = await client.tasks.recheck(taskId);
    if (needsAttention) setTimesChecked(timesChecked + 1);
    else toast({ tone: 'success', text: t('Someone can answer “{title}” now.', { title }) });
    return needsAttention;
  });
  if (!attention) return null;

  // A reassignment asks the directory too.
  const canReassign =
    actions.includes('reassign') &&
    attention.cause !== 'directory_unavailable' &&
    (!lacksEligible || !!candidates.data?.length);
  const assignees = formatAssignees(localizer, task.assignment);
  function advice(): string | undefined {
    if (!actions.includes('reassign'))
      return t('You have a part in this request, so another administrator must reassign it.');
    if (!lacksEligible) return undefined;
    if (canReassign) return t('Someone else may answer it. Reassign it, or raise a limit and check again.');
    return t(
      'Raise someone’s limit where you manage your people, and check again. Or cancel the task, and say why.',
    );
  }
  const nextMove = advice();
  const requester = createdBy ? nameOf(createdBy) : askingProgram(localizer, task);
  return (
    <ProblemRow
      title={
        <TaskLink inherit underline="always" taskId={taskId}>
          {title}
        </TaskLink>
      }
      facts={
        <>
          {stage && <span>{t('Stage: {stage}', { stage })}</span>}
          {requester && <span>{t('Requested by {name}', { name: requester })}</span>}
          {assignees && <span>{t('Assigned to {assignees}', { assignees })}</span>}
          <RelativeTime at={attention.since} />
        </>
      }
      cause={attentionText(t, attention.cause)}
      actions={
        <>
          {canReassign && (
            <Button size="xs" variant="light" onClick={() => setDialog('reassign')}>
              {t('Reassign')}
            </Button>
          )}
          {me.hasDirectory && actions.includes('reassign') && (
            <Button
              size="xs"
              variant={canReassign ? 'default' : 'light'}
              loading={recheck.isPending}
              onClick={() => recheck.mutate()}
            >
              {t('Check again')}
            </Button>
          )}
          {actions.includes('cancel') && (
            <Button size="xs" variant="default" onClick={() => setDialog('cancel')}>
              {t('Cancel the task')}
            </Button>
          )}
        </>
      }
    >
      {nextMove && <Muted>{nextMove}</Muted>}
      {recheck.data && <Notice tone="warning">{t('Checked just now: still no one can answer it.')}</Notice>}
      <ErrorNotice error={recheck.error ?? candidates.error} />
      {dialog === 'reassign' && <ReassignDialog taskIds={[taskId]} onClose={close} />}
      {dialog === 'cancel' && <CancelDialog task={task} onClose={close} />}
    </ProblemRow>
  );
}
