import { Text, Title } from '@mantine/core';
import { useElementSize } from '@mantine/hooks';
import { type PointerEvent, type ReactNode, useId, useState } from 'react';
import type { InsightFigures } from '../../../client/resources/tasks.ts';
import { Disclosure } from '../../common/layout/panel.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import classes from './chart.module.css';
import { type Figure, formatFigure, type Point, type Series, ticksOf } from './chart-data.ts';
import tables from './insight.module.css';

const plotHeight = 180;
const axisWidth = 42;
const [top, bottom] = [10, plotHeight - 24];
const labelWidth = 84;
const maxBarWidth = 22;

interface ChartProps {
  title: string;
  description: string;
  points: Point[];
  /** They share one axis, so they must have the same unit. */
  series: [Series, ...Series[]];
}

/** A figure over time. The legend shows the values at the pointer, or at the point chosen with the arrow keys. */
export function Chart({ title, description, points, series }: ChartProps): ReactNode {
  const { t, format } = useI18n();
  const titleId = useId();
  const { ref, width } = useElementSize<HTMLDivElement>();
  const [chosen, choose] = useState<number>();

  const last = points.length - 1;
  const latest = points.findLastIndex(({ figures }) => series.some(({ figure }) => figures[figure] !== null));
  const index = Math.max(0, Math.min(chosen ?? (latest < 0 ? last : latest), last));
  const { name, figures } = points[index] as Point;
  const spoken = series.map(({ label, figure }) =>
    t('{name}: {value}', { name: label, value: formatFigure(format, figures, figure) }),
  );

  function follow({ clientX, currentTarget }: PointerEvent): void {
    const offset = clientX - currentTarget.getBoundingClientRect().left - axisWidth;
    choose(Math.floor((offset / (width - axisWidth)) * points.length));
  }

  return (
    <section aria-labelledby={titleId}>
      <Title id={titleId} order={2} size="h6">
        {title}
      </Title>
      <Text size="xs" c="dimmed">
        {description}
      </Text>
      <div className={classes.legend}>
        {series.map(({ label, figure, mark }) => (
          <span key={figure}>
            <Swatch mark={mark} /> {label} <b>{formatFigure(format, figures, figure)}</b>
          </span>
        ))}
        <span className={classes.when}>{name}</span>
      </div>
      <div
        ref={ref}
        className={classes.frame}
        onPointerMove={follow}
        onPointerDown={follow}
        onPointerLeave={({ pointerType }) => pointerType === 'mouse' && choose(undefined)}
      >
        {width > axisWidth && (
          <Plot {...{ width, points, series }} active={chosen === undefined ? undefined : index} />
        )}
        <input
          type="range"
          aria-labelledby={titleId}
          aria-valuetext={t('{name}: {value}', { name, value: format.list(spoken) })}
          max={last}
          value={index}
          onChange={(event) => choose(event.currentTarget.valueAsNumber)}
          onFocus={() => choose(index)}
          onBlur={() => choose(undefined)}
        />
      </div>
      <Disclosure summary={t('Show as a table')}>
        <FigureTable labelledBy={titleId} subject={t('Period')} columns={series} rows={points} />
      </Disclosure>
    </section>
  );
}

interface FigureTableProps {
  labelledBy: string;
  /** The heading of the first column. */
  subject: string;
  columns: readonly { label: string; figure: Figure; className?: string }[];
  rows: { key: string; name: ReactNode; figures: InsightFigures }[];
}

export function FigureTable({ labelledBy, subject, columns, rows }: FigureTableProps): ReactNode {
  const { format } = useI18n();
  return (
    <table className={tables.table} aria-labelledby={labelledBy}>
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
        {rows.map(({ key, name, figures }) => (
          <tr key={key}>
            <th scope="row">{name}</th>
            {columns.map(({ figure, className }) => (
              <td key={figure} className={className}>
                {formatFigure(format, figures, figure)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface PlotProps {
  width: number;
  points: Point[];
  series: [Series, ...Series[]];
  /** The index of the highlighted point. */
  active: number | undefined;
}

/** Only the graphic. `Chart` provides the accessible text. */
function Plot({ width, points, series, active }: PlotProps): ReactNode {
  const { locale } = useI18n().format;
  const values = series.map(({ figure }) => points.map(({ figures }) => figures[figure]));
  const ticks = ticksOf(series[0].figure, Math.max(0, ...values.flat().map((value) => value ?? 0)), locale);
  const band = Math.max(0, width - axisWidth) / points.length;
  const x = (index: number): number => axisWidth + (index + 0.5) * band;
  const y = (value: number): number => bottom - (value / (ticks.at(-1)?.value ?? 1)) * (bottom - top);
  const labelEvery = Math.ceil(labelWidth / band);
  const barWidth = Math.min(maxBarWidth, (band * 0.76) / series.length);

  function marksOf({ mark }: Series, position: number): ReactNode {
    const known = (values[position] ?? []).flatMap((value, index) =>
      value === null ? [] : { index, value },
    );
    if (mark.endsWith('bar')) {
      const shift = (position - series.length / 2) * barWidth;
      const inset = barWidth > 3 ? 0.75 : 0;
      const bars = known
        .filter(({ value }) => value > 0)
        .map(
          ({ index, value }) =>
            `M${x(index) + shift + inset} ${bottom}V${y(value)}h${barWidth - 2 * inset}V${bottom}z`,
        );
      return <path d={bars.join('')} />;
    }
    return (
      <>
        <polyline points={known.map(({ index, value }) => `${x(index)},${y(value)}`).join(' ')} />
        {known.map(({ index, value }) => (
          <circle key={index} cx={x(index)} cy={y(value)} r={index === active ? 4 : 2.25} />
        ))}
      </>
    );
  }

  return (
    <svg className={classes.plot} height={plotHeight} aria-hidden="true">
      {active !== undefined && (
        <rect
          className={classes.active}
          x={x(active) - band / 2}
          y={top}
          width={band}
          height={bottom - top}
        />
      )}
      {ticks.map(({ value, label }) => (
        <g key={value}>
          <line x1={axisWidth} x2={width} y1={y(value)} y2={y(value)} />
          <text x={axisWidth - 8} y={y(value) + 4} textAnchor="end">
            {label}
          </text>
        </g>
      ))}
      {points.map(
        ({ key, short }, index) =>
          index % labelEvery === 0 &&
          x(index) < width - 24 && (
            <text key={key} x={x(index)} y={plotHeight - 6} textAnchor="middle">
              {short}
            </text>
          ),
      )}
      {series.map((each, position) => (
        <g key={each.figure} className={classes.series} data-mark={each.mark}>
          {marksOf(each, position)}
        </g>
      ))}
    </svg>
  );
}

function Swatch({ mark }: Pick<Series, 'mark'>): ReactNode {
  return (
    <svg width={18} height={12} className={classes.series} data-mark={mark} aria-hidden="true">
      {mark.endsWith('bar') ? <path d="M4 1h10v10H4z" /> : <polyline points="0,6 18,6" />}
    </svg>
  );
}
