import { useRef, useState } from 'react';
import type { TaskSummary } from '../../client/tasks.ts';
import { limits } from '../../core/limits.ts';
import { useToast } from '../common/toasts.tsx';
import { useI18n } from '../i18n/i18n.tsx';

/** As many as one bulk request takes. */
const maxSelected = limits.maxPageSize;

export interface Selection {
  /** Only those on the list, so that no action reaches a task that is out of sight. */
  tasks: TaskSummary[];
  /** The listed tasks that something can be done to in bulk. */
  candidates: TaskSummary[];
  /** The edition that each task had when it was selected. */
  editions: ReadonlyMap<string, number>;
  has(taskId: string): boolean;
  /** `asRange` does the same to every task since the one that was toggled last. */
  toggle(taskId: string, asRange?: boolean): void;
  set(taskIds: readonly string[]): void;
}

export function isSelectable({ actions }: TaskSummary): boolean {
  return actions.some((action) => action === 'claim' || action === 'complete' || action === 'reassign');
}

/** It starts over when `scope` changes. */
export function useSelection(listed: readonly TaskSummary[], scope: string): Selection {
  const { t } = useI18n();
  const toast = useToast();
  const [chosen, setChosen] = useState({ scope, editions: new Map<string, number>() });
  if (chosen.scope !== scope) setChosen({ scope, editions: new Map() });
  const anchor = useRef<string>(undefined);
  const candidates = listed.filter(isSelectable);
  const tasks = candidates.filter(({ taskId }) => chosen.editions.has(taskId));

  function set(taskIds: readonly string[]): void {
    const ids = [...new Set(taskIds)];
    if (ids.length > maxSelected)
      toast({ text: t('You can select up to {count} tasks.', { count: maxSelected }) });
    const now = new Map(listed.map(({ taskId, edition }) => [taskId, edition]));
    const editionOf = (taskId: string): number => chosen.editions.get(taskId) ?? now.get(taskId) ?? 0;
    setChosen({ scope, editions: new Map(ids.slice(0, maxSelected).map((id) => [id, editionOf(id)])) });
  }

  function toggle(taskId: string, asRange = false): void {
    const ids = candidates.map((task) => task.taskId);
    const to = ids.indexOf(taskId);
    if (to < 0) return;
    const from = asRange && ids.includes(anchor.current ?? '') ? ids.indexOf(anchor.current ?? '') : to;
    const range = ids.slice(Math.min(from, to), Math.max(from, to) + 1);
    const others = tasks.map((task) => task.taskId).filter((id) => !range.includes(id));
    anchor.current = taskId;
    set(chosen.editions.has(taskId) ? others : [...others, ...range]);
  }

  return {
    tasks,
    candidates,
    editions: chosen.editions,
    has: (taskId) => chosen.editions.has(taskId),
    toggle,
    set,
  };
}
