import { Anchor, Button, Group, Stack, Text, Title } from '@mantine/core';
import { useQuery, useQueryClient } from '@tanstack/react-query';
import { Pencil, Undo2 } from 'lucide-react';
import { type ReactNode, use, useEffect, useState } from 'react';
import type { RequestDetails } from '../../../client/resources/requests.ts';
import { Notice } from '../../common/feedback/notice.tsx';
import { StatusTag } from '../../common/feedback/tag.tsx';
import { Panel } from '../../common/layout/panel.tsx';
import { isBlank, Values } from '../../common/values/values.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useLinks } from '../../navigation/links.tsx';
import { currentState, hasWorkflow, workflowTitleOf } from '../../runs/labels.ts';
import { useLocalizer, useSession } from '../../session/session.ts';
import { DemoContext } from '../../shell/demo-sign-in.tsx';
import { describeOutcome, requestStatusLabel, requestStatusLabels, requestTitle } from '../labels.ts';
import classes from '../requests.module.css';
import { DemoHint } from './demo-hint.tsx';
import { Messages } from './messages.tsx';
import { Questions } from './questions.tsx';
import { Rounds } from './rounds.tsx';
import { Stages } from './stages.tsx';
import { WithdrawDialog } from './withdraw-dialog.tsx';

export function RequestDetail({ request: given }: { request: RequestDetails }): ReactNode {
  const { t, format } = useI18n();
  const { runs } = useSession().client;
  const demo = use(DemoContext);
  const { runId, input, round, runStatus, endedAt } = given;
  // A run that was only started on the person's behalf is not theirs to read.
  const { data: run } = useQuery({
    queryKey: ['runs', 'one', runId],
    queryFn: () => runs.get(runId),
    enabled: input !== null,
  });
  // A run that no worker can continue is held up, whatever has been decided.
  const isUnserved = run?.served === false && !endedAt && ['approved', 'in_progress'].includes(given.status);
  const request: RequestDetails = isUnserved ? { ...given, status: 'needs_attention' } : given;
  const stages = request.stages.filter((stage) => stage.round === round);
  const state = currentState({ status: runStatus, state: request.state });
  useMarkViewed(given);
  return (
    <Stack gap="lg">
      <Stack gap="xs">
        <Title order={2} size="h3">
          {requestTitle(request)}
        </Title>
        <Group gap="4px 16px" fz="sm" c="dimmed">
          <StatusTag status={requestStatusLabel(t, request)} />
          {request.title && hasWorkflow(request.workflow) && <span>{workflowTitleOf(request)}</span>}
          <span>{t('Sent {time}', { time: format.instant(request.createdAt) })}</span>
          {round > 1 && <span>{t('Version {number}', { number: round })}</span>}
        </Group>
        {state && (
          <Text size="lg" fw={500} aria-live="polite">
            {state}
          </Text>
        )}
        <Restart request={request} />
        {!request.restartedAs && <Standing request={request} />}
        <Actions request={request} />
      </Stack>
      <Questions request={request} />
      {run && !isBlank(run.result) && run.result !== request.outcome && (
        <Panel title={t('Result')}>
          <Values value={run.result} />
        </Panel>
      )}
      {stages.length > 0 && (
        <Panel title={t('Progress')}>
          <Stages stages={stages} />
        </Panel>
      )}
      {demo && run?.status === 'running' && <DemoHint demo={demo} run={run} current={request.current} />}
      <Messages request={request} />
      {input && !isBlank(input.data) && (
        <Panel title={t('What you asked for')}>
          <Values value={input.data} form={input.form} labels={input.labels} />
        </Panel>
      )}
      <Rounds request={request} />
    </Stack>
  );
}

/** What is on screen has been seen, also news that arrives while the request is open. */
function useMarkViewed(request: RequestDetails): void {
  const { requests } = useSession().client;
  const cache = useQueryClient();
  useEffect(() => {
    // If this fails, the notifications stay unread.
    requests.markViewed(request.runId).then(
      () => cache.invalidateQueries({ queryKey: ['notifications'] }),
      () => {},
    );
  }, [requests, cache, request]);
}

/** A request that was restarted has not ended for its requester, who must not send it again. */
function Restart({ request: { restartedAs, restartOf } }: { request: RequestDetails }): ReactNode {
  const { t } = useI18n();
  const { openRequest } = useLinks();
  const runId = restartedAs ?? restartOf;
  if (!runId) return null;
  return (
    <Notice tone={restartedAs ? 'accent' : 'neutral'}>
      <div>
        {restartedAs
          ? t('An administrator has restarted this request. You need not send it again.')
          : t('An administrator has restarted your earlier request, and it goes on here.')}
      </div>
      <Anchor
        component="button"
        type="button"
        inherit
        underline="always"
        onClick={() => openRequest({ runId })}
      >
        {restartedAs ? t('See how it goes on') : t('See the earlier request')}
      </Anchor>
    </Notice>
  );
}

/** The outcome with its reason, or why nothing is happening. */
function Standing({ request }: { request: RequestDetails }): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const { status, runStatus, current } = request;
  const outcome = describeOutcome(localizer, request);
  const reason = request.reason ?? request.cancellation?.reason;
  const hasNoOne = current.some(({ needsAttention }) => needsAttention);
  return (
    <>
      {outcome && status !== 'completed' && (
        <Notice tone={requestStatusLabels(t)[status].tone}>
          {outcome}
          {reason && <div className={classes.written}>{t('Reason: {reason}', { reason })}</div>}
          {request.isUnfinished && (
            <div>
              {t(
                'It was approved, but a later step did not finish. Ask an administrator before you send it again.',
              )}
            </div>
          )}
          {runStatus === 'compensating' && <div>{t('What was already done is being undone.')}</div>}
        </Notice>
      )}
      {request.queued && status === 'in_progress' && (
        <Notice>
          {t(
            'Your request has arrived. Only so many of its kind are handled at once, so it waits in line and begins by itself. You need not send it again.',
          )}
        </Notice>
      )}
      {(hasNoOne || runStatus === 'stalled' || status === 'needs_attention') && (
        <Notice tone="warning">
          {hasNoOne
            ? t(
                'No one can answer this at the moment. An administrator can get it going again, and you need not send it again.',
              )
            : runStatus === 'stalled'
              ? t(
                  'This is held up by a fault. An administrator can get it going again, and you need not send it again.',
                )
              : t('This is held up by a fault. Nothing is lost, and an operator can get it going again.')}
        </Notice>
      )}
    </>
  );
}

function Actions({ request }: { request: RequestDetails }): ReactNode {
  const { t } = useI18n();
  const { openRequest } = useLinks();
  const [isWithdrawing, setWithdrawing] = useState(false);
  const { runId, actions, input } = request;
  const [mayAmend, mayWithdraw] = [actions.includes('amend') && !!input?.form, actions.includes('withdraw')];
  return (
    <>
      {(mayAmend || mayWithdraw) && (
        <Group gap="xs" mt={4}>
          {mayAmend && (
            <Button
              size="xs"
              variant="default"
              leftSection={<Pencil size={14} />}
              onClick={() => openRequest({ runId, isAmending: true })}
            >
              {t('Amend')}
            </Button>
          )}
          {mayWithdraw && (
            <Button
              size="xs"
              variant="default"
              leftSection={<Undo2 size={14} />}
              onClick={() => setWithdrawing(true)}
            >
              {t('Withdraw')}
            </Button>
          )}
        </Group>
      )}
      {isWithdrawing && <WithdrawDialog request={request} onClose={() => setWithdrawing(false)} />}
    </>
  );
}
