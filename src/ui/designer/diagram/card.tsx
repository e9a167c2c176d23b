import { VisuallyHidden } from '@mantine/core';
import type { Node, NodeProps } from '@xyflow/react';
import { Check, CircleAlert, CircleSlash, FileText, Minus, TriangleAlert, X } from 'lucide-react';
import { memo, type ReactNode } from 'react';
import type { Fields } from '../../../documents/steps/step-type.ts';
import { humanize } from '../../i18n/formats.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import { type Localizer, useLocalizer } from '../../session/session.ts';
import type { Catalog } from '../catalog.ts';
import classes from './diagram.module.css';
import type { FlowNode } from './flow.ts';
import type { NodeState, StageProgress } from './progress.ts';
import { kindOf, stepLabel } from './step-kinds.ts';
import { joinLabelOf, stagesOf, startSummaryOf, summaryOf, whoIsAsked } from './words.ts';

/** A card is drawn again only when one of these is no longer the same value. */
export type CardData = Pick<FlowNode, 'kind' | 'missingId' | 'isUnreachable' | 'isAside'> & {
  /** The step's, or for the start the document's. */
  fields?: Fields;
  /** Undefined if nothing can be selected. */
  isSelected?: boolean;
  isTabStop: boolean;
  catalog?: Catalog;
  /** One to a line. */
  errors?: string;
  warnings?: string;
  state?: NodeState;
  visits?: number;
  note?: string;
  stages?: readonly StageProgress[];
};

export type CardNode = Node<CardData>;

const maxStageRows = 5;

/** Known before the card is drawn, so that a layout needs no measuring. The style sheet keeps to it. */
export function sizeOf({
  kind,
  fields = {},
  stages,
}: Pick<CardData, 'kind' | 'fields' | 'stages'>): [number, number] {
  if (kind === 'end') return [96, 32];
  if (kind === 'join' || kind === 'missing') return [208, 32];
  const rows = kind === 'step' ? Math.min((stages ?? stagesOf(fields)).length, maxStageRows) : 0;
  return [256, 60 + (rows > 0 ? 12 + rows * 36 : 0)];
}

export const Card = memo(function Card({ id, data }: NodeProps<CardNode>): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const { kind, fields = {}, errors, warnings, state, visits = 0, note } = data;
  const shared = {
    type: 'button',
    tabIndex: data.isTabStop ? 0 : -1,
    'data-node': id,
    'data-state': state,
    'data-unreachable': data.isUnreachable || undefined,
  } as const;
  if (kind !== 'start' && kind !== 'step') {
    const missing = t('No step “{name}”', { name: data.missingId ?? '' });
    const text = { end: t('End'), join: joinLabelOf(fields, t), missing }[kind];
    return (
      <button {...shared} className={classes.pill} data-kind={kind} title={text}>
        {text}
      </button>
    );
  }

  const isSadEnd = data.isAside && fields.type === 'complete';
  const {
    icon: Icon,
    tone,
    name,
  } = kind === 'start' ? startKind : { ...kindOf(fields.type), ...(isSadEnd && sadEnd) };
  const label = kind === 'start' ? t('Request') : stepLabel(fields, t);
  const summary = kind === 'start' ? startSummaryOf(fields, t) : summaryOf(fields, localizer, data.catalog);
  const stages = kind === 'start' ? [] : (data.stages ?? writtenStages(fields, localizer));
  const remark = data.isUnreachable
    ? t('Never reached')
    : [visits > 1 && t('{count} times', { count: visits }), note].filter(Boolean).join(' · ');
  const problems = errors ?? warnings;
  const spoken = [
    ![label, summary].includes(name(t)) && name(t),
    state && stateInWords(state, t),
    errors && t('Problem: {message}', { message: errors }),
    warnings && t('Warning: {message}', { message: warnings }),
  ];
  return (
    <button
      {...shared}
      className={classes.card}
      aria-pressed={data.isSelected}
      aria-current={state === 'current' ? 'step' : undefined}
      data-invalid={errors ? true : undefined}
    >
      <span className={classes.head}>
        <span className={classes.icon} data-tone={state === 'ahead' ? 'neutral' : tone}>
          <Icon size={18} />
        </span>
        <span className={classes.texts} title={`${label}\n${summary}`}>
          <span className={classes.label}>{label}</span>
          {summary !== label && <span className={classes.summary}>{summary}</span>}
        </span>
        {state && state !== 'ahead' && <StateMark state={state} />}
      </span>
      {stages.length > 0 && <Stages stages={stages} />}
      {remark && <span className={classes.remark}>{remark}</span>}
      <VisuallyHidden>{spoken.filter(Boolean).join(', ')}</VisuallyHidden>
      {problems && (
        <span
          aria-hidden="true"
          className={classes.badge}
          data-tone={errors ? 'danger' : 'warning'}
          title={problems}
        >
          {errors ? <CircleAlert size={12} /> : <TriangleAlert size={12} />}
          {problems.split('\n').length}
        </span>
      )}
    </button>
  );
});

const startKind = { icon: FileText, tone: 'success', name: (t: Translator): string => t('Start') };

/** An end after a rejection is no error, but must not look like a success. */
const sadEnd = { icon: CircleSlash, tone: 'neutral' };

type StageRow = Omit<StageProgress, 'state'> & { state?: NodeState };

function writtenStages(fields: Fields, localizer: Localizer): StageRow[] {
  const { t } = localizer;
  return stagesOf(fields).map((stage) => {
    const name = typeof stage.name === 'string' ? humanize(stage.name) : '';
    const who = whoIsAsked(stage, localizer);
    const notes = [who !== name && who, stage.when !== undefined && t('if needed')];
    return { name, note: notes.filter(Boolean).join(', ') };
  });
}

/** Of many stages it shows those around the one that is waiting. */
function Stages({ stages }: { stages: readonly StageRow[] }): ReactNode {
  const { t } = useLocalizer();
  const count = stages.length > maxStageRows ? maxStageRows - 1 : stages.length;
  const waiting = stages.findIndex(({ state }) => state === 'current' || state === 'failed');
  const first = Math.max(0, Math.min(waiting - 1, stages.length - count));
  return (
    <span className={classes.stages}>
      {[...stages.entries()].slice(first, first + count).map(([index, { name, note, state }]) => (
        <span key={index} className={classes.stage} data-state={state} title={`${name}\n${note}`}>
          {state && state !== 'ahead' ? (
            <StateMark state={state} />
          ) : (
            <span className={classes.mark}>{index + 1}</span>
          )}
          <span className={classes.texts}>
            <span className={classes.name}>{name}</span>
            <span className={classes.summary}>{note}</span>
          </span>
        </span>
      ))}
      {count < stages.length && (
        <span className={`${classes.stage} ${classes.summary}`}>
          {t.count(stages.length - count, '1 more stage', '{count} more stages')}
        </span>
      )}
    </span>
  );
}

function StateMark({ state }: { state: Exclude<NodeState, 'ahead'> }): ReactNode {
  const Icon = { done: Check, failed: X, stopped: Minus, current: undefined }[state];
  return (
    <span className={classes.mark} data-state={state}>
      {Icon && <Icon size={11} strokeWidth={3} />}
    </span>
  );
}

function stateInWords(state: NodeState, t: Translator): string {
  return {
    done: t('Done'),
    current: t('In progress'),
    failed: t('Failed'),
    stopped: t('Stopped'),
    ahead: t('Not reached'),
  }[state];
}
