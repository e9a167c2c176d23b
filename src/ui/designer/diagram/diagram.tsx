import '@xyflow/react/dist/base.css';
import { ActionIcon } from '@mantine/core';
import { Background, ReactFlow, ReactFlowProvider } from '@xyflow/react';
import { Maximize, ZoomIn, ZoomOut } from 'lucide-react';
import {
  type KeyboardEvent,
  type ReactNode,
  type SyntheticEvent,
  useId,
  useMemo,
  useRef,
  useState,
} from 'react';
import type { DataPath } from '../../../yaml/problems.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import type { DesignIssue } from '../source.ts';
import { Card } from './card.tsx';
import classes from './diagram.module.css';
import { type FlowEdge, type FlowNode, flowOf, type InsertPlace, nodeFinder } from './flow.ts';
import { insertionFor, move } from './keyboard.ts';
import { Lines, WayTaken } from './lines.tsx';
import { type Progress, trailOf } from './progress.ts';
import { maxZoom, minZoom, useCamera } from './use-camera.ts';
import { useCards, useLayout } from './use-cards.ts';

interface Props {
  /** As parsed. It may have any shape. */
  document: unknown;
  /** A step's path or a place within it. Any place outside the steps stands for the start. */
  selected?: DataPath;
  /** Gets a step's path, or an empty one for the start. */
  onSelect?(path: DataPath): void;
  /** Puts a "+" on every edge. `anchor` is the element at which to ask for the kind of step. */
  onInsert?(place: InsertPlace, anchor: HTMLElement): void;
  onDelete?(path: DataPath): void;
  problems?: readonly DesignIssue[];
  progress?: Progress;
  /** For a diagram within a page: it is as tall as it needs, up to this many pixels, and has a border. */
  maxHeight?: number;
}

/** A workflow document as a diagram that lays itself out. Without `maxHeight`, it fills its parent. */
export function Diagram(props: Props): ReactNode {
  return (
    <ReactFlowProvider>
      <Canvas {...props} />
    </ReactFlowProvider>
  );
}

/** React Flow only pans and zooms. Its own keys would listen to the whole page, and its wheel would stop the page. */
const canvasOptions = {
  nodeTypes: { default: Card },
  minZoom,
  maxZoom,
  nodesDraggable: false,
  nodesConnectable: false,
  nodesFocusable: false,
  elementsSelectable: false,
  disableKeyboardA11y: true,
  deleteKeyCode: null,
  selectionKeyCode: null,
  multiSelectionKeyCode: null,
  panActivationKeyCode: null,
  zoomActivationKeyCode: null,
  zoomOnScroll: false,
  zoomOnDoubleClick: false,
  preventScrolling: false,
  paneDragThreshold: 4,
  // The library's authors ask that its link stays.
  attributionPosition: 'top-right',
} as const;

