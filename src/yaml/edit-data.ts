import type { DataPath } from './problems.ts';

/** One change to the data of a text. An index or `to` is the place that the item has afterwards. */
export type Edit =
  | { type: 'set'; path: DataPath; value: unknown }
  | { type: 'insert'; path: DataPath; index: number; value: unknown }
  | { type: 'move'; path: DataPath; from: number; to: number }
  | { type: 'moveTo'; path: DataPath; target: DataPath; key: string | number }
  | { type: 'rename'; path: DataPath; key: string };

export function valueAt(data: unknown, path: DataPath): unknown {
  let value = data;
  for (const key of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
    value = Reflect.get(value, key);
  }
  return value;
}

export function startsWith(path: DataPath, start: DataPath): boolean {
  return start.length <= path.length && start.every((key, index) => String(key) === String(path[index]));
}
