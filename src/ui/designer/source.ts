import { createContext, use } from 'react';
import { editableText } from '../../yaml/edit.ts';
import { type Edit, startsWith, valueAt } from '../../yaml/edit-data.ts';
import type { DataPath } from '../../yaml/problems.ts';

/** A problem or a warning that the check found. */
export interface DesignIssue {
  path: DataPath;
  message: string;
  isWarning: boolean;
  line?: number;
  column?: number;
}

/**
 * A place in the text that is being designed. It is immutable: a render gets a new one when the text changes. Edits
 * made in one event apply in order, each to the result of the last, and are one step to undo.
 */
export interface Source {
  /** From the root of the text. */
  path: DataPath;
  /** As parsed, or undefined if absent. It may have any shape. A part that an edit left alone stays the same object. */
  value: unknown;
  at(...path: (string | number)[]): Source;
  /** Those at or below this place. */
  issues: DesignIssue[];
  /** Changes only what differs, and creates missing parents. Undefined removes. */
  set(value: unknown): void;
  /** Adds an item to this list, which is created if it is absent. */
  insert(index: number, value: unknown): void;
  /** Moves an item of this list or a key of this map, with its comments, so that it ends at the index `to`. */
  move(from: number, to: number): void;
  /** Moves this entry to another list or map, with its comments. `target` is the place as it is before the move. */
  moveTo(target: Source, key: string | number): void;
  /** Changes this entry's key in place. Nothing happens if the key is taken. */
  rename(key: string): void;
  showInText(): void;
}

interface SourceHost {
  edit(edit: Edit): void;
  showInText(path: DataPath): void;
}

export function createSource(
  value: unknown,
  issues: DesignIssue[],
  host: SourceHost,
  path: DataPath = [],
): Source {
  // The same place is the same object for as long as the text is, so it can be a hook's dependency.
  const children = new Map<string | number, Source>();
  function child(key: string | number): Source {
    const known = children.get(key);
    if (known) return known;
    const place = [...path, key];
    const below = issues.filter((issue) => startsWith(issue.path, place));
    const created = createSource(valueAt(value, [key]), below, host, place);
    children.set(key, created);
    return created;
  }
  const source: Source = {
    path,
    value,
    issues,
    at(...keys) {
      const [key, ...rest] = keys;
      return key === undefined ? source : child(key).at(...rest);
    },
    set: (next) => host.edit({ type: 'set', path, value: next }),
    insert: (index, item) => host.edit({ type: 'insert', path, index, value: item }),
    move: (from, to) => host.edit({ type: 'move', path, from, to }),
    moveTo: (target, key) => host.edit({ type: 'moveTo', path, target: target.path, key }),
    rename: (key) => host.edit({ type: 'rename', path, key }),
    showInText: () => host.showInText(path),
  };
  return source;
}

/** For showing a stored text. Edits do nothing, and the value is undefined if the text cannot be read. */
export function readOnlySource(text: string): Source {
  return createSource(editableText(text)?.data, [], { edit() {}, showInText() {} });
}

export const RevealedContext = createContext<DataPath | undefined>(undefined);

/** The place of the problem that was just chosen in the list: select and focus what is there. Each choice is a new array. */
export function useRevealed(): DataPath | undefined {
  return use(RevealedContext);
}
