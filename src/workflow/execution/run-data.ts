import { type BatonflowError, hasCode } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { decode, type Encoded, encode } from '../../database/codec.ts';
import { roughSize } from './rough-size.ts';

export function fieldsOf(input: unknown): Record<string, unknown> {
  const hasFields =
    typeof input === 'object' && input !== null && Object.getPrototypeOf(input) === Object.prototype;
  return hasFields ? (input as Record<string, unknown>) : {};
}

export const dataSubject = 'context.data';

const maxUncheckedBytes = 8 * limits.maxPayloadBytes;
const maxWeighedValues = 100;

/** `context.data`. A run that never uses it pays nothing for it. */
export class DataFields {
  readonly input: Encoded;
  /** Missing until the function first uses it. */
  fields: Map<string, unknown> | undefined;
  wasSet = false;
  /** The length of the last snapshot. The data is stored whole again before it doubles. */
  bytes = 0;
  /** The keys whose value the function may hold, and so may change in place. */
  readonly exposed: string[] = [];
  #isExposed: Set<string> | undefined;
  #setKeys: Set<string> | undefined;
  #uncheckedBytes = 0;

  constructor(input: Encoded) {
    this.input = input;
  }

  get(key: string): unknown {
    const value = this.#load().get(key);
    this.#expose(key, value);
    return value;
  }

  set(key: string, value: unknown): void {
    this.#load().set(key, value);
    this.#expose(key, value);
    this.wasSet = true;
    this.#setKeys ??= new Set();
    this.#setKeys.add(key);
  }

  /** Call it before `set`. The limit is checked at each commit, and this keeps what piles up before one in bounds. */
  overflow(key: string, value: unknown): BatonflowError | undefined {
    if (this.fields?.get(key) === value) return undefined;
    this.#uncheckedBytes += roughSize([key, value], maxWeighedValues);
    if (this.#uncheckedBytes <= maxUncheckedBytes) return undefined;
    this.#uncheckedBytes = 0;
    try {
      encode(Object.fromEntries(this.fields ?? []), dataSubject);
    } catch (error) {
      if (hasCode(error, 'payload_too_large')) return error;
      throw error;
    }
    return undefined;
  }

  /** The keys that have been set since this was last asked. */
  takeSetKeys(): ReadonlySet<string> {
    const keys = this.#setKeys ?? new Set();
    this.#setKeys = undefined;
    this.#uncheckedBytes = 0;
    return keys;
  }

  snapshot(): Encoded | undefined {
    const whole = this.fields && encode(Object.fromEntries(this.fields), dataSubject);
    this.bytes = whole?.length ?? 0;
    return whole;
  }

  #expose(key: string, value: unknown): void {
    if (typeof value !== 'object' || value === null || this.#isExposed?.has(key)) return;
    this.#isExposed ??= new Set();
    this.#isExposed.add(key);
    this.exposed.push(key);
  }

  #load(): Map<string, unknown> {
    this.fields ??= new Map(Object.entries(fieldsOf(decode(this.input))));
    return this.fields;
  }
}
