import { Button } from '@mantine/core';
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { HistoryEvent, Pending, PendingDelivery, Run } from '../../../../client/resources/runs.ts';
import { Loaded } from '../../../common/feedback/states.tsx';
import { Muted, Panel } from '../../../common/layout/panel.tsx';
import { useNow } from '../../../common/values/time.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useSession } from '../../../session/session.ts';
import { StepLine } from './step-line.tsx';
import { foldHistory, joinAction, type TimelineStep } from './steps.ts';
import { type Span, spanOf, TimeAxis } from './time-axis.tsx';
import classes from './timeline.module.css';

// A long run shows its first and last steps, and the rest on request.
const [firstShown, lastShown, moreShown] = [10, 60, 200];
const shortestWaitShownMs = 5000;

interface RunTimelineProps {
  run: Run;
  pending: Pending | undefined;
  timeline: Timeline;
}

export function RunTimeline({ run, pending, timeline: { query, readMore } }: RunTimelineProps): ReactNode {
  const { t, format } = useI18n();
  const [tail, setTail] = useState(lastShown);
  const deliveries = new Map(pending?.deliveries.map((delivery) => [delivery.step, delivery]));

  const { steps = [], isWhole, lastAt = run.createdAt } = query.data ?? {};
  const now = useNow();
  const from = Date.parse(steps[0]?.opening.at ?? run.createdAt);
  const axis = { from, to: Math.max(from, Date.parse(lastAt), run.endedAt || !isWhole ? 0 : now) };
  const waitedMs = from - Date.parse(run.createdAt);
  const deliveryOf = ({ opening }: TimelineStep): PendingDelivery | undefined =>
    deliveries.get(opening.step ?? 0);
  const isAwaited = (step: TimelineStep): boolean =>
    !step.outcome &&
    (!!deliveryOf(step) || (!step.abandonedAt && (!isWhole || isStillOpen(step, run, pending))));
  const spanIn = (step: TimelineStep): Span => spanOf(step, step.kind !== 'event' && isAwaited(step), axis);

  function lineOf(step: TimelineStep): ReactNode {
    const live = { delivery: deliveryOf(step), isAwaited: isAwaited(step) };
    return <StepLine key={step.opening.position} step={step} span={spanIn(step)} axis={axis} {...live} />;
  }

  function lines(): ReactNode {
    if (steps.length === 0) return <Muted>{t('Nothing has happened yet.')}</Muted>;
    const hidden = Math.max(0, steps.length - firstShown - tail);
    return (
      <div className={classes.timeline}>
        {waitedMs >= shortestWaitShownMs && (
          <Muted mb="xs">
            {t('Accepted {time}. It then waited {duration} for its turn, or for a worker.', {
              time: format.instant(run.createdAt),
              duration: format.duration(waitedMs),
            })}
          </Muted>
        )}
        <TimeAxis axis={axis} spans={steps.map(spanIn)} />
        <ol className={classes.steps}>
          {steps.slice(0, firstShown).map(lineOf)}
          {hidden > 0 && (
            <li>
              <Button variant="light" size="xs" my="xs" fullWidth onClick={() => setTail(tail + moreShown)}>
                {t.count(hidden, 'Show {count} step in between', 'Show more of the {count} steps in between')}
              </Button>
            </li>
          )}
          {steps.slice(firstShown + hidden).map(lineOf)}
        </ol>
      </div>
    );
  }

  return (
    <Panel title={t('Timeline')}>
      <Loaded query={query}>{lines}</Loaded>
      {query.data?.isWhole === false && (
        <Button variant="default" size="xs" onClick={readMore}>
          {t('The history goes on. Read more')}
        </Button>
      )}
    </Panel>
  );
}

/** History does not record that a step lost a race or that its branch closed, so this checks the run's current waits. */
function isStillOpen(step: TimelineStep, run: Run, pending: Pending | undefined): boolean {
  const { kind, opening, subjectId, stageTasks } = step;
  const { waitingFor = [] } = run;
  if (stageTasks) return stageTasks.some((task) => !task.outcome && isStillOpen(task, run, pending));
  if (opening.action === joinAction)
    return waitingFor.some(({ names }) => names.includes(`SharedTask:${subjectId}:Ended`));
  if (kind === 'task') return pending?.tasks.some(({ taskId }) => taskId === subjectId) ?? true;
  if (kind === 'child') return waitingFor.some(({ names }) => names.includes(`Run:${subjectId}:Ended`));
  const awaited = String(opening.names ?? opening.action);
  return waitingFor.some(
    ({ names, until, branch }) =>
      String(names) === awaited && until === opening.dueAt && branch?.token === opening.branch?.token,
  );
}

const eventsAtATime = 5000;

export interface Timeline {
  query: UseQueryResult<{ steps: TimelineStep[]; isWhole: boolean; eventCount: number; lastAt?: string }>;
  readMore(): void;
}

/** History only grows, so a refetch starts at its last page. The caller must not change `runId`. */
export function useTimeline(runId: string): Timeline {
  const { runs } = useSession().client;
  const [read] = useState(() => ({
    events: [] as HistoryEvent[],
    cursor: null as string | null,
    wanted: eventsAtATime,
  }));
  const query = useQuery({
    queryKey: ['runs', 'timeline', runId],
    async queryFn({ signal }) {
      for (;;) {
        const { items, nextCursor } = await runs.history(runId, { cursor: read.cursor });
        signal.throwIfAborted();
        const known = read.events.at(-1)?.position ?? -1;
        read.events.push(...items.filter(({ position }) => position > known));
        if (!nextCursor || read.events.length >= read.wanted)
          return {
            steps: foldHistory(read.events),
            isWhole: !nextCursor,
            eventCount: read.events.length,
            lastAt: read.events.at(-1)?.at,
          };
        read.cursor = nextCursor;
      }
    },
    structuralSharing: false,
    gcTime: 0,
  });
  return {
    query,
    readMore() {
      read.wanted = read.events.length + eventsAtATime;
      void query.refetch();
    },
  };
}
