import { Anchor, Group, Stack, Text, Title } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Run, SignalFate } from '../../../client/resources/runs.ts';
import { lazyComponent } from '../../common/feedback/error-boundary.tsx';
import { ErrorNotice, Notice } from '../../common/feedback/notice.tsx';
import { Loaded } from '../../common/feedback/states.tsx';
import { type StatusLabel, StatusTag } from '../../common/feedback/tag.tsx';
import { ShowMore } from '../../common/layout/paged-list.tsx';
import { Panel } from '../../common/layout/panel.tsx';
import { isBlank, Values } from '../../common/values/values.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { usePagedQuery } from '../../live/queries.tsx';
import { hrefOf } from '../../navigation/route.ts';
import { describeCause, describeRemedy, describeStall } from '../../runs/describe-problem.ts';
import { currentState, workflowTitleOf } from '../../runs/labels.ts';
import { useRun } from '../../runs/queries.ts';
import { useSession } from '../../session/session.ts';
import { ErrorText } from '../common/problem-row.tsx';
import { Payload, RunLink, RunStatusTag, useActorNames } from '../common/values.tsx';
import { Facts } from '../definitions/detail.tsx';
import { RestartNotices } from './restart/notices.tsx';
import { RunActions } from './run-actions.tsx';
import { RunRounds } from './run-rounds.tsx';
import { RunWaits } from './run-waits.tsx';
import { RunTimeline, useTimeline } from './timeline/run-timeline.tsx';

const RunDiagram = lazyComponent(async () => (await import('./timeline/run-diagram.tsx')).RunDiagram);

export function RunDetail({ runId }: { runId: string }): ReactNode {
  return <Loaded query={useRun(runId)}>{(run) => <Detail key={run.runId} run={run} />}</Loaded>;
}

function Detail({ run }: { run: Run }): ReactNode {
  const { t, format } = useI18n();
  const { runs } = useSession().client;
  const { runId, parentRunId, deadline } = run;
  const workflow = workflowTitleOf(run);
  const starter = useActorNames()(run.startedBy);
  const pending = useQuery({ queryKey: ['runs', 'pending', runId], queryFn: () => runs.pending(runId) });
  const timeline = useTimeline(runId);
  const state = currentState(run);
  return (
    <Stack gap="md">
      <Stack gap={6}>
        <Title order={2} size="h3">
          {run.title ?? workflow}
        </Title>
        <Group gap="4px 16px" fz="sm" c="dimmed">
          <RunStatusTag run={run} />
          {state && (
            <Text span inherit c="var(--bf-text)">
              {state}
            </Text>
          )}
          {run.key && <span>{run.key}</span>}
          <span>{t('{workflow}, version {version}', { workflow, version: String(run.version) })}</span>
          <span>
            {t('Started by {name}, {time}', { name: starter, time: format.instant(run.createdAt) })}
          </span>
          {deadline && !run.endedAt && (
            <span>{t('Fails if not done by {time}', { time: format.instant(deadline) })}</span>
          )}
          {parentRunId && <RunLink runId={parentRunId}>{t('Parent run')}</RunLink>}
          {run.round > 1 && <span>{t('Round {round}', { round: run.round })}</span>}
        </Group>
      </Stack>
      <RestartNotices run={run} steps={timeline.query.data?.steps ?? []} />
      <RunProblems run={run} />
      {run.cancellation && <CancellationNotice {...run.cancellation} />}
      {!run.endedAt && (
        <Loaded query={pending}>
          {(open) => <RunWaits run={run} pending={open} steps={timeline.query.data?.steps ?? []} />}
        </Loaded>
      )}
      <RunActions run={run} />
      {run.source !== 'code' && <RunDiagram run={run} timeline={timeline} />}
      {!isBlank(run.result) && (
        <Panel title={t('Result')}>
          <Values value={run.result} />
        </Panel>
      )}
      {Object.keys(run.attributes).length > 0 && (
        <Panel title={t('Attributes')}>
          <Facts
            rows={Object.entries(run.attributes).map(([name, value]) => [humanize(name), String(value)])}
          />
        </Panel>
      )}
      {run.round > 1 && <RunRounds run={run} />}
      <RunTimeline run={run} pending={pending.data} timeline={timeline} />
      <RunSignals runId={runId} />
      <Panel title={t('Data')}>
        <div>
          <Payload label={t('Input')} value={run.input} />
          <Payload label={t('Current data')} value={run.data} />
          {run.error && <Payload label={t('Error')} value={run.error} />}
        </div>
        <Text size="xs" c="dimmed">
          {t('Run id: {runId}', { runId })}
        </Text>
      </Panel>
    </Stack>
  );
}