function Canvas(props: Props): ReactNode {
  const { document, selected, onSelect, onInsert, onDelete, problems, progress, maxHeight } = props;
  const { t } = useI18n();
  const frame = useRef<HTMLDivElement>(null);
  const hintId = useId();
  const isEditable = onInsert !== undefined;
  const flow = useMemo(() => flowOf(document), [document]);
  const nodeAt = useMemo(() => nodeFinder(flow), [flow]);
  const layout = useLayout(flow, isEditable, progress?.stages);
  const trail = useMemo(() => progress && trailOf(flow, progress), [flow, progress]);
  const chosen = selected && nodeAt(selected);
  const subject = chosen ?? flow.byKey.get(`step:${progress && standingAt(progress)}`);

  const [focus, setFocus] = useState<{ key?: string; via?: string }>();
  const focused = flow.byKey.get(focus?.key ?? '');
  // In a page that scrolls, the wheel and a finger move the diagram only once it has been entered.
  const isInUse = isEditable || focus !== undefined;
  const camera = useCamera({ frame, flow, layout, subject, takesWheel: isInUse });
  const tabStop = focused ?? subject ?? (flow.nodes[0] as FlowNode);
  const isSelectable = onSelect !== undefined;
  const cards = useCards({
    flow,
    layout,
    isSelectable,
    selected: chosen,
    tabStop,
    problems,
    progress,
    trail,
  });

  const keyAt = ({ target }: SyntheticEvent, name: 'node' | 'edge'): string | undefined =>
    (target as Element).closest<HTMLElement>(`[data-${name}]`)?.dataset[name];
  const elementOf = (name: 'node' | 'edge', key: string): HTMLElement | null | undefined =>
    frame.current?.querySelector(`[data-${name}="${CSS.escape(key)}"]`);
  const edgeOf = (key: string | undefined): FlowEdge | undefined =>
    flow.edges.find((edge) => edge.key === key);

  function onClick(event: SyntheticEvent): void {
    const edge = edgeOf(keyAt(event, 'edge'));
    if (edge?.place) onInsert?.(edge.place, elementOf('edge', edge.key) as HTMLElement);
    const node = flow.byKey.get(keyAt(event, 'node') ?? '');
    if (node && node.kind !== 'end') onSelect?.(node.step?.path ?? []);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const node = flow.byKey.get(keyAt(event, 'node') ?? '');
    if (!node || event.ctrlKey || event.metaKey || event.altKey) return;
    const cursor = { node, via: edgeOf(focus?.via) };
    const goTo = ({ node: target, via }: { node: FlowNode; via?: FlowEdge }): void => {
      elementOf('node', target.key)?.focus({ preventScroll: true });
      setFocus({ key: target.key, via: via?.key });
      camera.reveal(target);
    };
    const next = move(
      flow,
      cursor,
      event.key,
      (edge) => layout.routes[flow.edges.indexOf(edge)]?.label.x ?? 0,
    );
    const place = insertionFor(cursor, event.key)?.place;
    if (next) goTo(next);
    else if (place && onInsert) onInsert(place, event.target as HTMLElement);
    else if (['Delete', 'Backspace'].includes(event.key) && onDelete && node.kind === 'step' && node.step) {
      goTo({ node: node.entries.find(({ from }) => from !== node)?.from ?? (flow.nodes[0] as FlowNode) });
      onDelete(node.step.path);
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }

  function onFocus(event: SyntheticEvent): void {
    const node = flow.byKey.get(keyAt(event, 'node') ?? '');
    setFocus({ key: node?.key ?? focus?.key });
    if (node && (event.target as Element).matches(':focus-visible')) camera.reveal(node);
  }

  const tools = [
    { name: t('Zoom in'), Icon: ZoomIn, act: () => camera.zoomBy(1.25) },
    { name: t('Zoom out'), Icon: ZoomOut, act: () => camera.zoomBy(0.8) },
    { name: t('Fit to view'), Icon: Maximize, act: camera.fit },
  ];
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it handles the events of the buttons in it
    <div
      ref={frame}
      className={classes.frame}
      style={maxHeight ? { height: Math.min(maxHeight, layout.bounds.height + 60) } : undefined}
      tabIndex={-1}
      data-in-page={maxHeight ? true : undefined}
      data-in-use={isInUse || undefined}
      onClick={onClick}
      onKeyDown={onKeyDown}
      onFocus={onFocus}
      onBlur={({ relatedTarget }) => frame.current?.contains(relatedTarget) || setFocus(undefined)}
    >
      <ReactFlow
        {...canvasOptions}
        nodes={cards}
        panOnDrag={isInUse || !matchMedia('(pointer: coarse)').matches}
        aria-label={t('Diagram of the workflow')}
        aria-describedby={hintId}
      >
        <Background gap={20} size={1.2} />
        <Lines flow={flow} routes={layout.routes} isEditable={isEditable} taken={trail?.taken} />
      </ReactFlow>
      <ActionIcon.Group className={classes.tools}>
        {tools.map(({ name, Icon, act }) => (
          <ActionIcon key={name} variant="default" aria-label={name} title={name} onClick={act}>
            <Icon size={15} />
          </ActionIcon>
        ))}
      </ActionIcon.Group>
      <WayTaken flow={flow} edge={edgeOf(focus?.via)} />
      <p id={hintId} className={classes.hint}>
        {isEditable
          ? t(
              'Arrow keys follow the lines. Enter opens a step. A adds one after it, B before it, and Delete removes it.',
            )
          : t('Arrow keys follow the lines.')}
      </p>
    </div>
  );
}

/** The step that says most about where a run stands. */
function standingAt({ current, failed, visited }: Progress): string | undefined {
  return current.at(-1) ?? [failed ?? []].flat().at(-1) ?? visited.at(-1);
}
