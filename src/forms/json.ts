import { limits } from '../core/limits.ts';

export type JsonObject = Record<string, unknown>;

/** False for lists and dates. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

export function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** Never returns an inherited property, such as `constructor`. */
export function getOwn(holder: unknown, key: string | number): unknown {
  if (typeof holder !== 'object' || holder === null || !Object.hasOwn(holder, key)) return undefined;
  return (holder as JsonObject)[key];
}

export function objectOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function entriesOf(value: unknown): [string, unknown][] {
  return isObject(value) ? Object.entries(value) : [];
}

export function listOf<Item = unknown>(value: unknown): Item[] {
  return Array.isArray(value) ? value : [];
}

// The braille blank is a symbol to Unicode, but shows nothing either.
const visible = /[^\s\p{Cc}\p{Default_Ignorable_Code_Point}\u2800]/u;

/** Whether the value is text that shows nothing: empty, or only spaces and invisible characters. */
export function isBlank(value: unknown): value is string {
  return typeof value === 'string' && !visible.test(value);
}

/** Leaves out the entries for which `map` returns undefined. */
export function mapEntries(object: unknown, map: (value: unknown, key: string) => unknown): JsonObject {
  const mapped = entriesOf(object).map(([key, value]) => [key, map(value, key)]);
  return Object.fromEntries(mapped.filter(([, value]) => value !== undefined));
}

/** The same text for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson)}]`;
  if (!isObject(value)) return JSON.stringify(value) ?? '';
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`)}}`;
}

export function isTooDeep(value: unknown, depth = 0): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth >= limits.maxPayloadDepth || Object.values(value).some((part) => isTooDeep(part, depth + 1));
}

/** Caches the result for each object, for as long as that object lives. */
export function memoize<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}

/** Returns undefined if `compute` throws. */
export function attempt<Value>(compute: () => Value): Value | undefined {
  try {
    return compute();
  } catch {
    return undefined;
  }
}

/** About how much memory JSON data takes. Text of many small values takes twenty times its length. */
export function heapBytesOf(value: unknown): number {
  if (typeof value === 'string') return 24 + 2 * value.length;
  if (typeof value !== 'object' || value === null) return 16;
  let bytes = 64;
  if (Array.isArray(value)) for (const item of value) bytes += heapBytesOf(item);
  else for (const [key, field] of Object.entries(value)) bytes += 24 + key.length + heapBytesOf(field);
  return bytes;
}
