import type { ReactNode } from 'react';
import { type I18n, useI18n } from '../../../i18n/i18n.tsx';
import type { TimelineStep } from './steps.ts';
import classes from './timeline.module.css';

/** In epoch milliseconds. */
export interface Period {
  from: number;
  to: number;
}

/** Whose time a step takes. */
type TimeKind = 'people' | 'waiting' | 'systems';

export interface Span extends Period {
  /** Undefined for what takes no time, or a time that history does not tell. */
  kind?: TimeKind;
  isOpen?: boolean;
}

const timeKinds: Record<TimelineStep['kind'], TimeKind | undefined> = {
  task: 'people',
  approval: 'people',
  wait: 'waiting',
  child: 'waiting',
  call: 'systems',
  undo: 'systems',
  compensation: 'systems',
  dispatch: undefined,
  event: undefined,
};

/** A step that is still awaited reaches to the end of the axis. */
export function spanOf(step: TimelineStep, isAwaited: boolean, axis: Period): Span {
  const { opening, outcome, abandonedAt } = step;
  const [from, kind] = [Date.parse(opening.at), timeKinds[step.kind]];
  if (!kind || outcome?.type === 'action_committed') return { from, to: from };
  if (!outcome && isAwaited) return { from, to: Math.max(from, axis.to), kind, isOpen: true };
  const end = outcome?.at ?? abandonedAt;
  return end ? { from, to: Math.max(from, Date.parse(end)), kind } : { from, to: from };
}

export function formatElapsed({ t, format }: I18n, ms: number): string {
  return ms < 1000 ? t('{count} ms', { count: ms }) : format.duration(ms);
}

/** The words beside it say the same, so it is only drawn. */
export function Bar({ span, axis }: { span: Span; axis: Period }): ReactNode {
  const share = (ms: number): number => Math.min(1, Math.max(0, ms / (axis.to - axis.from || 1)));
  const style = { '--from': share(span.from - axis.from), '--length': share(span.to - span.from) };
  return (
    <span className={classes.track} aria-hidden="true">
      <span className={classes.bar} data-time={span.kind} data-open={span.isOpen} style={style as object} />
    </span>
  );
}

/** How long the run has spent on each kind of time, and the scale of the bars below. */
export function TimeAxis({ axis, spans }: { axis: Period; spans: readonly Span[] }): ReactNode {
  const i18n = useI18n();
  const { t } = i18n;
  const names: Record<TimeKind, string> = {
    people: t('With people'),
    waiting: t('Timers and events'),
    systems: t('In systems'),
  };
  const timed = spans.filter(({ kind }) => kind);
  const busy = timed.filter(({ kind }) => kind !== 'waiting');
  return (
    <>
      <p className={classes.legend}>
        {Object.entries(names).map(([kind, name]) => {
          const own = spans.filter((span) => span.kind === kind);
          if (own.length === 0) return null;
          // A run may listen for a signal all along, so waiting counts only while it does nothing else.
          const ms = kind === 'waiting' ? coveredMs(timed) - coveredMs(busy) : coveredMs(own);
          return (
            <span key={kind}>
              <span className={classes.key} data-time={kind} /> {name}{' '}
              <strong>{formatElapsed(i18n, ms)}</strong>
            </span>
          );
        })}
      </p>
      <div className={classes.axis}>
        <span className={classes.scale}>
          <span>{t('Start')}</span>
          <span>{t('{duration} later', { duration: formatElapsed(i18n, axis.to - axis.from) })}</span>
        </span>
      </div>
    </>
  );
}

/** Time that several periods share counts once. They are in the order of their beginnings. */
function coveredMs(periods: readonly Period[]): number {
  let [sum, reached] = [0, Number.NEGATIVE_INFINITY];
  for (const { from, to } of periods) {
    sum += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  return sum;
}
