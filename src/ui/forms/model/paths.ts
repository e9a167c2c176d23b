import type { Path } from '../../../forms/form.ts';
import { getOwn, isObject } from '../../../forms/json.ts';

// A field's key is its path in the format of the server's issues: `lines[2].cost`. The whole form's key is empty.
export { formatPath as keyOf } from '../../../core/errors.ts';

export function isWithin(key: string, outer: string): boolean {
  return outer === '' || key === outer || key.startsWith(`${outer}.`) || key.startsWith(`${outer}[`);
}

/** The key of the list that an item is in. Any other key is returned as it is. */
export function listKeyOf(key: string): string {
  return key.replace(/\[\d+\]$/, '');
}

export function valueAt(data: unknown, path: Readonly<Path>): unknown {
  return path.reduce<unknown>(getOwn, data);
}

/** Returns a copy. An undefined value keeps its key, which tells RJSF not to restore the default. */
export function withValue(data: unknown, [key, ...rest]: Readonly<Path>, value: unknown): unknown {
  if (key === undefined) return value;
  const inner = withValue(getOwn(data, key), rest, value);
  if (Array.isArray(data) && typeof key === 'number') return data.with(key, inner);
  return { ...(isObject(data) && data), [key]: inner };
}

export function withoutValue(data: unknown, path: Readonly<Path>): unknown {
  const holder = valueAt(data, path.slice(0, -1));
  if (!isObject(holder) || !Object.hasOwn(holder, path.at(-1) as string)) return data;
  const { [path.at(-1) as string]: _dropped, ...rest } = holder;
  return withValue(data, path.slice(0, -1), rest);
}

/** The data as it will be sent: RJSF leaves `undefined` in a cleared field. */
export function asJson(data: unknown): unknown {
  return JSON.parse(JSON.stringify(data) ?? 'null');
}
