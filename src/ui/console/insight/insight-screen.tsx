import { Button } from '@mantine/core';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { ChartColumn, RefreshCw } from 'lucide-react';
import { type ReactNode, useMemo } from 'react';
import type { Insight } from '../../../client/resources/tasks.ts';
import { Notice } from '../../common/feedback/notice.tsx';
import { EmptyState, Loaded } from '../../common/feedback/states.tsx';
import { Page } from '../../common/layout/page.tsx';
import { Avatar } from '../../common/values/avatar.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { hrefOf, navigate, useRoute } from '../../navigation/route.ts';
import { useLocalizer, useSession } from '../../session/session.ts';
import { Breakdown } from './breakdown.tsx';
import { Chart } from './chart.tsx';
import { type Figure, formatFigure, pointsOf } from './chart-data.ts';
import { type FilterChanges, InsightFilters, maxDays, rangeOf, readPeriod, todayIn } from './filters.tsx';
import classes from './insight.module.css';

export function InsightScreen(): ReactNode {
  const { t, format, nameOf } = useLocalizer();
  const { client } = useSession();
  const { params } = useRoute();
  const today = todayIn(format.timeZone);
  const period = readPeriod(params, today);
  const range = rangeOf(period, today);
  const [taskType, userId] = [params.get('taskType') || undefined, params.get('userId') || undefined];
  const options = { ...range, timeZone: format.timeZone, taskType, userId };
  // Not keyed under 'tasks', or in a busy tenant every change would recompute the figures.
  const query = useQuery({
    queryKey: ['insight', options],
    queryFn: () => client.insight(options),
    enabled: range !== undefined,
    placeholderData: keepPreviousData,
  });

  const hrefWith = (changes: FilterChanges): string =>
    hrefOf(['insight'], { ...Object.fromEntries(params), ...changes });
  const types = (query.data?.byTaskType ?? []).map(({ taskType, name, ...figures }) => ({
    key: taskType,
    name,
    figures,
  }));
  const people = (query.data?.byPerson ?? []).map(({ userId, ...figures }) => ({
    key: userId,
    name: nameOf(userId),
    icon: <Avatar name={nameOf(userId)} size={20} />,
    figures,
  }));

  return (
    <Page
      title={t('Insight')}
      aside={
        <Button
          variant="subtle"
          size="xs"
          leftSection={<RefreshCw size={14} />}
          disabled={!range}
          onClick={() => query.refetch()}
        >
          {t('Refresh')}
        </Button>
      }
    >
      <InsightFilters
        period={period}
        today={today}
        types={{ rows: types, chosen: taskType ? { key: taskType, name: humanize(taskType) } : undefined }}
        people={{ rows: people, chosen: userId ? { key: userId, name: nameOf(userId) } : undefined }}
        onChange={(changes) => navigate(hrefWith(changes), { replace: true })}
      />
      {range ? (
        <Loaded query={query}>
          {(insight) =>
            types.length === 0 ? (
              <EmptyState icon={ChartColumn} title={t('No tasks in this period')}>
                {t('Try a longer period, or fewer filters.')}
              </EmptyState>
            ) : (
              <div aria-busy={query.isFetching}>
                <Overview insight={insight} />
                <Breakdown
                  title={t('By task type')}
                  subject={t('Task type')}
                  incoming={t('Created')}
                  rows={types}
                  chosen={taskType}
                  hrefFor={(taskType) => hrefWith({ taskType })}
                />
                <Breakdown
                  title={t('By person')}
                  subject={t('Person')}
                  incoming={t('Received')}
                  rows={people}
                  chosen={userId}
                  hrefFor={(userId) => hrefWith({ userId })}
                />
              </div>
            )
          }
        </Loaded>
      ) : (
        <Notice tone="warning">
          {t('Choose a first day that is not in the future, and a last day within {count} days from it.', {
            count: maxDays,
          })}
        </Notice>
      )}
    </Page>
  );
}

/** The four figures, for the whole range and over time. */
function Overview({ insight }: { insight: Insight }): ReactNode {
  const { t, format } = useI18n();
  const points = useMemo(() => pointsOf(insight, format), [insight, format]);
  const { p90Ms, onTime, missed, created } = insight.total;
  const slowest =
    p90Ms === null
      ? t('Nothing was completed')
      : t('9 in 10 within {time}', { time: format.duration(p90Ms) });
  const headlines: [figure: Figure, label: string, note: string][] = [
    ['medianMs', t('Median completion time'), slowest],
    ['compliance', t('On time'), t('{onTime} on time, {missed} missed', { onTime, missed })],
    ['backlog', t('Backlog'), t('Open at the end of the period')],
    ['completed', t('Completed'), t.count(created, '{count} was created', '{count} were created')],
  ];
  return (
    <>
      <dl className={classes.headlines}>
        {headlines.map(([figure, label, note]) => (
          <div key={figure}>
            <dt>{label}</dt>
            <dd>{formatFigure(format, insight.total, figure)}</dd>
            <dd>{note}</dd>
          </div>
        ))}
      </dl>
      <div className={classes.charts}>
        <Chart
          title={t('Completion time')}
          description={t('From when a task is created until it is answered')}
          points={points}
          series={[
            { label: t('Median'), figure: 'medianMs', mark: 'line' },
            { label: t('90th percentile'), figure: 'p90Ms', mark: 'dashed line' },
          ]}
        />
        <Chart
          title={t('Answered on time')}
          description={t('Tasks answered before their due date, against those that missed it')}
          points={points}
          series={[{ label: t('On time'), figure: 'compliance', mark: 'line' }]}
        />
        <Chart
          title={t('Backlog')}
          description={t('Tasks that were still open')}
          points={points}
          series={[{ label: t('Open'), figure: 'backlog', mark: 'bar' }]}
        />
        <Chart
          title={t('Throughput')}
          description={t('Tasks that came in, and tasks that were answered')}
          points={points}
          series={[
            { label: t('Created'), figure: 'created', mark: 'outlined bar' },
            { label: t('Completed'), figure: 'completed', mark: 'bar' },
          ]}
        />
      </div>
    </>
  );
}
