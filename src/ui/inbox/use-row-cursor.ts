import { type FocusEvent, type RefObject, useEffect, useRef } from 'react';

export interface RowCursor {
  /** For the element around the rows, which takes the focus when there are none. */
  list: RefObject<HTMLDivElement | null>;
  /** For the element around the whole screen. */
  onFocus(event: FocusEvent<HTMLElement>): void;
  /** The task that has the focus or is open. */
  taskId(): string | undefined;
  /** Moves to the next or the previous row, and gives its task. */
  step(by: 1 | -1): string | undefined;
  focusFirst(): void;
}

/** Where in the list the person is. When what had the focus goes, that row gets it, or the one now in its place. */
export function useRowCursor(openTaskId: string | undefined): RowCursor {
  const list = useRef<HTMLDivElement>(null);
  const place = useRef<{ taskId?: string; index: number }>({ index: 0 });
  const focused = useRef<HTMLElement>(undefined);
  const opened = useRef<string>(undefined);
  const rows = (): HTMLElement[] => [...(list.current?.querySelectorAll<HTMLElement>('[data-task]') ?? [])];
  const rowOf = (element: Element | null): HTMLElement | null => element?.closest('[data-task]') ?? null;

  /** Whether the task is still listed. It may be so twice, in two groups. */
  function locate(): boolean {
    const ids = rows().map((row) => row.dataset.task);
    const { taskId, index } = place.current;
    const found = ids[index] === taskId ? index : ids.indexOf(taskId);
    if (found >= 0) place.current.index = found;
    return found >= 0 && taskId !== undefined;
  }

  function focusRow(index: number): string | undefined {
    const all = rows();
    const row = all[Math.max(0, Math.min(index, all.length - 1))];
    if (row) place.current = { taskId: row.dataset.task, index: all.indexOf(row) };
    (row?.querySelector<HTMLElement>('[data-opener]') ?? list.current)?.focus();
    return row?.dataset.task;
  }

  useEffect(() => {
    const hasClosed = opened.current !== undefined && openTaskId === undefined;
    if (openTaskId && openTaskId !== opened.current) place.current.taskId = openTaskId;
    opened.current = openTaskId;
    locate();
    const isLost = (): boolean => document.activeElement === document.body;
    if (hasClosed && isLost()) focusRow(place.current.index);
    // A dialog that closes gives the focus back in a timer, and has the first word.
    const timer = setTimeout(() => {
      if (isLost() && focused.current?.isConnected === false) focusRow(place.current.index);
    });
    return () => clearTimeout(timer);
  });

  return {
    list,
    onFocus({ target }) {
      // An open task looks after its own focus.
      focused.current = target.closest('[data-open-task]') ? undefined : target;
      const row = rowOf(target);
      if (row) place.current = { taskId: row.dataset.task, index: rows().indexOf(row) };
    },
    taskId: () => rowOf(document.activeElement)?.dataset.task ?? openTaskId,
    step(by) {
      // The row after one that has gone already stands in its place.
      const isListed = locate();
      return focusRow(place.current.index + (isListed || by < 0 ? by : 0));
    },
    focusFirst: () => void focusRow(0),
  };
}
