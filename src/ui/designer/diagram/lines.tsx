import { VisuallyHidden } from '@mantine/core';
import { ViewportPortal } from '@xyflow/react';
import { Plus } from 'lucide-react';
import { memo, type ReactNode } from 'react';
import { type Localizer, useLocalizer } from '../../session/session.ts';
import { useCatalog } from '../catalog.ts';
import classes from './diagram.module.css';
import type { Flow, FlowEdge } from './flow.ts';
import type { Route } from './layout.ts';
import { stepLabel } from './step-kinds.ts';
import { edgeLabelOf, wayOf } from './words.ts';

/** The room that an edge needs. It does not depend on the words, so typing a condition moves nothing. */
export function labelSizeOf(edge: FlowEdge, localizer: Localizer, isEditable: boolean): [number, number] {
  const plus = isEditable && edge.place ? 24 : 0;
  if (edge.link?.field[0] === 'cases') return [184, 40 + plus];
  return edgeLabelOf(edge, localizer) === undefined ? [24, plus || 2] : [112, 24 + plus];
}

interface Props {
  flow: Flow;
  routes: readonly Route[];
  isEditable: boolean;
  /** Undefined unless the diagram shows a run. */
  taken?: ReadonlySet<FlowEdge>;
}

/** All edges are three paths, which costs a long process far less than an element for each. */
export const Lines = memo(function Lines({ flow, routes, isEditable, taken }: Props): ReactNode {
  const localizer = useLocalizer();
  const { t } = localizer;
  const catalog = useCatalog();
  const drawn = flow.edges.flatMap((edge, index) =>
    edge.isHidden ? [] : { edge, ...(routes[index] as Route) },
  );
  const lookOf = (edge: FlowEdge): string => {
    if (edge.to.kind === 'missing' || edge.from.isUnreachable) return 'broken';
    return taken?.has(edge) ? 'taken' : 'plain';
  };
  return (
    <ViewportPortal>
      <svg className={classes.lines} aria-hidden="true" data-run={taken ? true : undefined}>
        {['broken', 'plain', 'taken'].map((look) => (
          <path
            key={look}
            data-look={look}
            d={drawn.map(({ edge, path }) => (lookOf(edge) === look ? path : '')).join('')}
          />
        ))}
      </svg>
      {drawn.map(({ edge, label }) => {
        const isCondition = edge.link?.field[0] === 'cases';
        const text = wayOf(edge, flow, catalog, localizer);
        const step = edge.from.step ? stepLabel(edge.from.step.fields, t) : t('Request');
        const insert = text
          ? t('Add a step after {step}: {way}', { step, way: text })
          : t('Add a step after {step}', { step });
        const insertName = isEditable && edge.place ? insert : undefined;
        if (!text && !insertName) return null;
        return (
          <Label
            key={edge.key}
            id={edge.key}
            look={lookOf(edge)}
            {...label}
            {...{ text, insertName, isCondition }}
          />
        );
      })}
    </ViewportPortal>
  );
});

interface LabelProps {
  id: string;
  x: number;
  y: number;
  look: string;
  isCondition: boolean;
  text?: string;
  insertName?: string;
}

const Label = memo(function Label({ id, x, y, look, isCondition, text, insertName }: LabelProps): ReactNode {
  return (
    <div
      className={classes.edge}
      style={{ left: x, top: y }}
      data-look={look}
      data-condition={isCondition || undefined}
    >
      {text && (
        <span className={classes.way} title={text}>
          {text}
        </span>
      )}
      {insertName && (
        <button
          type="button"
          className={`${classes.plus} nopan`}
          tabIndex={-1}
          data-edge={id}
          aria-label={insertName}
          title={insertName}
        >
          <Plus size={13} strokeWidth={2.5} />
        </button>
      )}
    </div>
  );
});

/** Tells a screen reader which way the keyboard has just followed. */
export function WayTaken({ flow, edge }: { flow: Flow; edge: FlowEdge | undefined }): ReactNode {
  const [catalog, localizer] = [useCatalog(), useLocalizer()];
  return <VisuallyHidden aria-live="polite">{edge && wayOf(edge, flow, catalog, localizer)}</VisuallyHidden>;
}
