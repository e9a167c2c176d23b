import { NativeSelect, Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { useI18n } from '../../i18n/i18n.tsx';
import type { BreakdownRow } from './breakdown-row.ts';
import classes from './chart.module.css';
import { measuresOf } from './measures.ts';

const maxBars = 10;

/** One figure of the busiest rows, as a bar for each. */
export function Comparison({ rows }: { rows: BreakdownRow[] }): ReactNode {
  const { t, format } = useI18n();
  const { count, duration, share } = measuresOf(format);
  const choices = {
    completed: { label: t('Throughput'), measure: count },
    medianMs: { label: t('Median completion time'), measure: duration },
    compliance: { label: t('SLA compliance'), measure: share },
    backlog: { label: t('Backlog'), measure: count },
  };
  const [figure, choose] = useState<keyof typeof choices>('completed');
  const { label, measure } = choices[figure];
  const bars = rows
    .slice(0, maxBars)
    .map(({ key, name, figures }) => ({ key, name, value: figures[figure] }))
    .sort((one, other) => (other.value ?? -1) - (one.value ?? -1));
  const full = figure === 'compliance' ? 1 : bars[0]?.value || 1;
  return (
    <div className={classes.comparison}>
      <NativeSelect
        size="xs"
        w="fit-content"
        aria-label={t('Compare by')}
        value={figure}
        data={Object.entries(choices).map(([value, { label }]) => ({ value, label }))}
        onChange={(event) => choose(event.currentTarget.value as typeof figure)}
      />
      <ul className={classes.bars} aria-label={label}>
        {bars.map(({ key, name, value }) => (
          <li key={key}>
            <span>{name}</span>
            <span className={classes.track}>
              <span style={{ width: `${(100 * (value ?? 0)) / full}%` }} />
            </span>
            <b>{measure.write(value)}</b>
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
