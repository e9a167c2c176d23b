import { Text, Title } from '@mantine/core';
import { type ReactNode, useId, useState } from 'react';
import type { InsightFigures } from '../../../client/resources/tasks.ts';
import { Select } from '../../common/inputs/select.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import chartClasses from './chart.module.css';
import { FigureTable } from './chart.tsx';
import { formatFigure } from './chart-data.ts';
import classes from './insight.module.css';

export interface BreakdownRow {
  key: string;
  name: string;
  icon?: ReactNode;
  figures: InsightFigures;
}

interface BreakdownProps {
  title: string;
  /** The heading of the name column. */
  subject: string;
  /** The heading of the `created` column. */
  incoming: string;
  rows: BreakdownRow[];
  chosen: string | undefined;
  hrefFor(key: string | undefined): string;
}

const maxRows = 200;

/** Choosing a row filters the charts by it. Choosing it again removes the filter. */
export function Breakdown({ title, subject, incoming, rows, chosen, hrefFor }: BreakdownProps): ReactNode {
  const { t } = useI18n();
  const titleId = useId();
  if (rows.length === 0) return null;
  const columns = [
    { figure: 'created', label: incoming, className: classes.wideOnly },
    { figure: 'completed', label: t('Completed') },
    { figure: 'medianMs', label: t('Median time') },
    { figure: 'p90Ms', label: t('90th percentile'), className: classes.wideOnly },
    { figure: 'compliance', label: t('On time') },
    { figure: 'backlog', label: t('Open') },
  ] as const;
  const linked = rows.map(({ key, name, icon, figures }) => ({
    key,
    figures,
    name: (
      <a href={hrefFor(key === chosen ? undefined : key)} aria-current={key === chosen || undefined}>
        {icon}
        {name}
      </a>
    ),
  }));
  return (
    <section aria-labelledby={titleId}>
      <Title id={titleId} order={2} size="h6" mt="xl" mb={4}>
        {title}
      </Title>
      <Comparison rows={rows} />
      <FigureTable labelledBy={titleId} subject={subject} columns={columns} rows={linked} />
      {rows.length === maxRows && (
        <Text size="xs" c="dimmed" mt="xs">
          {t('These are the {count} busiest.', { count: maxRows })}
        </Text>
      )}
    </section>
  );
}

const maxBars = 10;

/** One figure of the busiest rows, as a bar for each. */
function Comparison({ rows }: { rows: BreakdownRow[] }): ReactNode {
  const { t, format } = useI18n();
  const labels = {
    completed: t('Throughput'),
    medianMs: t('Median completion time'),
    compliance: t('Answered on time'),
    backlog: t('Backlog'),
  };
  const [figure, choose] = useState<keyof typeof labels>('completed');
  const bars = rows
    .slice(0, maxBars)
    .map(({ key, name, figures }) => ({ key, name, figures, value: figures[figure] }))
    .sort((one, other) => (other.value ?? -1) - (one.value ?? -1));
  const full = figure === 'compliance' ? 1 : bars[0]?.value || 1;
  return (
    <div className={chartClasses.comparison}>
      <Select
        size="xs"
        w="fit-content"
        aria-label={t('Compare by')}
        value={figure}
        options={labels}
        onChange={choose}
      />
      <ul className={chartClasses.bars} aria-label={labels[figure]}>
        {bars.map(({ key, name, figures, value }) => (
          <li key={key}>
            <span>{name}</span>
            <span className={chartClasses.track}>
              <span style={{ width: `${(100 * (value ?? 0)) / full}%` }} />
            </span>
            <b>{formatFigure(format, figures, figure)}</b>
          </li>
        ))}
      </ul>
      {rows.length > maxBars && (
        <Text size="xs" c="dimmed">
          {t('These are the {count} busiest.', { count: maxBars })}
        </Text>
      )}
    </div>
  );
}
