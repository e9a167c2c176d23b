import {
  type Announcements,
  type CollisionDetection,
  DndContext,
  KeyboardSensor,
  PointerSensor,
  type UniqueIdentifier,
  useSensor,
  useSensors,
} from '@dnd-kit/core';
import {
  arrayMove,
  SortableContext,
  sortableKeyboardCoordinates,
  verticalListSortingStrategy,
} from '@dnd-kit/sortable';
import { Button, Stack } from '@mantine/core';
import { ArrowDown, ArrowUp, Copy, Plus, Trash2 } from 'lucide-react';
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import { getOwn, isObject, listOf } from '../../../forms/json.ts';
import { startsWith } from '../../../yaml/edit-data.ts';
import type { MenuAction } from '../../common/inputs/action-menu.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { Issues } from '../issues.tsx';
import { CustomValue } from '../pickers/custom-value.tsx';
import { Flag } from '../pickers/task-rules.tsx';
import { type Source, useRevealed } from '../source.ts';
import classes from './policies.module.css';
import { StageCard } from './stage-card.tsx';
import { freeName, moveStage, removeStage } from './stage-edits.ts';

const maxStages = 20;

/** By their centres, an open card, which is tall, would never pass a closed one. */
const closestEdge: CollisionDetection = ({ collisionRect: { top, bottom }, droppableRects }) =>
  [...droppableRects]
    .map(([id, rect]) => ({
      id,
      distance: Math.min(Math.abs(rect.top - top), Math.abs(rect.bottom - bottom)),
    }))
    .sort((one, other) => one.distance - other.distance);

/** Edits the `stages` and `distinctApprovers` of a policy, or of an approval step. */
export function StageList({ source, values }: { source: Source; values: readonly ValueChoice[] }): ReactNode {
  const { t } = useI18n();
  const stages = source.at('stages');
  const list = listOf(stages.value);
  const root = useRef<HTMLDivElement>(null);
  // A card keeps its id, and so its focus, as it moves. Stages that come from the text get ids at the end.
  const [known, setIds] = useState<number[]>([]);
  const freeId = Math.max(0, ...known) + 1;
  const ids = list.map((_, index) => known[index] ?? freeId + index);
  const newId = freeId + list.length;
  const [openId, setOpenId] = useState<number>();
  const [wanted, focus] = useState<{ selector: string }>();
  useEffect(() => {
    const element = wanted && root.current?.querySelector<HTMLElement>(wanted.selector);
    element?.focus();
    if (element instanceof HTMLInputElement) element.select();
  }, [wanted]);

  const revealed = useRevealed();
  const reveal = useEffectEvent((path: Source['path']) => {
    const id = startsWith(path, stages.path) ? ids[Number(path[stages.path.length])] : undefined;
    if (id === undefined) return;
    setOpenId(id);
    focus({ selector: `[data-stage="${id}"] .${classes.toggle}` });
  });
  useEffect(() => revealed && reveal(revealed), [revealed]);

  const sensors = useSensors(
    useSensor(PointerSensor, { activationConstraint: { distance: 4 } }),
    useSensor(KeyboardSensor, { coordinateGetter: sortableKeyboardCoordinates, scrollBehavior: 'auto' }),
  );
  if (stages.value !== undefined && stages.value !== null && !Array.isArray(stages.value))
    return <CustomValue source={stages} label={t('Stages')} />;

  const indexOf = (id: UniqueIdentifier): number => ids.indexOf(Number(id));
  const numbered = (number: number): string => t('Stage {number}', { number });
  const nameAt = (index: number): string =>
    String(getOwn(list[index], 'name') ?? '').trim() || numbered(index + 1);
  function insert(index: number, stage: object): void {
    stages.insert(index, stage);
    setIds(ids.toSpliced(index, 0, newId));
    setOpenId(newId);
    focus({ selector: `[data-stage="${newId}"] input` });
  }
  function move(from: number, to: number): void {
    moveStage(stages, from, to);
    setIds(arrayMove(ids, from, to));
    focus({ selector: `[data-stage="${ids[from]}"] .${classes.grip}` });
  }
  function actionsAt(index: number): MenuAction[] {
    const stage = list[index];
    const copyName = (number: number): string => `${nameAt(index)} ${number}`;
    return [
      index > 0 && { label: t('Move up'), icon: ArrowUp, run: () => move(index, index - 1) },
      index < list.length - 1 && {
        label: t('Move down'),
        icon: ArrowDown,
        run: () => move(index, index + 1),
      },
      isObject(stage) &&
        list.length < maxStages && {
          label: t('Duplicate'),
          icon: Copy,
          run() {
            // The copy must not part the stage from those that run beside it.
            const parallel = getOwn(list[index + 1], 'parallel') === true || stage.parallel;
            insert(index + 1, { ...stage, name: freeName(stages, copyName, 2), parallel });
          },
        },
      {
        label: t('Delete'),
        icon: Trash2,
        run() {
          removeStage(stages, index);
          setIds(ids.toSpliced(index, 1));
          focus({ selector: `.${classes.addStage}` });
        },
      },
    ].filter((action) => action !== false);
  }
  const announcePlace: Announcements['onDragOver'] = ({ active, over }) =>
    t('{name} is in place {number} of {count}.', {
      name: nameAt(indexOf(active.id)),
      number: indexOf((over ?? active).id) + 1,
      count: list.length,
    });
  return (
    <Stack ref={root} gap="sm">
      <DndContext
        sensors={sensors}
        collisionDetection={closestEdge}
        accessibility={{
          restoreFocus: false,
          screenReaderInstructions: {
            draggable: t(
              'Press Space to pick the stage up, the arrow keys to move it, and Space to put it down.',
            ),
          },
          announcements: {
            onDragStart: () => undefined,
            onDragOver: announcePlace,
            onDragEnd: announcePlace,
            onDragCancel: () => t('Nothing was moved.'),
          },
        }}
        onDragEnd={({ active, over }) =>
          over && over.id !== active.id && move(indexOf(active.id), indexOf(over.id))
        }
      >
        <SortableContext items={ids} strategy={verticalListSortingStrategy}>
          <ol className={classes.stages} aria-label={t('Stages')}>
            {ids.map((id, index) => (
              <StageCard
                key={id}
                {...{ id, values }}
                name={nameAt(index)}
                source={stages.at(index)}
                isOpen={id === openId}
                actions={actionsAt(index)}
                onToggle={() => setOpenId(id === openId ? undefined : id)}
              />
            ))}
          </ol>
        </SortableContext>
      </DndContext>
      <Issues source={stages} exact />
      <Button
        className={classes.addStage}
        variant="default"
        leftSection={<Plus size={16} />}
        disabled={list.length >= maxStages}
        onClick={() => insert(list.length, { name: freeName(stages, numbered, list.length + 1) })}
      >
        {list.length < maxStages
          ? t('Add a stage')
          : t('There can be at most {count} stages', { count: maxStages })}
      </Button>
      {(list.length > 1 || source.at('distinctApprovers').value !== undefined) && (
        <Flag
          source={source.at('distinctApprovers')}
          label={t('Each stage needs a different person')}
          usually
        />
      )}
    </Stack>
  );
}
