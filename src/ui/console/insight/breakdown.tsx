import { Text, Title } from '@mantine/core';
import { type ReactNode, useId } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import type { BreakdownRow } from './breakdown-row.ts';
import { Comparison } from './comparison.tsx';
import classes from './insight.module.css';
import { measuresOf } from './measures.ts';

interface Props {
  title: string;
  /** The heading of the names. */
  subject: string;
  /** The heading of the tasks that came in. */
  incoming: string;
  rows: BreakdownRow[];
  chosen: string | undefined;
  hrefFor(key: string | undefined): string;
}

const maxRows = 200;

/** A row narrows the charts to itself, and widens them again when it is chosen a second time. */
export function Breakdown({ title, subject, incoming, rows, chosen, hrefFor }: Props): ReactNode {
  const { t, format } = useI18n();
  const titleId = useId();
  const { count, duration, share } = measuresOf(format);
  if (rows.length === 0) return null;
  const columns = [
    { figure: 'created', label: incoming, measure: count, className: classes.wideOnly },
    { figure: 'completed', label: t('Completed'), measure: count, className: undefined },
    { figure: 'medianMs', label: t('Median time'), measure: duration, className: undefined },
    { figure: 'p90Ms', label: t('90th percentile'), measure: duration, className: classes.wideOnly },
    { figure: 'compliance', label: t('On time'), measure: share, className: undefined },
    { figure: 'backlog', label: t('Open'), measure: count, className: undefined },
  ] as const;
  return (
    <section aria-labelledby={titleId}>
      <Title id={titleId} order={2} size="h6" mt="xl" mb={4}>
        {title}
      </Title>
      <Comparison rows={rows} />
      <table className={classes.table} aria-labelledby={titleId}>
        <thead>
          <tr>
            <th scope="col">{subject}</th>
            {columns.map(({ figure, label, className }) => (
              <th key={figure} scope="col" className={className}>
                {label}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ key, name, icon, figures }) => (
            <tr key={key}>
              <th scope="row">
                <a
                  href={hrefFor(key === chosen ? undefined : key)}
                  aria-current={key === chosen || undefined}
                >
                  {icon}
                  {name}
                </a>
              </th>
              {columns.map(({ figure, measure, className }) => (
                <td key={figure} className={className}>
                  {measure.write(figures[figure])}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length === maxRows && (
        <Text size="xs" c="dimmed" mt="xs">
          {t('These are the {count} busiest.', { count: maxRows })}
        </Text>
      )}
    </section>
  );
}