function CancellationNotice({ kind, actor, reason, at }: NonNullable<Run['cancellation']>): ReactNode {
  const { t, format } = useI18n();
  const facts = { name: useActorNames()(actor), time: format.instant(at) };
  const sentences = {
    canceled: t('Canceled by {name}, {time}', facts),
    terminated: t('Terminated by {name}, {time}', facts),
    withdrawn: t('Withdrawn by {name}, {time}', facts),
  };
  return (
    <Notice>
      <Text inherit fw={600}>
        {sentences[kind]}
      </Text>
      {reason ?? t('No reason was given.')}
    </Notice>
  );
}

/** What is wrong with a run, and what to do. */
function RunProblems({ run }: { run: Run }): ReactNode {
  const { runId, status, error, served, version, deadLetters = [] } = run;
  const { t } = useI18n();
  return (
    <>
      {error && (
        <Notice tone={status === 'stalled' ? 'warning' : 'danger'}>
          <Text inherit fw={600}>
            {status === 'stalled' ? t('Stalled, and waiting for an operator') : t('This run has failed')}
          </Text>
          {status === 'stalled'
            ? `${describeStall(t, error.code)} ${describeRemedy(t, error.code)}`
            : describeCause(t, error.code)}
          <ErrorText mt={6}>{error.message}</ErrorText>
        </Notice>
      )}
      {!served && (
        <Notice tone="warning">
          <Text inherit fw={600}>
            {t('Waiting for a worker')}
          </Text>
          {t(
            'No running server has version {version} of this workflow. Nothing is lost. Ask those who run this application to start a worker that has it, and the run goes on.',
            { version: String(version) },
          )}
        </Notice>
      )}
      {deadLetters.length > 0 && (
        <Notice tone="warning">
          <Anchor inherit underline="always" href={hrefOf(['dead-letters'], { runId })}>
            {t.count(
              deadLetters.length,
              '{count} message could not be delivered',
              '{count} messages could not be delivered',
            )}
          </Anchor>
        </Notice>
      )}
    </>
  );
}

/** Every signal that was sent to a run. The timeline has only those that the run has looked at. */
function RunSignals({ runId }: { runId: string }): ReactNode {
  const { t, format } = useI18n();
  const { runs } = useSession().client;
  const nameOf = useActorNames();
  const query = usePagedQuery(['runs', 'signals', runId], (cursor) =>
    runs.signals(runId, { cursor, limit: 50 }),
  );
  if (!query.data?.length) return <ErrorNotice error={query.error} />;
  const fateLabels: Record<SignalFate['fate'], StatusLabel> = {
    applied: { label: t('Taken'), tone: 'neutral' },
    parked: { label: t('Kept until awaited'), tone: 'accent' },
    refused: { label: t('Refused'), tone: 'danger' },
    forwarded: { label: t('Passed on to a new run'), tone: 'neutral' },
    never_consumed: { label: t('Never taken'), tone: 'warning' },
  };
  return (
    <Panel title={t('Signals')}>
      {query.data.map(({ name, fate, actor, recordedAt }, position) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: signals have no id, and the list only grows at its end
        <Group key={position} gap="0 12px" fz="sm">
          <span>{name}</span>
          <Group gap="0 12px" fz="xs" c="dimmed" me="auto">
            <span>{nameOf(actor)}</span>
            <time dateTime={recordedAt}>{format.instant(recordedAt)}</time>
          </Group>
          <StatusTag status={fateLabels[fate]} />
        </Group>
      ))}
      <ShowMore query={query} />
    </Panel>
  );
}
