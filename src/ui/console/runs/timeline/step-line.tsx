import {
  Bell,
  CircleDot,
  Clock,
  GitBranch,
  ListChecks,
  type LucideIcon,
  Reply,
  Send,
  Undo2,
  UserRound,
  Workflow,
  Zap,
} from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { PendingDelivery } from '../../../../client/resources/runs.ts';
import { StatusTag, Tag } from '../../../common/feedback/tag.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { Json, RunLink, useActorNames } from '../../common/values.tsx';
import { describeApproval, outcomeOf, titleOf } from './step-labels.ts';
import type { TimelineStep } from './steps.ts';
import { Bar, formatElapsed, type Period, type Span } from './time-axis.tsx';
import classes from './timeline.module.css';

const icons: Record<TimelineStep['kind'], LucideIcon> = {
  call: Zap,
  dispatch: Send,
  task: UserRound,
  approval: ListChecks,
  compensation: Undo2,
  child: Workflow,
  undo: Undo2,
  wait: Bell,
  event: CircleDot,
};

interface Props {
  step: TimelineStep;
  delivery?: PendingDelivery;
  isAwaited: boolean;
  span: Span;
  axis: Period;
}

export function StepLine({ step, span, axis, ...live }: Props): ReactNode {
  const { t, format } = useI18n();
  const nameOf = useActorNames();
  const [isOpen, setOpen] = useState(false);
  const { kind, opening, outcome, branch = opening.branch } = step;
  const Icon = opening.names?.length === 0 ? Clock : opening.type === 'signal_replied' ? Reply : icons[kind];
  const status = outcomeOf(t, step, live);
  const actor = kind === 'approval' ? undefined : (outcome?.actor ?? opening.actor);
  const attempts = live.delivery?.attempts ?? outcome?.attempts ?? 1;
  const error = live.delivery?.lastError ?? (outcome ?? step.exhaustion ?? opening).error;
  const elapsedMs = span.to - span.from;
  // The viewer's clock may be a little off the server's.
  const hasDuration = span.kind && !step.isKept && (outcome || elapsedMs >= 60_000);
  const note =
    error?.message ?? (kind === 'approval' ? describeApproval({ t, format }, step) : opening.reason);
  return (
    <li
      className={classes.step}
      data-kind={kind}
      data-tone={status?.tone ?? (error && 'danger')}
      data-branch={branch?.id}
    >
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <Icon size={14} className={classes.icon} />
          <span>
            {branch && (
              <span className={classes.branch}>
                <GitBranch size={12} role="img" aria-label={t('Branch')} aria-hidden={false} /> {branch.id}
              </span>
            )}{' '}
            <span className={classes.title}>{titleOf(t, step)}</span>{' '}
            {actor && kind !== 'child' && <span className={classes.quiet}>{nameOf(actor)}</span>}{' '}
            {step.isKept && <Tag tone="accent">{t('Kept')}</Tag>}{' '}
            {attempts > 1 && (
              <span className={classes.quiet}>
                {t.count(attempts, '{count} attempt', '{count} attempts')}
              </span>
            )}
            {note && <span className={classes.note}>{note}</span>}
          </span>
          <Bar span={span} axis={axis} />
          <span className={classes.outcome}>
            {status?.tone === 'success' ? (
              <span>{status.label}</span>
            ) : (
              status && <StatusTag status={status} />
            )}{' '}
            {hasDuration && <span>{formatElapsed({ t, format }, elapsedMs)}</span>}
            {kind === 'event' && opening.type.startsWith('run_') && (
              <time dateTime={opening.at}>{format.instant(opening.at)}</time>
            )}
          </span>
        </summary>
        {isOpen && <StepFacts step={step} error={error} />}
      </details>
    </li>
  );
}

function StepFacts({ step, error }: { step: TimelineStep; error: unknown }): ReactNode {
  const { kind, opening, outcome, subjectId, branch = opening.branch } = step;
  const { t, format } = useI18n();
  const childLink = kind === 'child' && subjectId && <RunLink runId={subjectId}>{subjectId}</RunLink>;
  const texts = [
    [t('Began'), format.instant(opening.at)],
    [t('Ended'), outcome && format.instant(outcome.at)],
    [t('Time limit'), opening.dueAt && format.instant(opening.dueAt)],
    [t('Target'), opening.mode !== 'record' && kind !== 'compensation' && opening.target],
    [t('Fork'), branch?.fork],
    [t('Child run'), childLink],
  ] as const;
  const values = [
    [t('Input'), opening.input],
    [t('Payload'), opening.payload],
    [t('Received'), kind === 'approval' ? undefined : outcome?.payload],
    [opening.type === 'signal_replied' ? t('Reply') : t('Result'), step.begun ?? (outcome ?? opening).result],
    [t('Error'), error],
  ] as const;
  const fact = (label: string, content: ReactNode): ReactNode => (
    <div key={label}>
      <dt>{label}</dt>
      <dd>{content}</dd>
    </div>
  );
  return (
    <dl className={classes.facts}>
      {texts.map(([label, text]) => text && fact(label, text))}
      {values.map(([label, value]) => value !== undefined && fact(label, <Json value={value} />))}
    </dl>
  );
}
