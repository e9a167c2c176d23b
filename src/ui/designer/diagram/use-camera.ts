import { useReactFlow, useViewportStore } from '@xyflow/react';
import { type RefObject, useEffect, useEffectEvent, useRef } from 'react';
import type { Flow, FlowNode } from './flow.ts';
import type { Box, Layout } from './layout.ts';

export interface Camera {
  /** Pans no further than it takes to show the node. */
  reveal(node: FlowNode): void;
  fit(): void;
  zoomBy(factor: number): void;
}

export const minZoom = 0.1;
export const maxZoom = 1.5;
/** A diagram opens no smaller than this, and rather shows only a part. */
const readableZoom = 0.75;
const margin = 28;

interface Scene {
  frame: RefObject<HTMLElement | null>;
  flow: Flow;
  layout: Layout;
  /** The node to keep in view. */
  subject: FlowNode | undefined;
  /** Whether the wheel may pan. */
  takesWheel: boolean;
}

/** Decides which part of the diagram is seen: at first, after an edit, and as the wheel turns. */
export function useCamera({ frame, flow, layout, subject, takesWheel }: Scene): Camera {
  const { getViewport, setViewport, viewportInitialized, zoomTo } = useReactFlow();
  const width = useViewportStore((state) => state.width);
  const height = useViewportStore((state) => state.height);
  const { bounds, boxes } = layout;
  const boxOf = (node: FlowNode | undefined): Box => boxes[node ? flow.nodes.indexOf(node) : 0] as Box;
  const fittingZoom = Math.min(1, (width - 2 * margin) / bounds.width, (height - 2 * margin) / bounds.height);

  /** Centres what fits. What does not is shown around `box`, with no empty space beyond its ends. */
  const show = (zoom: number, box: Box): void => {
    const offset = (room: number, whole: number, middle: number): number =>
      whole * zoom <= room - 2 * margin + 1
        ? (room - whole * zoom) / 2
        : Math.min(margin, Math.max(room - margin - whole * zoom, room / 2 - middle * zoom));
    const x = offset(width, bounds.width, box.x + box.width / 2);
    const y = Math.min(offset(height, bounds.height, box.y + box.height / 2), 2 * margin);
    void setViewport({ x: Math.round(x), y: Math.round(y), zoom });
  };
  const reveal = (node: FlowNode): void => {
    const { x, y, zoom } = getViewport();
    const box = boxOf(node);
    const shift = (start: number, size: number, room: number): number =>
      Math.max(margin - start, Math.min(0, room - margin - start - size));
    const dx = shift(x + box.x * zoom, box.width * zoom, width);
    const dy = shift(y + box.y * zoom, box.height * zoom, height - margin);
    if (dx || dy) void setViewport({ x: x + dx, y: y + dy, zoom });
  };

  const shown = useRef<{ flow: Flow; layout: Layout; width: number }>(undefined);
  const isReady = viewportInitialized && width > 0 && height > 0;
  const adjust = useEffectEvent(() => {
    const before = shown.current;
    if (!before) return show(Math.max(fittingZoom, readableZoom), boxOf(subject));
    // The topmost node in view stays where it is, however the others move around it.
    const { x, y, zoom } = getViewport();
    const [anchor] = before.flow.nodes
      .map(({ key }, index) => ({ now: flow.byKey.get(key), box: before.layout.boxes[index] as Box }))
      .filter(({ now, box }) => now && y + (box.y + box.height) * zoom > 0)
      .sort((a, b) => a.box.y - b.box.y);
    if (!anchor) return show(zoom, boxOf(subject));
    const box = boxOf(anchor.now);
    const dx = (anchor.box.x - box.x) * zoom + (width - before.width) / 2;
    void setViewport({ x: x + dx, y: y + (anchor.box.y - box.y) * zoom, zoom });
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: it answers a new layout or width
  useEffect(() => void (isReady && adjust()), [isReady, layout, width]);
  useEffect(() => {
    if (isReady) shown.current = { flow, layout, width };
  });
  const follow = useEffectEvent(() => subject && reveal(subject));
  // biome-ignore lint/correctness/useExhaustiveDependencies: it answers another subject or size
  useEffect(() => void (isReady && follow()), [isReady, subject?.key, width, height]);

  // Like a box that scrolls, it leaves the wheel to the page when there is no more to see that way.
  const onWheel = useEffectEvent((event: WheelEvent) => {
    if (!takesWheel || event.ctrlKey) return;
    const { x, y, zoom } = getViewport();
    const scale = event.deltaMode === 0 ? 1 : 20;
    const [byX, byY] = event.shiftKey ? [event.deltaX || event.deltaY, 0] : [event.deltaX, event.deltaY];
    const pan = (at: number, by: number, whole: number, room: number): number =>
      Math.max(
        Math.min(at, room - 2 * margin - whole * zoom),
        Math.min(Math.max(at, margin), at - by * scale),
      );
    const next = { x: pan(x, byX, bounds.width, width), y: pan(y, byY, bounds.height, height), zoom };
    if (next.x === x && next.y === y) return;
    event.preventDefault();
    void setViewport(next);
  });
  useEffect(() => {
    const element = frame.current;
    const listener = (event: WheelEvent): void => onWheel(event);
    element?.addEventListener('wheel', listener, { passive: false });
    return () => element?.removeEventListener('wheel', listener);
  }, [frame]);

  return {
    reveal,
    fit: () => show(Math.max(fittingZoom, minZoom), boxOf(subject)),
    zoomBy: (factor) => void zoomTo(getViewport().zoom * factor),
  };
}
