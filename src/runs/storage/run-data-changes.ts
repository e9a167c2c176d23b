import { encode } from '../../database/codec.ts';
import { dataSubject } from '../../workflow/execution/run-data.ts';

// Finds what has changed in a run's data, down to the single value, so that only that is stored.

type Path = (string | number)[];
type Fields = Record<string | number, unknown>;

/** With no value it removes the field. A list is cut short by setting its `length`. */
export type DataChange = [path: Path, value?: unknown];

export function applyChanges(data: Fields, changes: readonly DataChange[]): void {
  for (const change of changes) {
    const [path, value] = change;
    const holder = valueAt(data, path.slice(0, -1)) as Fields;
    const key = path.at(-1) as string | number;
    if (change.length === 1) delete holder[key];
    else if (Object.hasOwn(holder, key)) holder[key] = value;
    else Object.defineProperty(holder, key, { value, writable: true, enumerable: true, configurable: true });
  }
}

/** At most how much the changes add to the encoded data. Throws if one cannot be stored. */
export function bytesAdded(data: Fields, changes: readonly DataChange[]): number {
  let bytes = 0;
  for (const change of changes) {
    const [path, value] = change;
    const parentPath = path.slice(0, -1);
    const holder = valueAt(data, parentPath) as Fields;
    const key = path.at(-1) as string | number;
    if (change.length === 1) continue;
    bytes += bytesAt(path, value);
    bytes -= Object.hasOwn(holder, key) ? bytesAt(path, holder[key]) : bytesAt(parentPath, {}) - 1;
  }
  return bytes;
}

function bytesAt(path: Path, value: unknown): number {
  const nested = path.reduceRight((inner, key) => ({ [key]: inner }), value);
  return Buffer.byteLength(encode(nested, dataSubject));
}

function valueAt(data: Fields, path: Path): unknown {
  return path.reduce<unknown>((holder, key) => (holder as Fields)[key], data);
}

/** Compares what the function holds with a decoded copy of what is stored. */
export class Comparison {
  readonly changes: DataChange[] = [];
  /** How many values it has looked at. */
  visited = 0;
  readonly #path: Path = [];

  /** Notes how the field `key` of `stored` must change to be `value`. */
  field(stored: Fields, key: string | number, value: unknown): void {
    this.visited++;
    const has = Object.hasOwn(stored, key);
    if (has && Object.is(stored[key], value)) return;
    const count = this.changes.length;
    this.#path.push(key);
    if (!has || !this.within(stored[key], value)) {
      this.changes.length = count;
      this.changes.push([[...this.#path], value]);
    }
    this.#path.pop();
  }

  /** False if `stored` can only be replaced as a whole. */
  within(stored: unknown, value: unknown): boolean {
    if (typeof stored !== 'object' || typeof value !== 'object' || !stored || !value) return false;
    if (stored instanceof Date) return value instanceof Date && stored.getTime() === value.getTime();
    if (Array.isArray(stored)) return Array.isArray(value) && this.#items(stored, value);
    const prototype = Object.getPrototypeOf(value);
    return (
      (prototype === null || prototype === Object.prototype) &&
      this.#fields(stored as Fields, value as Fields)
    );
  }

  #items(stored: unknown[], value: unknown[]): boolean {
    // A list that has grown so much is cheaper to take whole, and may be too long to walk.
    if (value.length > 2 * stored.length + 16) return false;
    if (value.length < stored.length) this.changes.push([[...this.#path, 'length'], value.length]);
    for (let index = 0; index < value.length; index++)
      this.field(stored as unknown as Fields, index, value[index]);
    return true;
  }

  /** The order of the keys must come out the same too. */
  #fields(stored: Fields, value: Fields): boolean {
    const kept: string[] = [];
    for (const key of Object.keys(stored)) {
      if (Object.prototype.propertyIsEnumerable.call(value, key)) kept.push(key);
      else this.changes.push([[...this.#path, key]]);
    }
    let next = 0;
    for (const key of Object.keys(value)) {
      if (key === kept[next]) next++;
      else if (next < kept.length && !isIndex(key)) return false;
      this.field(stored, key, value[key]);
    }
    return true;
  }
}

/** Such keys take their place by their number, whenever they are added. */
function isIndex(key: string): boolean {
  return /^(0|[1-9]\d{0,8})$/.test(key);
}
