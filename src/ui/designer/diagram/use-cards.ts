import { useMemo, useState } from 'react';
import { groupBy } from '../../../core/collections.ts';
import { isObject } from '../../../forms/json.ts';
import { useLocalizer } from '../../session/session.ts';
import { useCatalog } from '../catalog.ts';
import type { DesignIssue } from '../source.ts';
import { type CardData, type CardNode, sizeOf } from './card.tsx';
import { type Flow, type FlowNode, nodeFinder } from './flow.ts';
import { type Box, type Layout, layOut, type Shape } from './layout.ts';
import { labelSizeOf } from './lines.tsx';
import type { Progress, Trail } from './progress.ts';

const maxKeptLayouts = 10;

/** Lays out only a new shape. Most edits leave the shape alone, and an undo brings back an earlier one. */
export function useLayout(flow: Flow, isEditable: boolean, stages: Progress['stages']): Layout {
  const localizer = useLocalizer();
  // biome-ignore lint/correctness/useExhaustiveDependencies: sizes do not depend on the language
  const shape = useMemo(() => {
    const indexes = new Map(flow.nodes.map((node, index) => [node, index]));
    return JSON.stringify({
      nodes: flow.nodes.map(({ kind, step }) =>
        sizeOf({ kind, fields: step?.fields, stages: stages?.get(step?.id ?? '') }),
      ),
      edges: flow.edges.map((edge) => ({
        from: indexes.get(edge.from) as number,
        to: indexes.get(edge.to) as number,
        label: labelSizeOf(edge, localizer, isEditable),
      })),
    } satisfies Shape);
  }, [flow, isEditable, stages]);
  const [recent] = useState(() => new Map<string, Layout>());
  const layout = recent.get(shape) ?? layOut(JSON.parse(shape));
  recent.set(shape, layout);
  if (recent.size > maxKeptLayouts) recent.delete(recent.keys().next().value as string);
  return layout;
}

interface Scene {
  flow: Flow;
  layout: Layout;
  isSelectable: boolean;
  selected: FlowNode | undefined;
  tabStop: FlowNode;
  problems: readonly DesignIssue[] | undefined;
  progress: Progress | undefined;
  trail: Trail | undefined;
}

/** React Flow's nodes. One that has not changed stays the same object, and so is not drawn again. */
export function useCards(scene: Scene): CardNode[] {
  const { flow, layout, selected, problems = [], progress, trail } = scene;
  const { document } = flow;
  const catalog = useCatalog();
  const [known] = useState(() => ({ cards: [] as CardNode[] }));
  const before = new Map(known.cards.map((card) => [card.id, card]));
  const nodeAt = useMemo(() => nodeFinder(flow), [flow]);
  const issues = groupBy(problems, ({ path }) => nodeAt(path));
  const cards = flow.nodes.map((node, index): CardNode => {
    const { key, kind, step, missingId, isUnreachable, isAside } = node;
    const id = kind === 'step' ? (step?.id ?? '') : '';
    const messages = (areWarnings: boolean): string | undefined =>
      issues
        .get(node)
        ?.flatMap(({ isWarning, message }) =>
          isWarning === areWarnings ? message.replaceAll('\n', ' ') : [],
        )
        .join('\n') || undefined;
    const data: CardData = {
      kind,
      missingId,
      isUnreachable,
      isAside,
      catalog,
      fields: kind === 'start' && isObject(document) ? document : step?.fields,
      isSelected: scene.isSelectable ? node === selected : undefined,
      isTabStop: node === scene.tabStop,
      errors: messages(false),
      warnings: messages(true),
      state: trail?.stateOf(node),
      visits: trail?.visitsOf(node),
      note: progress?.notes?.get(id),
      stages: progress?.stages?.get(id),
    };
    const { x, y, width, height } = layout.boxes[index] as Box;
    const old = before.get(key);
    const isSame =
      old && Object.entries(data).every(([name, value]) => old.data[name as keyof CardData] === value);
    if (isSame && old.position.x === x && old.position.y === y) return old;
    const size = { width, height };
    return {
      id: key,
      position: { x, y },
      ...size,
      measured: size,
      data: isSame ? old.data : data,
      domAttributes,
    };
  });
  if (cards.length !== known.cards.length || cards.some((card, index) => card !== known.cards[index]))
    known.cards = cards;
  return known.cards;
}

/** React Flow would have each called a "node", in English. */
const domAttributes = { 'aria-roledescription': undefined };
