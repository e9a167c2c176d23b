import {
  type Active,
  type CollisionDetection,
  DndContext,
  DragOverlay,
  MouseSensor,
  TouchSensor,
  useDraggable,
  useDroppable,
  useSensor,
  useSensors,
} from '@dnd-kit/core';
import { Portal } from '@mantine/core';
import { type ComponentProps, type ReactNode, useState } from 'react';
import { startsWith } from '../../../yaml/edit-data.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useDesign } from './design.ts';
import classes from './form-designer.module.css';
import { kindIcons } from './kind-icons.ts';
import type { Place } from './model/edits.ts';
import type { PaletteKind } from './model/kinds.ts';
import { type FormField, idOf } from './model/outline.ts';

// Dragging is for a mouse or a finger. The keyboard has buttons that do the same.

type Dragged = { label: string } & (
  | { kind: PaletteKind; field?: undefined }
  | { kind: FormField['kind']; field: FormField }
);

const draggedOf = (active: Active): Dragged => active.data.current as Dragged;

/** Returns the props of the button that is dragged. */
export function useDragged(dragged: Dragged, disabled = false): ComponentProps<'button'> {
  const { setNodeRef, listeners, isDragging } = useDraggable({
    id: dragged.field?.id ?? dragged.kind,
    data: dragged,
    disabled,
  });
  // Escape ends the drag, and must not also close a dialog around it.
  const marks = isDragging && { 'data-dragging': true, 'data-mantine-stop-propagation': true };
  return { ref: setNodeRef, ...listeners, ...marks };
}

/** A place between two fields, which shows a line while something would be dropped there. */
export function Gap({ holder, before }: Place): ReactNode {
  const { setNodeRef, isOver } = useDroppable({
    id: before ? `before ${before.id}` : `end ${idOf(holder.path)}`,
    data: { place: { holder, before } },
  });
  return <div ref={setNodeRef} className={classes.gap} data-over={isOver || undefined} />;
}

/** Over the `list`, a drop goes to the nearest gap. Over the `preview`, it goes to the end. */
export function useDropArea(id: 'list' | 'preview'): ReturnType<typeof useDroppable> {
  return useDroppable({ id });
}

const findPlace: CollisionDetection = ({
  active,
  droppableContainers,
  droppableRects,
  pointerCoordinates: at,
}) => {
  if (!at) return [];
  const { field } = draggedOf(active);
  const isOver = (id: string): boolean => {
    const area = droppableRects.get(id);
    return !!area && at.x >= area.left && at.x <= area.right && at.y >= area.top && at.y <= area.bottom;
  };
  if (!isOver('list')) return !field && isOver('preview') ? [{ id: 'preview' }] : [];
  const gaps = droppableContainers.flatMap(({ id, data }) => {
    const [place, rect] = [data.current?.place as Place | undefined, droppableRects.get(id)];
    if (!place || !rect || (field && startsWith(place.holder.path, field.path))) return [];
    return { id, distance: Math.abs(rect.top + rect.height / 2 - at.y) };
  });
  return gaps.toSorted((one, other) => one.distance - other.distance).slice(0, 1);
};

const mouse = { activationConstraint: { distance: 5 } };
// A finger that moves at once is scrolling.
const touch = { activationConstraint: { delay: 250, tolerance: 8 } };

export function Dragging({ children }: { children: ReactNode }): ReactNode {
  const { t } = useI18n();
  const { outline, add, move } = useDesign();
  const [dragged, setDragged] = useState<Dragged>();
  const Icon = dragged && kindIcons[dragged.kind];
  return (
    <DndContext
      sensors={useSensors(useSensor(MouseSensor, mouse), useSensor(TouchSensor, touch))}
      collisionDetection={findPlace}
      accessibility={{
        restoreFocus: false,
        screenReaderInstructions: { draggable: '' },
        announcements: {
          onDragStart: ({ active }) => t('Picked up {name}.', { name: draggedOf(active).label }),
          onDragOver: () => undefined,
          onDragEnd: ({ over }) => (over ? t('Dropped.') : t('Nothing was changed.')),
          onDragCancel: () => t('Nothing was changed.'),
        },
      }}
      onDragStart={({ active }) => setDragged(draggedOf(active))}
      onDragCancel={() => setDragged(undefined)}
      onDragEnd={({ active, over }) => {
        setDragged(undefined);
        if (!over) return;
        const place = (over.data.current?.place as Place | undefined) ?? { holder: outline.root };
        const dropped = draggedOf(active);
        if (dropped.field) move(dropped.field, place);
        else add(dropped.kind, place);
      }}
    >
      {children}
      <Portal>
        <DragOverlay dropAnimation={null}>
          {Icon && (
            <div className={classes.dragged}>
              <Icon size={15} />
              <span>{dragged.label}</span>
            </div>
          )}
        </DragOverlay>
      </Portal>
    </DndContext>
  );
}
